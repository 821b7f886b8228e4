// Operations that are in progress, or begin, while a scheduler or a context goes away.

#include "support/async_support.hpp"

#include <optional>

BOOST_AUTO_TEST_SUITE(teardown)

using namespace async_support;

BOOST_AUTO_TEST_CASE(owned_threads_let_a_cancelled_coroutine_unwind_before_they_end) {
  int aborts = 0;
  gate destruction;
  std::optional<takt::scheduler> scheduler{std::in_place, takt::threads::single()};
  // From the only thread, so that the abort is still queued when the context is stopped.
  const body destroyer = [&](run_context&) {
    destruction.blocker()();
    scheduler.reset();
  };
  const coroutine sleeper = [&](run_context&) -> asio::awaitable<void> {
    scheduler->submit(destroyer);
    try {
      co_await scheduler->async_sleep(1h, asio::use_awaitable);
    } catch (const boost::system::system_error& error) {
      aborts += error.code() == aborted ? 1 : 0;
    }
  };
  const auto task = scheduler->submit(sleeper);
  destruction.open();
  task.wait();
  BOOST_TEST(aborts == 1);
}

BOOST_FIXTURE_TEST_CASE(a_closing_context_takes_no_new_task_sleep_or_scheduler, fixture) {
  const auto capture = std::make_shared<int>();
  bool was_closed = false;
  {
    asio::io_context other;
    const asio::any_io_executor closing = other.get_executor();
    const body last_holder = holding(on_destruction([&, closing] {
      const takt::task_options there{.executor = closing};
      BOOST_CHECK_THROW(scheduler.submit(nothing(), there), takt::rejected_error);
      BOOST_CHECK_THROW(scheduler.schedule_at(time.wall_now(), nothing(), there),
                        takt::rejected_error);
      scheduler.async_sleep(0s, asio::bind_executor(closing, [capture](error_code) {}));
      BOOST_TEST(takt::scheduler{closing}.is_shutdown());
      was_closed = true;
    }));
    scheduler.schedule(1h, last_holder, {.executor = closing});
  }
  BOOST_TEST(was_closed);
  BOOST_TEST(capture.use_count() == 1);
  BOOST_TEST(scheduler.stats().pending == 0U);
}

BOOST_FIXTURE_TEST_CASE(a_capture_may_wait_for_a_task_that_the_same_shutdown_cancels, fixture) {
  takt::task<> second;
  bool ended = false;
  scheduler.schedule(1s, holding(on_destruction([&] { ended = second.wait_for(1s); })));
  second = scheduler.schedule(1s, nothing());
  scheduler.shutdown_now();
  BOOST_TEST(ended);
  BOOST_TEST(scheduler.stats().cancelled == 2U);
}

BOOST_AUTO_TEST_CASE(an_operation_that_drops_its_handler_leaves_no_deadline_behind) {
  asio::io_context io;
  const takt::scheduler scheduler{io.get_executor()};
  auto token = scheduler.cancel_after(1h, asio::bind_executor(io, [](error_code) {}));
  asio::async_initiate<decltype(token), void(error_code)>([](auto) {}, token);
  io.poll();
  BOOST_TEST(io.stopped());
}

BOOST_AUTO_TEST_CASE(a_pool_may_be_destroyed_during_a_drain) {
  for (int round = 0; round < 5; ++round) {
    waitable_counter handlers;
    waitable_counter began;
    const std::function<void(error_code)> count = [&](error_code) { handlers.add(); };
    {
      takt::scheduler pool{takt::threads::single()};
      const auto later = pool.schedule(1h, nothing());
      // The destructor finds the drain's next step still queued, behind this task.
      pool.schedule_at_fixed_rate(0s, 1h, body{[&](run_context& run) {
                                    pool.async_shutdown(1h, count);
                                    began.add();
                                    while (!run.stop_requested())
                                      std::this_thread::yield();
                                    std::this_thread::sleep_for(
                                        5ms); // So that its pass ends with it.
                                  }});
      BOOST_REQUIRE(began.reaches(1));
      later.cancel();
    }
    BOOST_TEST(handlers.count() == 1);
  }
}

BOOST_AUTO_TEST_CASE(a_context_may_be_destroyed_during_a_drain) {
  auto context = std::make_unique<asio::io_context>();
  takt::scheduler s{context->get_executor()};
  const auto held = std::make_shared<int>();
  s.async_sleep(1h, std::function<void(error_code)>{[held](error_code) {}});
  s.async_shutdown(1h, std::function<void(error_code)>{[held](error_code) {}});
  context.reset();
  BOOST_TEST(held.use_count() == 1);
  BOOST_TEST(s.is_terminated());
}

BOOST_AUTO_TEST_SUITE_END()
