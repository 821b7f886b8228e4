#include "support/async_support.hpp"

#include <boost/asio/as_tuple.hpp>

#include <semaphore>
#include <stop_token>

BOOST_FIXTURE_TEST_SUITE(timeout_option, async_support::fixture)

using namespace async_support;

BOOST_AUTO_TEST_CASE(it_counts_from_the_start_of_the_run_and_fails_with_timed_out) {
  const auto task = scheduler.schedule(10s, sleeping(1h), {.timeout = 3s});
  time.advance(13s - 1ns);
  BOOST_TEST(task.state() == task_state::running);
  time.advance(1ns);
  BOOST_TEST(task.state() == task_state::failed);
  BOOST_TEST(code_of(error_of(task)) == timed_out);
}

BOOST_AUTO_TEST_CASE(a_run_that_ends_in_time_leaves_nothing_behind) {
  const auto task = scheduler.submit(sleeping(2s), {.timeout = 1h});
  time.advance(2s);
  BOOST_TEST(task.state() == task_state::completed);
  io.poll();
  BOOST_TEST(io.stopped());
}

BOOST_AUTO_TEST_CASE(each_run_of_a_series_gets_the_whole_timeout) {
  const auto task = scheduler.schedule_with_fixed_delay(0s, 500ms, sleeping(2s), {.timeout = 3s});
  time.advance(8s);
  BOOST_TEST(timeline() == "0 2.5 5 7.5");
  BOOST_TEST(reports.empty());
}

BOOST_AUTO_TEST_CASE(it_ends_a_series_and_is_reported) {
  const auto task =
      scheduler.schedule_at_fixed_rate(0s, 10s, sleeping(1h), {.name = "poll", .timeout = 3s});
  time.advance(1min);
  BOOST_TEST(task.state() == task_state::failed);
  BOOST_TEST(timeline() == "0");
  BOOST_REQUIRE(reports.size() == 1U);
  BOOST_TEST(reports[0].task.name == "poll");
  BOOST_TEST(code_of(reports[0].error) == timed_out);
}

BOOST_AUTO_TEST_CASE(with_keep_going_the_next_run_is_not_stopped) {
  const coroutine first_hangs = [this](run_context& context) -> asio::awaitable<void> {
    BOOST_TEST(!context.stop_token().stop_requested());
    co_await scheduler.async_sleep(context.run_index() == 0 ? 60s : 1s, asio::use_awaitable);
    note_start();
  };
  scheduler.schedule_at_fixed_rate(0s, 10s, first_hangs,
                                   {.timeout = 3s, .on_failure = takt::on_failure::keep_going});
  time.advance(25s);
  BOOST_TEST(timeline() == "11 21");
  BOOST_TEST(reports.size() == 1U);
}

BOOST_AUTO_TEST_CASE(a_run_that_handles_it_keeps_its_result) {
  const int_coroutine work = [this](run_context& context) -> asio::awaitable<int> {
    co_await scheduler.async_sleep(1h, asio::as_tuple(asio::use_awaitable));
    co_return context.stop_token().stop_requested() ? 7 : 0;
  };
  const auto task = scheduler.submit(work, {.timeout = 3s});
  time.advance(3s);
  BOOST_REQUIRE(task.state() == task_state::completed);
  BOOST_TEST(task.get() == 7);
}

BOOST_AUTO_TEST_CASE(a_cancel_before_it_is_still_a_cancel) {
  const auto task = scheduler.submit(sleeping(1h), {.timeout = 3s});
  time.advance(1s);
  task.cancel();
  time.advance(1min);
  BOOST_TEST(task.state() == task_state::cancelled);
}

BOOST_AUTO_TEST_CASE(it_still_applies_after_shutdown) {
  const auto task = scheduler.submit(sleeping(1h), {.timeout = 3s});
  poll();
  scheduler.shutdown();
  time.advance(3s);
  BOOST_TEST(code_of(error_of(task)) == timed_out);
}

BOOST_AUTO_TEST_CASE(a_free_thread_sets_the_stop_token_of_a_blocked_body) {
  std::binary_semaphore stopped{0};
  takt::scheduler pool{takt::threads::fixed(2)};
  const int_body block = [&](run_context& context) {
    const std::stop_callback wake{context.stop_token(), [&] { stopped.release(); }};
    return stopped.try_acquire_for(20s) ? 1 : 0;
  };
  BOOST_TEST(pool.submit(block, {.timeout = 2ms}).get() == 1);
}

