#pragma once

// The headline workloads, written once for every implementation. `Timers{n}` has n numbered slots
// for tasks, and as many of these members as its workloads use:
//
//   start(i, when)            schedules a one-shot in an empty slot
//   replace(i, when)          cancels the slot's task and schedules a new one
//   reset(i, delay)           moves the slot's task, or schedules it again if it has run
//   repeat(i, phase, period)  schedules a fixed-rate task
//   follow(probe)             runs a series at the due times of a lateness_probe
//   poll(), run(), run_for(d) run what is due now, everything, or for a while

#include "harness/harness.hpp"

namespace bench {

inline constexpr std::size_t operations_per_poll = 256;
inline constexpr duration idle_timeout = 30s;
inline constexpr duration series_period = 100ms;

/// Where a workload's deadlines lie.
struct window {
  duration earliest;
  duration latest;
};

inline constexpr window far_ahead{.earliest = 10s, .latest = 70s};

/// Short enough for old deadlines to come up during a run, which costs those who move a timer
/// lazily. Long enough that the slowest peer gets back to nearly every one of `n` tasks in time.
inline duration live_timeout(std::size_t n) {
  return std::clamp<duration>(static_cast<std::int64_t>(n) * 4us, 100ms, 4s);
}

inline window soon(run_config how) {
  return {.earliest = how.scaled(500ms), .latest = how.scaled(1s)};
}

class uniform {
public:
  explicit uniform(window range) : range_(range) {}
  duration operator()(rng& random) const { return random.between(range_.earliest, range_.latest); }

private:
  window range_;
};

/// Calls `batch` for about `length`, and returns how often.
std::uint64_t repeat_for(duration length, auto&& batch) {
  const time_point end = clock::now() + length;
  std::uint64_t batches = 0;
  do {
    batch();
    ++batches;
  } while (clock::now() < end);
  return batches;
}

/// Calls `operation` for about `length`, polling now and then, and returns how often.
std::uint64_t operate_for(duration length, auto& timers, auto&& operation) {
  return operations_per_poll * repeat_for(length, [&] {
           for (std::size_t i = 0; i < operations_per_poll; ++i)
             operation();
           timers.poll();
         });
}

/// Goes on for at least `length`.
void measure_operation(run_config how, auto& timers, auto operation, duration length = {}) {
  operate_for(how.scaled(50ms), timers, operation);
  const stopwatch watch;
  watch.report_cpu(operate_for(how.scaled(std::max<duration>(length, 300ms)), timers, operation));
}

/// Makes `n` tasks wait. `extra` goes to the constructor.
template <class Timers>
Timers& filled(std::size_t n, auto&& deadline, auto... extra) {
  auto& timers = leak<Timers>(n, extra...);
  rng random{2};
  for (std::size_t i = 0; i < n; ++i)
    timers.start(i, deadline(random));
  return timers;
}

/// Gives tasks picked at random new deadlines, through `change(timers, i, when)`.
template <class Timers>
void change_at_random(run_config how, auto deadline, auto change, duration length = {}) {
  auto& timers = filled<Timers>(how.n, deadline);
  rng random;
  const auto operation = [&] {
    const std::size_t victim = random.below(how.n);
    change(timers, victim, deadline(random));
  };
  measure_operation(how, timers, operation, length);
}

inline constexpr auto replace_task = [](auto& timers, std::size_t i, auto when) {
  timers.replace(i, when);
};
inline constexpr auto reset_task = [](auto& timers, std::size_t i, duration delay) {
  timers.reset(i, delay);
};

template <class Timers>
void churn(run_config how) {
  const duration timeout = live_timeout(how.n);
  change_at_random<Timers>(how, uniform{{timeout / 2, timeout * 7 / 2}}, replace_task, timeout);
}

template <class Timers>
void reset(run_config how) {
  const duration timeout = live_timeout(how.n);
  change_at_random<Timers>(how, [timeout](rng&) { return timeout; }, reset_task, timeout);
}

/// These two end before any deadline comes up.
template <class Timers, class Deadlines = uniform>
void churn_distant(run_config how) {
  change_at_random<Timers>(how, Deadlines{far_ahead}, replace_task);
}

template <class Timers>
void reset_distant(run_config how) {
  change_at_random<Timers>(how, [](rng&) { return idle_timeout; }, reset_task);
}

template <class Timers, class Deadlines = uniform>
void fire(run_config how) {
  Deadlines deadline{soon(how)};
  const stopwatch watch;
  filled<Timers>(how.n, deadline).run();
  watch.report_cpu(how.n);
  require(runs == how.n, "every task ran once");
}

/// How far the runs of `fire` are from their deadlines, either way. It pairs the two in order.
template <class Timers>
void fire_lateness(run_config how) {
  auto& timers = leak<Timers>(how.n);
  run_log = &leak<std::vector<time_point>>();
  run_log->reserve(how.n);
  std::vector<time_point> deadlines;
  rng random;
  for (std::size_t i = 0; i < how.n; ++i) {
    if (i % operations_per_poll == 0)
      timers.poll(); // Some peers read their clock only here.
    const duration delay = uniform{soon(how)}(random);
    deadlines.push_back(clock::now() + delay);
    timers.start(i, delay);
  }
  timers.run();
  require(runs == how.n, "every task ran once");
  std::ranges::sort(deadlines);
  std::vector<duration> errors(how.n);
  std::ranges::transform(*run_log, deadlines, errors.begin(), [](time_point began, time_point due) {
    return std::chrono::abs(began - due);
  });
  report_percentile("p99 lateness", errors, 0.99);
}

template <class Timers>
void periodic(run_config how) {
  auto& timers = leak<Timers>(how.n);
  rng random;
  for (std::size_t i = 0; i < how.n; ++i)
    timers.repeat(i, random.between(0s, how.scaled(series_period)), how.scaled(series_period));
  timers.run_for(how.scaled(2 * series_period));

  const std::uint64_t before = runs;
  const stopwatch watch;
  do
    timers.run_for(how.scaled(5 * series_period));
  while (runs == before);
  watch.report_cpu(runs - before);
}

template <class Timers>
void memory(run_config how) {
  const memory_gauge gauge;
  filled<Timers>(how.n, uniform{far_ahead}).poll();
  gauge.report_per(how.n);
}

/// A 1 kHz series, while `n` one-shots expire over two seconds.
template <class Timers>
void late(run_config how) {
  auto& timers = leak<Timers>(how.n);
  const duration length = how.scaled(how.n == 0 ? 1s : 2s);
  const duration time_to_schedule = how.scaled(100ms) + static_cast<int>(how.n) * 600ns;
  const time_point begin = clock::now() + time_to_schedule;
  rng random;
  for (std::size_t i = 0; i < how.n; ++i) {
    timers.start(i, begin + random.between(0s, length) - clock::now());
    if (i % operations_per_poll == 0)
      timers.poll(); // Some peers read their clock only here.
  }
  lateness_probe series{std::max(begin, clock::now() + lateness_probe::period), length};
  timers.follow(series);
  timers.run();
  require(runs == how.n, "every one-shot ran once");
  report_percentile("p99 lateness", series.errors(), 0.99);
}

/// Wake-ups during a second in which nothing is due.
template <class Timers>
void idle(run_config how) {
  auto& timers = filled<Timers>(how.n, uniform{far_ahead});
  timers.poll();
  const long before = sleeps();
  timers.run_for(how.scaled(1s));
  const long at_the_end = 1;
  report("wake-ups", "count", static_cast<double>(std::max(sleeps() - before - at_the_end, 0L)));
}

} // namespace bench
