// Each scenario is run again and again, with memory running out one allocation later each time.
// The clock is real, because virtual time wakes a scheduler that has forgotten its own timer.

#include "heap.hpp"
#include "stress_support.hpp"

#include <boost/asio/redirect_error.hpp>
#include <boost/asio/strand.hpp>

#include <array>
#include <deque>
#include <new>
#include <optional>

BOOST_AUTO_TEST_SUITE(allocation_failures)

using namespace stress;

constexpr auto soon = 50us;
constexpr int series_runs = 3;

/// A scheduler, and what became of the one task that a scenario gives it.
struct rig {
  explicit rig(const std::optional<takt::threads>& threads = {})
      : s(threads ? takt::scheduler{*threads, hooks()}
                  : takt::scheduler{io.get_executor(), hooks()}) {}

  takt::scheduler_options hooks() {
    return {.on_error = [this](const auto&, const auto&) { ++reports; },
            .before_run = [](const auto&) {},
            .after_run = [](const auto&) {}};
  }

  /// Counts its runs, throws from the first `failures`, and ends a series after three.
  body work(int failures = 0) {
    const heap::no_fail_scope safe;
    return [this, failures, held = capture](takt::run_context& run) {
      if (++runs == series_runs)
        run.finish();
      if (runs <= failures)
        throw planned_failure{};
    };
  }

  coroutine nap(takt::duration length) {
    const heap::no_fail_scope safe;
    return [this, length, held = capture](takt::run_context& run) { return sleep(length, run); };
  }

  asio::awaitable<void> sleep(takt::duration length, takt::run_context& run) {
    // Newer versions of Asio would allocate the exception's text inside a noexcept function.
    error_code error;
    co_await s.async_sleep(length, asio::redirect_error(asio::use_awaitable, error));
    if (error) {
      const heap::no_fail_scope safe;
      throw boost::system::system_error{error};
    }
    if (++runs == series_runs)
      run.finish();
  }

  /// An operation whose initiation returns must complete, exactly once.
  void initiate(const std::function<void(code_handler)>& start) {
    try {
      start([this](error_code) { ++completions; });
      ++operations;
    } catch (const std::bad_alloc&) { // Intended: then there is no operation.
    }
  }

  std::shared_ptr<int> capture = std::make_shared<int>();
  std::shared_ptr<int> owner = std::make_shared<int>();
  std::atomic<int> runs{0};
  std::atomic<int> reports{0};
  std::atomic<int> completions{0};
  int operations = 0;
  asio::io_context io;
  asio::io_context other;
  takt::scheduler s;
  takt::scope group{s};
  takt::task<> task;
};

struct scenario {
  const char* name;
  task_state outcome;
  int runs;
  takt::task<> (*schedule)(rig&);
  void (*steer)(rig&) = [](rig&) {};
};

struct yearly {
  [[nodiscard]] std::optional<std::chrono::sys_seconds>
  next_after(std::chrono::sys_seconds time) const {
    return time + 24h * 365;
  }
};

takt::task<> far_off(rig& r) {
  return r.s.schedule(1h, r.work());
}

constexpr auto completed = task_state::completed;
constexpr auto cancelled = task_state::cancelled;
constexpr auto failed = task_state::failed;

