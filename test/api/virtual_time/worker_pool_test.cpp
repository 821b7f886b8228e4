// Virtual time with runs on other threads. The bodies take a little real time, so that a clock
// which did not wait for them would be seen to move.

#include "support/async_support.hpp"

#include <takt/takt.hpp>

#include <boost/asio/steady_timer.hpp>
#include <boost/asio/this_coro.hpp>
#include <boost/asio/thread_pool.hpp>

#include <atomic>
#include <thread>

BOOST_AUTO_TEST_SUITE(worker_pool)

using namespace async_support;

struct pool_fixture : async_support::fixture {
  pool_fixture() { time.set_patience(patience); }
  ~pool_fixture() {
    scheduler.shutdown_now();
    workers.join();
  }

  body slow() {
    return [this](run_context&) {
      std::this_thread::sleep_for(1ms);
      note_start();
    };
  }

  asio::thread_pool workers{2};
  takt::task_options on_workers{.executor = workers.get_executor()};
};

BOOST_FIXTURE_TEST_CASE(each_hourly_run_is_made_at_its_hour, pool_fixture) {
  scheduler.schedule_with_fixed_delay(1h, 1h, slow(), on_workers);
  time.advance(24h);
  BOOST_REQUIRE(starts.size() == 24U);
  for (std::size_t i = 0; i < starts.size(); ++i)
    BOOST_TEST((starts[i] == (i + 1) * 1h));
}

BOOST_FIXTURE_TEST_CASE(a_one_shot_is_done_and_its_waiter_has_run, pool_fixture) {
  const auto task = scheduler.schedule(1s, slow(), on_workers);
  completion done;
  task.async_wait(into(done));
  time.advance(1h);
  check_once(done, success, 1s);
}

BOOST_FIXTURE_TEST_CASE(a_coroutine_is_followed_through_virtual_and_real_waits, pool_fixture) {
  const coroutine mixed = [this](run_context& run) -> asio::awaitable<void> {
    for (int step = 0; step < 2; ++step) {
      asio::steady_timer real{co_await asio::this_coro::executor, 1ms};
      co_await real.async_wait(asio::use_awaitable);
      note_start();
      co_await scheduler.async_sleep(1s, asio::use_awaitable);
      slow()(run);
    }
  };
  scheduler.schedule_with_fixed_delay(0s, 10s, mixed, on_workers);
  time.advance(20s);
  BOOST_TEST(timeline() == "0 1 1 2 12 13 13 14");
}

BOOST_FIXTURE_TEST_CASE(a_timeout_reaches_a_coroutine_there_on_time, pool_fixture) {
  on_workers.timeout = 5s;
  const auto task = scheduler.submit(sleeping(1h), on_workers);
  completion done;
  task.async_wait(into(done));
  time.advance(2h);
  check_once(done, timed_out, 5s);
}

BOOST_FIXTURE_TEST_CASE(cancel_after_is_emitted_there_before_the_clock_moves_on, pool_fixture) {
  const coroutine impatient = [this](run_context&) -> asio::awaitable<void> {
    co_await scheduler.async_sleep(1h, scheduler.cancel_after(1s, asio::use_awaitable));
  };
  for (int round = 1; round <= 20; ++round) {
    const takt::duration began = elapsed();
    const auto task = scheduler.submit(impatient, on_workers);
    completion done;
    task.async_wait(into(done));
    time.advance(2h);
    check_once(done, aborted, began + 1s);
  }
}

BOOST_FIXTURE_TEST_CASE(an_unrelated_wait_there_hides_no_busy_coroutine, pool_fixture) {
  takt::timer unrelated{scheduler, workers, 100h};
  unrelated.async_wait([](error_code) {});
  const coroutine does_io = [this](run_context&) -> asio::awaitable<void> {
    asio::steady_timer real{co_await asio::this_coro::executor, 1ms};
    co_await real.async_wait(asio::use_awaitable);
    note_start();
  };
  scheduler.schedule_with_fixed_delay(1s, 1s, does_io, on_workers);
  time.advance(3s);
  BOOST_TEST(timeline() == "1 2 3");
}

BOOST_FIXTURE_TEST_CASE(a_consumer_there_gets_each_element_at_its_time, pool_fixture) {
  takt::delay_queue<int> later{scheduler};
  for (int second = 1; second <= 3; ++second)
    later.put(second, second * 1s);
  later.close();
  const coroutine consumes = [&](run_context& run) -> asio::awaitable<void> {
    const int first = co_await later.async_take(asio::use_awaitable);
    slow()(run);
    for (int next = first + 1; next <= 3; ++next) {
      co_await later.async_take_batch(10, 1h, asio::use_awaitable);
      slow()(run);
    }
  };
  const auto task = scheduler.submit(consumes, on_workers);
  time.advance(1h);
  BOOST_TEST(timeline() == "1 2 3");
  task.wait();
}

BOOST_FIXTURE_TEST_CASE(a_run_may_wait_for_a_task_on_the_main_context, pool_fixture) {
  const body asks = [this](run_context&) { scheduler.submit(noting()).get(); };
  scheduler.schedule_with_fixed_delay(1s, 1s, asks, on_workers);
  time.advance(3s);
  BOOST_TEST(timeline() == "1 2 3");
}

BOOST_FIXTURE_TEST_CASE(a_watchdogs_callback_is_waited_for, pool_fixture) {
  takt::watchdog idle{scheduler, slow(), on_workers};
  idle.restart(1s);
  time.advance(1h);
  BOOST_TEST(timeline() == "1");
}

BOOST_FIXTURE_TEST_CASE(a_stuck_run_is_given_up_on_once_and_others_are_still_awaited,
                        pool_fixture) {
  gate stuck;
  const auto held = scheduler.submit(stuck.blocker(), on_workers);
  time.set_patience(1ms);
  time.advance(1s);
  BOOST_TEST(!held.is_done());

  time.set_patience(1h); // The test would not end if it waited for the first run again.
  scheduler.schedule_with_fixed_delay(1s, 1s, slow(), on_workers);
  time.advance(3s);
  BOOST_TEST(timeline() == "2 3 4");
  BOOST_TEST(!held.is_done());
  stuck.open();
  held.wait();
}

BOOST_FIXTURE_TEST_CASE(other_activity_does_not_renew_the_patience, pool_fixture) {
  gate stuck;
  const auto held = scheduler.submit(stuck.blocker(), on_workers);
  const std::jthread busy{[this](const std::stop_token& stop) {
    while (!stop.stop_requested()) {
      scheduler.submit(nothing(), on_workers);
      std::this_thread::sleep_for(1ms);
    }
  }};
  time.set_patience(200ms);
  time.advance(0s);
  BOOST_TEST(!held.is_done());
  stuck.open();
  held.wait();
}

BOOST_AUTO_TEST_CASE(it_waits_by_default) {
  asio::io_context io;
  takt::virtual_time time{io};
  asio::thread_pool workers{1};
  takt::scheduler scheduler{time};
  std::atomic<int> runs{0};
  const body counts = [&runs](run_context&) { ++runs; };
  scheduler.schedule_at_fixed_rate(1h, 1h, counts, {.executor = workers.get_executor()});
  time.advance(24h);
  BOOST_TEST(runs == 24);
  scheduler.shutdown_now();
  workers.join();
}

BOOST_FIXTURE_TEST_CASE(patience_must_not_be_negative, pool_fixture) {
  BOOST_CHECK_THROW(time.set_patience(-1s), std::invalid_argument);
}

BOOST_AUTO_TEST_SUITE_END()
