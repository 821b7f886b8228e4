// Random calls go to a scheduler under virtual time and to the reference model, which must agree
// after each one. A failure prints its seed and the calls that led to it.

#include "reference_model.hpp"
#include "stress_support.hpp"

#include <algorithm>
#include <array>
#include <map>
#include <optional>
#include <sstream>
#include <vector>

BOOST_AUTO_TEST_SUITE(against_the_model)

using namespace stress;
using model::kind;
using takt::duration;

struct every {
  std::chrono::sys_seconds origin;
  std::chrono::seconds period;

  [[nodiscard]] std::optional<std::chrono::sys_seconds>
  next_after(std::chrono::sys_seconds time) const {
    return origin + ((time - origin) / period + 1) * period;
  }
};

task_state outcome_of(const std::exception_ptr& error) try {
  if (error)
    std::rethrow_exception(error);
  return task_state::completed;
} catch (const takt::cancelled_error&) {
  return task_state::cancelled;
} catch (...) {
  return task_state::failed;
}

class trial {
public:
  trial(std::uint64_t seed, bool suspends)
      : random_(seed),
        rules_{suspends, random_.one_in(4) ? 5U : 1000U, random_.one_in(2), random_.one_in(2)} {
    log_ << "seed " << seed << ", tick " << tick_.count() << " ns";
  }

  void run(int steps) {
    for (int step = 0; step < steps; ++step) {
      act(step > steps * 3 / 4);
      // A coroutine hears of a cancel through its executor.
      if (rules_.suspends)
        advance(0s);
      compare();
    }
    shutdown_now();
    advance(0s);
    compare();
    BOOST_TEST(real_.is_terminated());
    BOOST_TEST(captures_.use_count() == 1);
  }

private:
  template <class Value>
  void agree(const char* what, Value real, std::type_identity_t<Value> model) {
    if (real != model)
      BOOST_FAIL(log_.str() << "\n"
                            << what << " (task " << subject_ << ") is " << real
                            << ", but the model says " << model);
  }

  // Few distinct values make ties, which are the interesting case.
  duration ticks(int least, int most) { return tick_ * (least + random_.below(most - least + 1)); }
  duration some_delay() { return random_.one_in(10) ? ticks(100, 5000) : ticks(-1, 12); }

  void act(bool may_shut_down) {
    const int choice = random_.below(100);
    if (choice < 25 || handles_.empty()) {
      add(make_plan());
    } else if (choice < 50) {
      advance(random_.one_in(30) ? ticks(100, 5000) : ticks(0, 6));
    } else if (choice < 90) {
      steer();
    } else if (choice == 90) {
      log_ << "\nscope.cancel";
      scope_.cancel();
      model_.cancel_scope();
    } else if (choice < 97) {
      choose_subject();
      log_ << "\nthe owner of task " << subject_ << " expires";
      owners_[subject_].reset();
      model_.tasks[subject_].owner_expired = model_.tasks[subject_].has_owner;
    } else if (may_shut_down && choice == 97) {
      shutdown_now();
    } else if (may_shut_down) {
      log_ << "\nshutdown";
      real_.shutdown();
      model_.shutdown();
    }
  }

  void shutdown_now() {
    log_ << "\nshutdown_now";
    agree("the number cancelled", real_.shutdown_now().size(), model_.shutdown_now());
  }

  void advance(duration time) {
    if (time != 0s || !rules_.suspends)
      log_ << "\nadvance " << time / tick_;
    time_.advance(time);
    model_.advance(time);
    for (subject_ = 0; subject_ < handles_.size(); ++subject_)
      if (const auto& t = model_.tasks[subject_]; t.is_done())
        agree("what its waiter heard", heard_[subject_], t.state);
  }

  // Mostly a recent task, as old ones are mostly done.
  void choose_subject() {
    const std::size_t reach = random_.one_in(4) ? handles_.size() : 4;
    subject_ = handles_.size() - 1 - random_.below(std::min(reach, handles_.size()));
  }

  void steer() {
    choose_subject();
    auto& handle = handles_[subject_];
    auto& t = model_.tasks[subject_];
    log_ << "\ntask " << subject_ << " (" << t.state << "): ";
    const auto call = [&](const char* name, bool real, bool expected) {
      log_ << name;
      agree("the result", real, expected);
    };
    const int choice = random_.below(10);
    if (choice < 1) {
      call("cancel", handle.cancel(), model_.cancel(t));
    } else if (choice < 4) {
      const duration delay = some_delay();
      log_ << delay / tick_ << ' ';
      call("reschedule", handle.reschedule(delay), model_.reschedule(t, delay));
    } else if (choice < 6) {
      call("run_now", handle.run_now(), model_.run_now(t));
    } else if (choice < 8 && !(t.wants_pause && random_.one_in(2))) {
      call("pause", handle.pause(), model_.pause(t));
    } else {
      call("resume", handle.resume(), model_.resume(t));
    }
  }

