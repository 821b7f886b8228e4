// Completions that come sooner than their surroundings expect.

#include "support/async_support.hpp"
#include "support/waiting.hpp"

#include <boost/asio/dispatch.hpp>
#include <boost/asio/this_coro.hpp>

#include <atomic>
#include <cstdint>
#include <thread>

BOOST_AUTO_TEST_SUITE(completion_order)

using namespace async_support;

// Its one operation completes inline, and so the coroutine completes inside its launch.
coroutine dispatching(body rest) {
  return [next = std::move(rest)](run_context& context) -> asio::awaitable<void> {
    const asio::any_io_executor executor = co_await asio::this_coro::executor;
    co_await asio::dispatch(executor, asio::use_awaitable);
    next(context);
  };
}

BOOST_FIXTURE_TEST_CASE(a_coroutine_without_a_handle_may_end_inside_its_launch, fixture) {
  scheduler.submit(dispatching(nothing()));
  scheduler.submit(dispatching(throwing("boom")));
  poll();
  BOOST_TEST(scheduler.stats().completed == 1U);
  BOOST_REQUIRE(reports.size() == 1U);
  BOOST_TEST(reports[0].what() == "boom");
}

BOOST_FIXTURE_TEST_CASE(a_series_goes_on_after_runs_that_end_inside_their_launch, fixture) {
  const auto series = scheduler.schedule_at_fixed_rate(1s, 1s, dispatching(noting()));
  time.advance(3s);
  BOOST_TEST(timeline() == "1 2 3");
  BOOST_TEST(series.cancel());
  BOOST_TEST(series.is_done());
}

BOOST_AUTO_TEST_CASE(a_join_on_another_thread_finds_the_last_task_done) {
  takt_test::waitable_counter joins;
  std::atomic<int> early{0};
  takt::scheduler scheduler{takt::threads::fixed(2)};
  for (int round = 1; round <= 300; ++round) {
    takt::scope tasks{scheduler};
    const auto task = tasks.schedule(1h, nothing());
    tasks.async_join([&, task](error_code) {
      early += task.is_done() ? 0 : 1;
      joins.add();
    });
    std::this_thread::sleep_for(50us); // A thread that is woken tends to overtake its waker.
    task.cancel();
    BOOST_REQUIRE(joins.reaches(round));
  }
  BOOST_TEST(early == 0);
}

BOOST_AUTO_TEST_SUITE_END()