constexpr auto functions = std::to_array<scenario>({
    {"submit", completed, 1, [](rig& r) { return r.s.submit(r.work()); }},
    {"delayed", completed, 1, [](rig& r) { return r.s.schedule(soon, r.work()); }},
    {"failing", failed, 1, [](rig& r) { return r.s.submit(r.work(1)); }},
    {"wall clock", completed, 1,
     [](rig& r) { return r.s.schedule_at(r.s.wall_now() + soon, r.work()); }},
    {"options", completed, 1,
     [](rig& r) {
       return r.s.schedule(soon, r.work(),
                           {.name = "a name too long to be stored inline",
                            .owner = r.owner,
                            .timeout = 1h,
                            .jitter = soon});
     }},
    {"on a strand", completed, 1,
     [](rig& r) { return r.s.submit(r.work(), {.executor = asio::make_strand(r.other)}); }},
    {"on another context", completed, series_runs,
     [](rig& r) {
       return r.s.schedule_with_fixed_delay(0s, soon, r.work(),
                                            {.executor = r.other.get_executor()});
     }},
    {"fixed rate", completed, series_runs,
     [](rig& r) { return r.s.schedule_at_fixed_rate(soon, soon, r.work()); }},
    {"failing series", failed, 1,
     [](rig& r) { return r.s.schedule_with_fixed_delay(soon, soon, r.work(1)); }},
    {"keep_going", completed, series_runs,
     [](rig& r) {
       return r.s.schedule_with_fixed_delay(0s, soon, r.work(2),
                                            {.on_failure = takt::on_failure::keep_going});
     }},
    {"retry", completed, 3, [](rig& r) { return r.s.retry({soon, soon, 5}, r.work(2)); }},
    {"trigger", failed, 1, [](rig& r) { return r.s.schedule(yearly{}, r.work(1)); },
     [](rig& r) { r.task.run_now(); }},
    {"reschedule", completed, 1, far_off, [](rig& r) { r.task.reschedule(soon); }},
    {"pause and resume", completed, 1, far_off,
     [](rig& r) { r.task.pause() && r.task.run_now() && r.task.resume(); }},
    {"cancel", cancelled, 0, far_off, [](rig& r) { r.task.cancel(); }},
    {"scope", cancelled, 0, [](rig& r) { return r.group.schedule(1h, r.work()); },
     [](rig& r) {
       r.initiate([&](code_handler done) { r.group.async_join(std::move(done)); });
       r.group.cancel();
     }},
    {"sleep", completed, 1, [](rig& r) { return r.s.submit(r.work()); },
     [](rig& r) {
       r.initiate([&](code_handler done) { r.s.async_sleep(soon, std::move(done)); });
     }},
    {"timer", completed, 1, [](rig& r) { return r.s.submit(r.work()); },
     [](rig& r) {
       r.initiate([&](code_handler done) { takt::timer{r.s, 1h}.async_wait(std::move(done)); });
     }},
    {"shutdown_now", cancelled, 0, far_off,
     [](rig& r) {
       try {
         r.s.shutdown_now();
       } catch (const std::bad_alloc&) { // No room for the list. It may be repeated.
         const heap::no_fail_scope safe;
         r.s.shutdown_now();
       }
     }},
    {"async_shutdown", cancelled, 0, far_off,
     [](rig& r) {
       const int before = r.operations;
       r.initiate([&](code_handler done) { r.s.async_shutdown(soon, std::move(done)); });
       if (r.operations == before)
         r.task.cancel();
     }},
});

constexpr auto coroutines = std::to_array<scenario>({
    {"one-shot", completed, 1, [](rig& r) { return r.s.submit(r.nap(soon)); }},
    {"series", completed, series_runs,
     [](rig& r) { return r.s.schedule_at_fixed_rate(0s, soon, r.nap(soon)); }},
    {"timeout", failed, 0, [](rig& r) { return r.s.submit(r.nap(1h), {.timeout = soon}); }},
    {"cancel", cancelled, 0, [](rig& r) { return r.s.submit(r.nap(1h)); },
     [](rig& r) { r.task.cancel(); }},
});

/// One run of a scenario.
class attempt {
public:
  attempt(const scenario& plot, const std::optional<takt::threads>& threads, bool is_coroutine)
      : plot_(plot), is_coroutine_(is_coroutine), rig_(threads) {}

  /// Returns whether an allocation failed.
  bool run(long successes, long failures) {
    heap::fail_after(successes, failures);
    if (schedule()) {
      rig_.initiate([this](const code_handler&) {
        rig_.task.async_wait(
            wait_handler{[this](const std::exception_ptr&) { ++rig_.completions; }});
      });
      poll();
      plot_.steer(rig_);
    }
    const bool settled = eventually([this] { return poll(); });
    const bool faulted = heap::recover();
    BOOST_REQUIRE_MESSAGE(settled, "a task or an operation is stranded");
    check(faulted);
    return faulted;
  }

private:
  bool schedule() try {
    rig_.task = plot_.schedule(rig_);
    return true;
  } catch (const std::bad_alloc&) {
    return false;
  }

  /// Returns whether all is over, and neither context is kept alive.
  bool poll() {
    for (auto* io : {&rig_.io, &rig_.other}) {
      try {
        io->restart();
        io->poll();
      } catch (const std::bad_alloc&) {
        ++escapes_;
      }
    }
    return rig_.io.stopped() && rig_.other.stopped() && rig_.s.stats().pending == 0 &&
           rig_.completions >= rig_.operations;
  }