BOOST_AUTO_TEST_CASE(it_is_counted_and_reported_once_however_the_run_ends) {
  const coroutine returns = [this](run_context&) -> asio::awaitable<void> {
    co_await scheduler.async_sleep(1h, asio::as_tuple(asio::use_awaitable));
  };
  std::size_t expected = 0;
  for (const coroutine& work : {returns, sleeping(1h)}) {
    for (const bool periodic : {false, true}) {
      const auto task = periodic ? scheduler.schedule_at_fixed_rate(0s, 1h, work, {.timeout = 3s})
                                 : scheduler.submit(work, {.timeout = 3s});
      time.advance(3s);
      BOOST_REQUIRE(reports.size() == ++expected);
      BOOST_TEST(code_of(reports.back().error) == timed_out);
      time.advance(1min);
      task.cancel();
    }
  }
  BOOST_TEST(reports.size() == 4U);
  BOOST_TEST(scheduler.stats().timeouts == 4U);
}

BOOST_AUTO_TEST_CASE(a_run_that_ignores_it_is_reported_while_it_goes_on) {
  const coroutine stubborn = [this](run_context& context) -> asio::awaitable<void> {
    co_await asio::this_coro::reset_cancellation_state(asio::disable_cancellation{});
    co_await scheduler.async_sleep(1h, asio::use_awaitable);
    if (context.stop_token().stop_requested())
      throw boost::system::system_error{aborted};
  };
  auto task = scheduler.submit(stubborn, {.timeout = 3s});
  time.advance(4s);
  BOOST_REQUIRE(reports.size() == 1U);
  BOOST_TEST(reports[0].task.state == task_state::running);
  time.advance(2h);
  BOOST_TEST(task.state() == task_state::failed);
  task = {};
  BOOST_TEST(reports.size() == 1U);
}

BOOST_AUTO_TEST_CASE(a_function_that_never_looks_is_reported_and_keeps_its_result) {
  const int_body slow = [this](run_context&) {
    time.spend(5s);
    return 7;
  };
  const auto task = scheduler.submit(slow, {.timeout = 3s});
  time.advance(1min);
  BOOST_TEST(task.get() == 7);
  BOOST_TEST(reports.size() == 1U);
}

BOOST_AUTO_TEST_CASE(another_failure_after_it_is_reported_as_well) {
  const body slow = [this](run_context&) {
    time.spend(5s);
    throw std::runtime_error("boom");
  };
  scheduler.submit(slow, {.timeout = 3s});
  time.advance(1min);
  BOOST_REQUIRE(reports.size() == 2U);
  BOOST_TEST(code_of(reports[0].error) == timed_out);
  BOOST_TEST(reports[1].what() == "boom");
}

BOOST_AUTO_TEST_CASE(each_attempt_that_times_out_is_reported) {
  scheduler.retry({.attempts = 3}, sleeping(1h), {.timeout = 3s});
  time.advance(1min);
  BOOST_TEST(reports.size() == 3U);
}

BOOST_AUTO_TEST_CASE(a_body_on_the_only_borrowed_thread_sees_it_through_its_token) {
  const body work = [this](run_context& context) {
    while (!context.stop_token().stop_requested() && elapsed() < 1min)
      time.spend(1s);
    note_start();
  };
  scheduler.submit(work, {.timeout = 3s});
  time.advance(1h);
  BOOST_TEST(timeline() == "3");
}

BOOST_AUTO_TEST_CASE(throw_if_stopped_ends_a_run_as_timed_out_or_cancelled) {
  takt::task<> task;
  const body work = [&](run_context& context) {
    for (int slice = 0; slice < 60; ++slice) {
      BOOST_TEST(!context.stop_requested());
      time.spend(1s);
      if (slice == 5)
        task.cancel();
      context.throw_if_stopped();
    }
  };
  task = scheduler.submit(work, {.timeout = 3s});
  time.advance(1min);
  BOOST_TEST(code_of(error_of(task)) == timed_out);
  task = scheduler.submit(work, {.timeout = 1h});
  time.advance(1min);
  BOOST_TEST(task.state() == task_state::cancelled);
  BOOST_TEST(reports.size() == 1U);
}

BOOST_AUTO_TEST_SUITE_END()
