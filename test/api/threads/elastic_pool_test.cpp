// A cached pool must count coroutines, handlers and asynchronous operations when it grows and
// shrinks.

#include "support/async_support.hpp"

#include <boost/asio/co_spawn.hpp>
#include <boost/asio/detached.hpp>
#include <boost/asio/post.hpp>
#include <boost/asio/steady_timer.hpp>
#include <boost/asio/this_coro.hpp>
#include <boost/asio/use_future.hpp>

#include <future>
#include <thread>

BOOST_AUTO_TEST_SUITE(elastic_pools)

using namespace async_support;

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

using blocker = std::function<void()>;

asio::awaitable<void> call(blocker block) {
  block();
  co_return;
}

BOOST_AUTO_TEST_CASE(nothing_that_blocks_a_thread_holds_a_task_back) {
  using way = std::function<void(takt::scheduler&, const blocker&)>;
  const std::vector<way> ways{
      [](takt::scheduler& s, const blocker& block) { asio::post(s.get_executor(), block); },
      [](takt::scheduler& s, const blocker& block) {
        asio::post(asio::make_strand(s.get_executor()), block);
      },
      [](takt::scheduler& s, const blocker& block) {
        asio::post(s.schedule_at_fixed_rate(1h, 1h, nothing()).get_executor(), block);
      },
      [](takt::scheduler& s, const blocker& block) {
        const auto timer = std::make_shared<asio::steady_timer>(s.get_executor(), 1ms);
        timer->async_wait([timer, block](error_code) { block(); });
      },
      [](takt::scheduler& s, const blocker& block) {
        asio::co_spawn(s.get_executor(), call(block), asio::detached);
      },
      [](takt::scheduler& s, const blocker& block) {
        s.submit(once_resumed(block), {.executor = asio::make_strand(s.get_executor())});
      },
      [](takt::scheduler& s, const blocker& block) {
        takt::scope{s}.async_join([block](error_code) { block(); });
      }};
  for (const way& occupy : ways) {
    gate latch;
    takt::scheduler scheduler{takt::threads::cached()};
    for (int blocked = 1; blocked <= 3; ++blocked) {
      occupy(scheduler, latch.blocker());
      BOOST_TEST(latch.arrived.reaches(blocked));
      BOOST_TEST(scheduler.submit(nothing()).wait_for(patience / 8));
    }
    latch.open();
  }
}

BOOST_AUTO_TEST_CASE(a_task_can_block_on_a_completion) {
  takt::scheduler scheduler{takt::threads::cached()};
  const int_body join = [&](run_context&) {
    auto joined = takt::scope{scheduler}.async_join(asio::use_future);
    return joined.wait_for(patience) == std::future_status::ready ? 1 : 0;
  };
  BOOST_TEST(scheduler.submit(join).get() == 1);
}

BOOST_AUTO_TEST_CASE(a_spare_thread_that_never_got_work_retires_too) {
  takt::scheduler scheduler{takt::threads::cached(8, 20ms)};
  for (int round = 0; round < 8; ++round) {
    const auto later = scheduler.schedule(round % 2 == 0 ? 15ms : 1h, nothing());
    const body cancel_later = [&](run_context&) {
      std::this_thread::sleep_for(5ms); // Time for the spare thread to begin its wait.
      if (round % 2 != 0)
        later.cancel();
    };
    scheduler.submit(cancel_later).get();
    BOOST_REQUIRE(eventually([&] { return scheduler.stats().threads == 0; }));
  }
}

BOOST_AUTO_TEST_SUITE_END()
