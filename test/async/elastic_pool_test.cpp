// A cached pool must count coroutines and asynchronous operations when it grows and shrinks.

#include "async_support.hpp"
#include "core/core_support.hpp"

#include <boost/asio/steady_timer.hpp>
#include <boost/asio/this_coro.hpp>

#include <thread>

BOOST_AUTO_TEST_SUITE(elastic_pools)

using namespace async_support;
using core_support::eventually;
using core_support::gate;
using core_support::patience;

// Calls `action` after a suspension that takt has no part in.
coroutine once_resumed(std::function<void()> action) {
  return [rest = std::move(action)](run_context&) -> asio::awaitable<void> {
    const asio::any_io_executor executor = co_await asio::this_coro::executor;
    asio::steady_timer timer{executor, 5ms};
    co_await timer.async_wait(asio::use_awaitable);
    rest();
  };
}

BOOST_AUTO_TEST_CASE(a_resumed_coroutine_can_wait_for_another_task) {
  bool inner_ran = false;
  takt::scheduler scheduler{takt::threads::cached()};
  const auto wait = [&] { inner_ran = scheduler.submit(nothing()).wait_for(patience); };
  scheduler.submit(once_resumed(wait)).get();
  BOOST_TEST(inner_ran);
}

BOOST_AUTO_TEST_CASE(resumed_coroutines_that_block_delay_no_other_task) {
  gate latch;
  takt::scheduler scheduler{takt::threads::cached()};
  for (int blocked = 1; blocked <= 3; ++blocked) {
    scheduler.submit(once_resumed(latch.blocker()));
    BOOST_TEST(latch.arrived.reaches(blocked));
    BOOST_TEST(scheduler.schedule(1ms, nothing()).wait_for(patience / 2));
    BOOST_TEST(scheduler.stats().pending == static_cast<std::size_t>(blocked));
  }
  latch.open();
}

BOOST_AUTO_TEST_CASE(cancel_after_keeps_a_thread_through_a_slow_initiation) {
  asio::io_context io;
  asio::steady_timer timer{io, patience};
  takt::scheduler scheduler{takt::threads::cached(4, 0s)};
  error_code result;
  auto token =
      scheduler.cancel_after(1ms, asio::bind_executor(io, [&](error_code code) { result = code; }));
  asio::async_initiate<decltype(token), void(error_code)>(
      [&](auto handler) {
        std::this_thread::sleep_for(20ms); // Time for an idle thread to retire.
        timer.async_wait(std::move(handler));
      },
      token);
  io.run();
  BOOST_TEST(result == aborted);
}

BOOST_AUTO_TEST_CASE(the_last_thread_retires_after_a_sleep_that_ends_on_another_context) {
  asio::io_context io;
  takt::scheduler scheduler{takt::threads::cached(4, 1ms)};
  error_code result = aborted;
  scheduler.async_sleep(1ms, asio::bind_executor(io, [&](error_code code) { result = code; }));
  std::this_thread::sleep_for(30ms); // Time for the thread to go idle with the handler uncalled.
  io.run();
  BOOST_TEST(result == success);
  BOOST_TEST(eventually([&] { return scheduler.stats().threads == 0; }));
}

BOOST_AUTO_TEST_SUITE_END()
