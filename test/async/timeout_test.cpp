#include "async_support.hpp"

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
  settle();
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

BOOST_AUTO_TEST_SUITE_END()