  model::plan make_plan() {
    constexpr std::array kinds{kind::one_shot,   kind::one_shot,    kind::retry,  kind::fixed_rate,
                               kind::fixed_rate, kind::fixed_delay, kind::trigger};
    model::plan plan{.what = kinds[random_.below(kinds.size() - (tick_ == 1s ? 0 : 1))],
                     .delay = some_delay(),
                     .period = ticks(1, 5),
                     .missed_runs = takt::missed_runs(random_.below(3)),
                     .keeps_going = random_.one_in(2),
                     .in_scope = random_.one_in(4),
                     .has_owner = random_.one_in(3),
                     .slow_run = random_.one_in(rules_.suspends ? 2 : 4) ? ticks(1, 8) : 0s,
                     .failures = random_.one_in(3) ? random_.below(256U) : 0U,
                     .last_run = random_.below(12U)};
    if (plan.what == kind::retry) {
      // The upper half of one nanosecond leaves nothing to chance.
      plan.period = 1ns;
      plan.delay = 0s;
      plan.failures = (1U << random_.below(5)) - 1;
      plan.last_run = random_.below(4U);
    }
    if (rules_.suspends && random_.one_in(5))
      plan.timeout = ticks(0, 4) + tick_ / 2;
    return plan;
  }

  void add(const model::plan& plan) {
    const std::size_t id = subject_ = handles_.size();
    log_ << "\ntask " << id << ": kind " << int(plan.what) << ", delay " << plan.delay / tick_
         << ", period " << plan.period / tick_ << ", policy " << int(plan.missed_runs) << ", takes "
         << plan.slow_run / tick_ << ", failures " << plan.failures;
    const bool accepted = model_.add(plan);
    try {
      handles_.push_back(plan.in_scope ? start(scope_, plan, id) : start(real_, plan, id));
      heard_.push_back(task_state::waiting);
      handles_.back().async_wait(wait_handler{[this, id](const std::exception_ptr& error) {
        agree("what its waiter had heard before", heard_[id], task_state::waiting);
        heard_[id] = outcome_of(error);
      }});
    } catch (const takt::rejected_error& error) {
      agree("refusal for shutdown", error.reason() == takt::rejection::shut_down,
            model_.is_shutdown);
    }
    agree("acceptance", handles_.size() > id, accepted);
  }

  template <class Target>
  takt::task<> start(Target& target, const model::plan& plan, std::size_t id) {
    if (rules_.suspends)
      return call(target, plan, id, coroutine{[=, this, held = captures_](takt::run_context& run) {
                    return sleep_through(plan, id, run);
                  }});
    return call(target, plan, id, body{[=, this, held = captures_](takt::run_context& run) {
                  record(id, run);
                  time_.spend(plan.takes(run.run_index()));
                  conclude(plan, run);
                }});
  }

  template <class Target, class Body>
  takt::task<> call(Target& target, const model::plan& plan, std::size_t id, Body f) {
    takt::task_options options{.name = std::to_string(id),
                               .timeout = plan.timeout,
                               .missed_runs = plan.missed_runs,
                               .on_failure = takt::on_failure(plan.keeps_going)};
    if (plan.has_owner)
      options.owner = owners_[id] = std::make_shared<int>();
    switch (plan.what) {
    case kind::retry:
      return target.retry({plan.period, plan.period, plan.last_run + 1}, std::move(f), options);
    case kind::fixed_rate:
      return target.schedule_at_fixed_rate(plan.delay, plan.period, std::move(f), options);
    case kind::fixed_delay:
      return target.schedule_with_fixed_delay(plan.delay, plan.period, std::move(f), options);
    case kind::trigger:
      return target.schedule(
          every{wall_origin_, std::chrono::floor<std::chrono::seconds>(plan.period)}, std::move(f),
          options);
    case kind::one_shot:
      break;
    }
    if (plan.delay == 0s)
      return target.submit(std::move(f), options);
    if (plan.delay < 0s || random_.one_in(2))
      return target.schedule(plan.delay, std::move(f), options);
    if (tick_ == 1s && random_.one_in(2))
      return target.schedule_at(real_.wall_now() + plan.delay, std::move(f), options);
    return target.schedule_at(real_.now() + plan.delay, std::move(f), options);
  }

  asio::awaitable<void> sleep_through(model::plan plan, std::size_t id, takt::run_context& run) {
    record(id, run);
    co_await real_.async_sleep(plan.takes(run.run_index()), asio::use_awaitable);
    conclude(plan, run);
  }

