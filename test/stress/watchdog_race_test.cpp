// Threads restart and stop watchdogs while these fire, are linked again, and are destroyed.

#include "stress_support.hpp"

#include <boost/asio/executor_work_guard.hpp>

#include <deque>
#include <optional>
#include <vector>

BOOST_AUTO_TEST_SUITE(watchdog_races)

using namespace stress;

void on_threads(std::size_t count, const std::function<void(std::size_t)>& work) {
  std::vector<std::jthread> threads;
  threads.reserve(count);
  for (std::size_t i = 0; i < count; ++i)
    threads.emplace_back(work, i);
}

BOOST_AUTO_TEST_CASE(each_restart_ends_in_one_call_or_one_true_stop) {
  thread_safe_checker checker;
  takt::scheduler s{takt::threads::fixed(2)};
  on_threads(2, [&](std::size_t seed) {
    rng random{seed};
    std::atomic<std::size_t> calls{0};
    takt::time_point deadline; // Plain, so that ThreadSanitizer checks the order of a call too.
    takt::watchdog dog{s, body{[&](takt::run_context&) {
                         checker.expect(real_now() >= deadline, "it is never early");
                         ++calls;
                       }}};
    for (std::size_t round = 0, stops = 0; round < repetitions(10); ++round) {
      const takt::duration timeout = 1us * random.below(40);
      deadline = real_now() + timeout;
      dog.restart(timeout);
      spin_for(1us * random.below(80));
      stops += random.one_in(8) || !dog.stop() ? 0U : 1U;
      const bool is_settled = eventually([&] { return calls + stops > round; });
      checker.expect(is_settled, "no restart is lost");
      checker.expect(calls + stops == round + 1, "a true stop means no call");
      if (!is_settled)
        break;
    }
  });
}

BOOST_AUTO_TEST_CASE(the_last_restart_of_many_threads_is_never_lost) {
  struct subject {
    explicit subject(takt::scheduler& s, thread_safe_checker& checker)
        : dog(s, body{[this, &checker](takt::run_context&) {
                checker.expect(!is_running.exchange(true), "calls never overlap");
                seen = restarts.load();
                is_running = false;
              }}) {}

    std::atomic<bool> is_running{false};
    std::atomic<int> restarts{0};
    std::atomic<int> seen{0};
    takt::watchdog dog;
  };

  thread_safe_checker checker;
  for (std::size_t round = 0; round < repetitions(3000); ++round) {
    asio::io_context io;
    takt::scheduler s{io.get_executor()};
    std::deque<subject> subjects;
    for (int i = 0; i < 4; ++i)
      subjects.emplace_back(s, checker);
    std::optional work{asio::make_work_guard(io)};
    std::atomic<int> restarters{2};
    on_threads(4, [&](std::size_t index) {
      if (index < 2) { // They end only if the scheduler knows when none is armed.
        io.run_for(patience);
        return checker.expect(io.stopped(), "run() returns");
      }
      rng random{4 * round + index};
      for (int call = 0; call < 2000; ++call) {
        subject& next = subjects[random.below(subjects.size())];
        if (random.one_in(3))
          next.dog.stop();
        if (random.one_in(3))
          next.dog.restart(1h);
        ++next.restarts;
        next.dog.restart(1us * random.below(100));
      }
      if (--restarters == 0)
        work.reset();
    });
    for (const subject& each : subjects)
      BOOST_REQUIRE(each.seen == each.restarts);
  }
}

BOOST_AUTO_TEST_CASE(they_can_be_destroyed_or_shut_down_as_they_fire) {
  for (std::size_t round = 0; round < repetitions(1000); ++round) {
    const auto held = std::make_shared<int>();
    {
      takt::scheduler s{takt::threads::fixed(2)};
      takt::scope shared{s};
      on_threads(2, [&](std::size_t index) {
        rng random{2 * round + index};
        for (int i = 0; i < 100; ++i) {
          takt::watchdog dog{shared, body{[held](takt::run_context&) { spin_for(5us); }}};
          dog.restart(1us * random.below(20));
          spin_for(1us * random.below(60));
          if (random.one_in(10))
            shared.cancel();
          if (random.one_in(300))
            s.shutdown_now();
          dog.restart(1us * random.below(20));
        }
      });
    }
    BOOST_REQUIRE(held.use_count() == 1);
  }
}

BOOST_AUTO_TEST_CASE(a_timers_cancel_counts_exactly_the_waits_that_it_aborts) {
  takt::scheduler s{takt::threads::fixed(2)};
  std::atomic<std::size_t> counted{0};
  std::atomic<std::size_t> aborted{0};
  std::atomic<std::size_t> completed{0};
  const std::size_t waits = repetitions(5);
  on_threads(2, [&](std::size_t seed) {
    rng random{seed};
    takt::timer timer{s};
    for (std::size_t i = 0; i < waits; ++i) {
      if (!random.one_in(4))
        counted += timer.expires_after(1us * random.below(40));
      timer.async_wait(code_handler{[&](error_code error) {
        aborted += error ? 1U : 0U;
        ++completed;
      }});
      spin_for(1us * random.below(40));
    }
    counted += timer.cancel();
  });
  BOOST_REQUIRE(eventually([&] { return completed == 2 * waits; }));
  BOOST_TEST(aborted == counted);
}

BOOST_AUTO_TEST_SUITE_END()
