#pragma once

// Workloads beyond the headline, in which takt stands beside the plain Asio equivalent.

#include "scheduler/workloads.hpp"

#include <thread>

namespace bench {

class identical {
public:
  explicit identical(window range) : deadline_(clock::now() + range.earliest) {}
  time_point operator()(rng& /*random*/) const { return deadline_; }

private:
  time_point deadline_;
};

/// Each deadline is the earliest yet.
class descending {
public:
  explicit descending(window range) : deadline_(clock::now() + range.earliest * 3 / 2) {}
  time_point operator()(rng& /*random*/) { return deadline_ -= 100ns; }

private:
  time_point deadline_;
};

/// At random within one millisecond.
class crowded {
public:
  explicit crowded(window range) : first_(clock::now() + range.earliest) {}
  time_point operator()(rng& random) const { return first_ + random.between(0ms, 1ms); }

private:
  time_point first_;
};

/// From a microsecond to three days, with as many in each doubling. The short ones expire.
struct spread {
  explicit spread(window /*range*/) {}
  duration operator()(rng& random) const {
    return random.between(1us, 2us) * (std::int64_t{1} << random.below(38));
  }
};

/// Like `reset`, but as many deadlines move earlier as later.
template <class Timers>
void reset_either_way(run_config how) {
  change_at_random<Timers>(how, uniform{far_ahead}, reset_task);
}

/// Each task keeps to a timeout of its own, from 100 ms to 27 minutes, with as many in each
/// doubling.
template <class Timers>
void reset_mixed(run_config how) {
  const auto timeout_of = [](std::size_t i) -> duration {
    return (100ms + i % 100 * 1ms) * (1 << i % 14);
  };
  change_at_random<Timers>(
      how, [](rng&) { return idle_timeout; },
      [&](Timers& timers, std::size_t i, duration) { timers.reset(i, timeout_of(i)); });
}

/// Each thread has half of the slots, and both poll.
template <class Timers>
void change_on_two_threads(run_config how, auto deadline, auto change) {
  const std::size_t half = (how.n + 1) / 2;
  auto& timers = filled<Timers>(2 * half, deadline, 2);
  std::atomic<std::uint64_t> operations{0};
  const auto change_from = [&](std::size_t first) {
    rng random{first};
    operations += operate_for(how.scaled(400ms), timers, [&] {
      const std::size_t victim = first + random.below(half);
      change(timers, victim, deadline(random));
    });
  };
  const stopwatch watch;
  std::thread other{change_from, half};
  change_from(0);
  other.join();
  watch.report_cpu_and_elapsed(operations);
}

template <class Timers>
void churn_on_two_threads(run_config how) {
  change_on_two_threads<Timers>(how, uniform{far_ahead}, replace_task);
}

template <class Timers>
void reset_on_two_threads(run_config how) {
  const duration timeout = live_timeout(how.n);
  change_on_two_threads<Timers>(how, [timeout](rng&) { return timeout; }, reset_task);
}

/// Like `fire`, and then reads each result.
template <class Timers>
void fire_for_results(run_config how) {
  const stopwatch watch;
  auto& timers = filled<Timers>(how.n, uniform{soon(how)});
  timers.run();
  std::size_t sum = 0;
  for (std::size_t i = 0; i < how.n; ++i)
    sum += static_cast<std::size_t>(timers.result(i));
  watch.report_cpu(how.n);
  require(sum == how.n, "every task gave its result");
}

/// Submits `n` tasks, and then gets their results.
template <class Timers>
void submit_and_get(run_config how) {
  auto& timers = leak<Timers>(std::size_t{0});
  std::vector<decltype(timers.submit())> results;
  std::uint64_t sum = 0;
  const stopwatch watch;
  const std::uint64_t batches = repeat_for(how.scaled(300ms), [&] {
    // Small batches go in bunches, so that reading the clock does not show.
    for (std::size_t done = 0; done < operations_per_poll; done += how.n) {
      for (std::size_t i = 0; i < how.n; ++i)
        results.push_back(timers.submit());
      timers.poll();
      for (auto& result : results)
        sum += static_cast<std::uint64_t>(result.get());
      results.clear();
    }
  });
  watch.report_cpu_and_elapsed(sum);
  require(sum == runs && sum >= batches * how.n, "every task gave its result");
}

/// `n` chains of operations, each of which completes well before its timeout. The operation is a
/// bare `post`, so the figure is mostly the timeout's.
template <class Chains>
void guard_operations(run_config how) {
  auto& chains = leak<Chains>(how.n);
  for (std::size_t i = 0; i < how.n; ++i)
    chains.begin_operation(i);
  const stopwatch watch;
  do
    chains.run_for(how.scaled(300ms));
  while (runs == 0);
  watch.report_cpu(runs);
}

/// Memory per live task must not grow with the number of tasks that have come and gone.
template <class Timers>
void memory_under_churn(run_config how) {
  const memory_gauge gauge;
  const uniform deadline{far_ahead};
  auto& timers = filled<Timers>(how.n, deadline);
  gauge.report_per(how.n, "at first");
  rng random;
  for (std::size_t i = 0; i < 20 * how.n; ++i) {
    const std::size_t victim = random.below(how.n);
    timers.replace(victim, deadline(random));
    if (i % operations_per_poll == 0)
      timers.poll();
  }
  gauge.report_per(how.n, "after 20 turnovers");
}

/// A later burst must reuse the memory of the ones before.
template <class Timers>
void memory_over_bursts(run_config how) {
  const memory_gauge gauge;
  auto& timers = leak<Timers>(how.n);
  const uniform deadline{{.earliest = how.scaled(20ms), .latest = how.scaled(60ms)}};
  rng random;
  for (const std::string_view figure : {"in burst 1", "", "", "", "in burst 5"}) {
    for (std::size_t i = 0; i < how.n; ++i)
      timers.start(i, deadline(random));
    if (!figure.empty())
      gauge.report_per(how.n, figure);
    timers.run();
  }
}

/// The workloads that suit any kind of timer. `OnStrands` gives each slot a strand.
template <class Timers, class OnStrands>
implementation mixes(std::string_view name) {
  return {name,
          {{"churn-distant", churn_distant<Timers>},
           {"reset-distant", reset_distant<Timers>},
           {"churn-spread", churn_distant<Timers, spread>},
           {"reset-either-way", reset_either_way<Timers>},
           {"reset-mixed", reset_mixed<Timers>},
           {"churn-two-threads", churn_on_two_threads<Timers>},
           {"reset-two-threads", reset_on_two_threads<Timers>},
           {"churn-scope", churn<OnStrands>},
           {"reset-scope", reset<OnStrands>},
           {"fire-scope", fire<OnStrands>}}};
}

/// Pairs each other workload with the class in `Family` that it needs, so that takt and Asio cannot
/// differ in what a name means.
template <class Family>
implementation variations(std::string_view name) {
  using plain = typename Family::template timers<count_run>;
  using medium = typename Family::template timers<count_run_with_captures<64>>;
  using large = typename Family::template timers<count_run_with_captures<256>>;
  return {name,
          {{"churn-identical", churn_distant<plain, identical>},
           {"churn-descending", churn_distant<plain, descending>},
           {"fire-crowded", fire<typename Family::detached, crowded>},
           {"fire-identical", fire<typename Family::detached, identical>},
           {"fire-descending", fire<typename Family::detached, descending>},
           {"churn-64-bytes", churn<medium>},
           {"churn-256-bytes", churn<large>},
           {"memory-64-bytes", memory<medium>},
           {"memory-256-bytes", memory<large>},
           {"churn-result", churn<typename Family::results>},
           {"fire-result", fire_for_results<typename Family::results>},
           {"fire-hooks", fire<typename Family::hooks>},
           {"fire-coroutine", fire<typename Family::coroutines>},
           {"periodic-coroutine", periodic<typename Family::coroutine_series>},
           {"churn-pool", churn<typename Family::pool>},
           {"fire-pool", fire<typename Family::detached_pool>},
           {"submit", submit_and_get<typename Family::results>},
           {"submit-two-threads", submit_and_get<typename Family::worker>},
           {"periodic-scope", periodic<typename Family::connections>},
           {"fire-sleep", fire<typename Family::sleeps>},
           {"periodic-sleep", periodic<typename Family::sleeping_coroutines>},
           {"cancel-after", guard_operations<typename Family::timeouts>},
           {"memory-churn", memory_under_churn<plain>},
           {"memory-bursts", memory_over_bursts<typename Family::detached>}}};
}

} // namespace bench