  void check(bool faulted) {
    BOOST_TEST(rig_.capture.use_count() == 1);
    BOOST_TEST(rig_.completions == rig_.operations);
    BOOST_TEST(ended(rig_.s.stats()) == (rig_.task.valid() ? 1U : 0U));
    if (!rig_.task.valid()) {
      BOOST_TEST(faulted);
      BOOST_TEST(rig_.s.stats().runs == 0U);
    } else if (faulted && is_coroutine_) {
      // Asio gives up a coroutine whose frame or operation it cannot allocate, and may throw that
      // from run(). The task cannot go on, but it must end, and as a failure.
      BOOST_TEST((rig_.task.state() == plot_.outcome || rig_.task.state() == failed));
      BOOST_TEST((rig_.task.state() != completed || rig_.runs == plot_.runs));
    } else {
      BOOST_TEST(escapes_ == 0);
      BOOST_TEST(rig_.task.state() == plot_.outcome);
      BOOST_TEST(rig_.runs == plot_.runs);
      if (rig_.task.is_periodic() && plot_.outcome == failed)
        BOOST_TEST(rig_.reports == 1);
    }
  }

  const scenario& plot_;
  const bool is_coroutine_;
  int escapes_ = 0;
  rig rig_;
};

void fail_each_allocation(const scenario& plot, long failures, bool is_coroutine = false,
                          const std::optional<takt::threads>& threads = {}) {
  long successes = 0;
  for (bool faulted = true; faulted; ++successes) {
    BOOST_TEST_INFO_SCOPE(plot.name << ": " << failures << " fail after " << successes);
    faulted = attempt{plot, threads, is_coroutine}.run(successes, failures);
  }
  BOOST_CHECK_MESSAGE(successes > 1, plot.name << " met a failure");
  BOOST_TEST_MESSAGE(plot.name << ": " << successes - 1 << " allocations");
}

BOOST_AUTO_TEST_CASE(one_failure_anywhere_loses_no_task) {
  for (const scenario& plot : functions)
    fail_each_allocation(plot, 1);
}

BOOST_AUTO_TEST_CASE(twenty_failures_in_a_row_lose_no_task) {
  for (const scenario& plot : functions)
    fail_each_allocation(plot, 20);
}

BOOST_AUTO_TEST_CASE(a_failure_while_threads_start_or_work_loses_no_task) {
  for (const auto& threads : {takt::threads::fixed(2), takt::threads::cached(4)})
    for (const scenario& plot : functions)
      fail_each_allocation(plot, 1, false, threads);
}

// Returns whether an allocation failed.
bool fire_a_watchdog(long successes, long failures, bool on_another_context) {
  rig r;
  takt::task_options options{.executor =
                                 on_another_context ? r.other.get_executor() : r.io.get_executor()};
  std::optional<takt::watchdog> dog;
  heap::fail_after(successes, failures);
  try {
    dog.emplace(r.group, r.work(), std::move(options));
    dog->restart(soon);
  } catch (const std::bad_alloc&) {
    BOOST_TEST(!dog.has_value()); // Only the constructor may throw.
  }
  const bool settled = eventually([&] {
    for (auto* io : {&r.io, &r.other}) {
      io->restart();
      io->poll();
    }
    return r.io.stopped() && r.other.stopped() && r.s.stats().pending == 0;
  });
  const bool faulted = heap::recover();
  BOOST_REQUIRE(settled);
  BOOST_TEST(r.runs == (dog ? 1 : 0));
  dog.reset();
  BOOST_TEST(r.capture.use_count() == 1);
  return faulted;
}

BOOST_AUTO_TEST_CASE(a_watchdog_that_was_made_fires_whatever_fails) {
  for (const bool on_another_context : {false, true})
    for (const long failures : {1, 20}) {
      long successes = 0;
      while (fire_a_watchdog(successes, failures, on_another_context))
        ++successes;
      BOOST_TEST(successes > 3);
    }
}

BOOST_AUTO_TEST_CASE(restart_and_stop_allocate_nothing) {
  rig r;
  std::deque<takt::watchdog> dogs; // Enough to crowd a slot of the wheel.
  for (int pair = 0; pair < 1000; ++pair) {
    dogs.emplace_back(r.s, r.work());
    dogs.emplace_back(r.group, r.work());
  }
  rng random{1};
  heap::fail_after(0, 1);
  for (int call = 0; call < 100'000; ++call) {
    takt::watchdog& dog = dogs[random.below(call < 1000 ? 2 : dogs.size())];
    if (random.one_in(call < 1000 ? 2 : 1000))
      dog.stop();
    else
      dog.restart(1min + 1s * random.below(3));
  }
  BOOST_TEST(!heap::recover());
}

// Only one failure: to give up a coroutine, Asio allocates in a destructor.
BOOST_AUTO_TEST_CASE(a_failure_under_a_coroutine_strands_no_task) {
  for (const scenario& plot : coroutines)
    fail_each_allocation(plot, 1, true);
}

BOOST_AUTO_TEST_SUITE_END()
