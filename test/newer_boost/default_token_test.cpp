#include "support/async_support.hpp"

#include <takt/takt.hpp>

#include <boost/asio/cancel_after.hpp>
#include <boost/asio/detached.hpp>

BOOST_FIXTURE_TEST_SUITE(default_token, async_support::fixture)

using namespace async_support;

asio::awaitable<int> with_no_tokens(takt::scheduler& s) {
  co_await s.async_sleep(1s);
  takt::timer timer{s, 1s};
  co_await timer.async_wait();
  takt::rate_limiter limit{s, {.rate = 1, .burst = 2}};
  co_await limit.async_acquire(2);
  co_await limit.async_acquire();
  takt::blocking_queue<int> queue{s};
  co_await queue.async_put(40);
  const std::vector<int> batch = co_await queue.async_take_batch(2, 1s);
  takt::scope tasks{s};
  const takt::task<int> two = tasks.schedule(1s, [] { return 2; });
  co_await tasks.async_join();
  const int rest = co_await two.async_wait();
  co_return batch.at(0) + rest;
}

BOOST_AUTO_TEST_CASE(every_token_may_be_left_out) {
  const auto task = scheduler.submit(with_no_tokens(scheduler));
  completion done;
  task.async_wait([&](const std::exception_ptr& error, int) { into(done)(error); });
  time.advance(1h);
  check_once(done, success, 5s);
  BOOST_TEST(task.get() == 42);
}

BOOST_AUTO_TEST_CASE(a_body_returns_the_operation_and_cancel_after_wraps_the_default) {
  const auto task =
      scheduler.submit([this] { return scheduler.async_sleep(1h, scheduler.cancel_after(5s)); });
  completion done;
  task.async_wait(into(done));
  time.advance(1min);
  check_once(done, aborted, 5s);
}

BOOST_AUTO_TEST_CASE(a_shutdown_begins_only_once_it_is_launched) {
  auto shutdown = scheduler.async_shutdown(1s);
  poll();
  BOOST_TEST(!scheduler.is_shutdown());
  std::move(shutdown)(asio::detached);
  poll();
  BOOST_TEST(scheduler.is_terminated());
}

BOOST_AUTO_TEST_CASE(asios_cancel_after_works_on_the_real_clock) {
  takt::rate_limiter limit{scheduler, {.rate = 1}};
  BOOST_TEST(limit.try_acquire());
  completion done;
  limit.async_acquire(asio::cancel_after(1ms, into(done)));
  io.run();
  check_once(done, aborted, 0s);
}

BOOST_AUTO_TEST_SUITE_END()