  void record(std::size_t id, const takt::run_context& run) {
    starts_.push_back(
        {time_.now() - origin_, id, run.run_index(), run.scheduled_time() - origin_, run.missed()});
  }

  static void conclude(const model::plan& plan, takt::run_context& run) {
    if (plan.is_series() && run.run_index() >= plan.last_run)
      run.finish();
    if (plan.throws(run.run_index()))
      throw planned_failure{};
  }

  void compare() {
    compare_starts();
    agree("the time", (time_.now() - origin_).count(), model_.now.count());
    std::uint64_t runs = 0;
    for (subject_ = 0; subject_ < handles_.size(); ++subject_) {
      const auto& t = model_.tasks[subject_];
      runs += t.runs;
      agree("the state", handles_[subject_].state(), t.state);
      if (t.state == task_state::waiting)
        agree("the delay", handles_[subject_].delay().count(),
              std::max(t.position.first - model_.now, duration{}).count());
    }
    const auto listed = real_.tasks();
    agree("the number listed", listed.size(), model_.pending());
    for (const auto& info : listed) {
      const auto& t = model_.tasks.at(subject_ = std::stoul(info.name));
      agree("the listed state", info.state, t.state);
      agree("the listed runs", info.runs, t.runs);
      agree("the listed kind", info.periodic, t.is_series());
    }
    const auto stats = real_.stats();
    agree("pending", stats.pending, model_.pending());
    agree("completed", stats.completed, model_.count(task_state::completed));
    agree("failed", stats.failed, model_.count(task_state::failed));
    agree("cancelled", stats.cancelled, model_.count(task_state::cancelled));
    agree("rejected", stats.rejected, model_.rejected);
    agree("runs", stats.runs, runs);
    agree("failures reported", reported_, model_.reports);
    agree("timeouts", stats.timeouts, model_.timeouts);
    agree("is_shutdown", real_.is_shutdown(), model_.is_shutdown);
    agree("is_terminated", real_.is_terminated(), model_.is_shutdown && model_.pending() == 0);
  }

  void compare_starts() {
    // Nothing says in what order coroutines that resume at one instant go on.
    if (rules_.suspends) {
      std::ranges::sort(starts_);
      std::ranges::sort(model_.starts);
    }
    for (std::size_t i = 0; i < std::min(starts_.size(), model_.starts.size()); ++i) {
      const auto& real = starts_[i];
      const auto& expected = model_.starts[i];
      subject_ = expected.task;
      agree("the task that started", real.task, expected.task);
      agree("the start", real.time.count(), expected.time.count());
      agree("run_index", real.run, expected.run);
      agree("scheduled_time", real.scheduled.count(), expected.scheduled.count());
      agree("missed", real.missed, expected.missed);
    }
    agree("the number of starts", starts_.size(), model_.starts.size());
    starts_.clear();
    model_.starts.clear();
  }

  // The sizes reach different levels of the timing wheel.
  static constexpr std::array<duration, 6> tick_sizes{1us, 130us, 7ms, 1s, 1s, 5h};

  rng random_;
  model::rules rules_;
  duration tick_ = tick_sizes[random_.below(tick_sizes.size())];
  model::scheduler model_{rules_};
  std::ostringstream log_;
  std::size_t subject_ = 0;
  std::vector<model::start> starts_;
  std::vector<task_state> heard_;
  std::uint64_t reported_ = 0;
  std::map<std::size_t, std::shared_ptr<int>> owners_;
  std::shared_ptr<int> captures_ = std::make_shared<int>();

  asio::io_context io_;
  takt::virtual_time time_{io_};
  takt::time_point origin_ = time_.now();
  std::chrono::sys_seconds wall_origin_ =
      std::chrono::floor<std::chrono::seconds>(time_.wall_now());
  takt::scheduler real_{time_,
                        {.on_error = [this](const auto&, const auto&) { ++reported_; },
                         .max_pending = rules_.max_pending,
                         .run_delayed_after_shutdown = rules_.run_delayed_after_shutdown,
                         .run_periodic_after_shutdown = rules_.run_periodic_after_shutdown}};
  takt::scope scope_{real_};
  std::vector<takt::task<>> handles_;
};

void run_trials(bool suspends) {
  for (std::uint64_t seed = 0, seeds = repetitions(1000); seed < seeds; ++seed)
    trial{seed, suspends}.run(100);
}

BOOST_AUTO_TEST_CASE(functions_that_hold_up_the_thread_start_when_and_in_the_order_it_says) {
  run_trials(false);
}

BOOST_AUTO_TEST_CASE(coroutines_that_are_steered_in_mid_run_start_and_end_when_it_says) {
  run_trials(true);
}

BOOST_AUTO_TEST_SUITE_END()
