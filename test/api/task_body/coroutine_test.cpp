#include "support/async_support.hpp"
#include "support/waiting.hpp"

#include <boost/asio/as_tuple.hpp>
#include <boost/asio/steady_timer.hpp>
#include <boost/asio/this_coro.hpp>

#include <optional>

BOOST_FIXTURE_TEST_SUITE(coroutine_bodies, async_support::fixture)

using namespace async_support;

struct every_second {
  static std::optional<std::chrono::sys_seconds> next_after(std::chrono::sys_seconds time) {
    return time + 1s;
  }
};

/// Runs `check` with each scheduling call. Each has begun its first run after one second.
void for_each_call(
    const std::function<void(fixture&, const std::function<takt::task<>(coroutine)>&)>& check) {
  const auto schedule = [](auto& target, const fixture& with, int call, const coroutine& work) {
    switch (call) {
    case 0:
      return target.submit(work);
    case 1:
      return target.schedule(1s, work);
    case 2:
      return target.schedule_at(with.time.now() + 1s, work);
    case 3:
      return target.schedule_at(with.time.wall_now() + 1s, work);
    case 4:
      return target.schedule_at_fixed_rate(1s, 1s, work);
    case 5:
      return target.schedule_with_fixed_delay(1s, 1s, work);
    case 6:
      return target.schedule(every_second{}, work);
    default:
      return target.retry({}, work);
    }
  };
  for (const bool scoped : {false, true}) {
    for (int call = 0; call < 8; ++call) {
      BOOST_TEST_INFO_SCOPE("call " << call << (scoped ? " of a scope" : " of the scheduler"));
      fixture with;
      takt::scope tasks{with.scheduler};
      check(with, [&](const coroutine& work) {
        return scoped ? schedule(tasks, with, call, work)
                      : schedule(with.scheduler, with, call, work);
      });
    }
  }
}

BOOST_AUTO_TEST_CASE(a_run_lasts_until_its_coroutine_completes) {
  for_each_call([](fixture& with, const auto& schedule) {
    const auto task = schedule([&](run_context& context) {
      context.finish();
      return with.scheduler.async_sleep(10s, asio::use_awaitable);
    });
    with.time.advance(9s);
    BOOST_TEST(task.state() == task_state::running);
    with.time.advance(2s);
    BOOST_TEST(task.state() == task_state::completed);
    BOOST_TEST(with.scheduler.stats().runs == 1U);
  });
}

BOOST_AUTO_TEST_CASE(cancel_reaches_a_suspended_coroutine) {
  for_each_call([](fixture& with, const auto& schedule) {
    const auto task = schedule(with.sleeping(1h));
    with.time.advance(1s);
    BOOST_TEST(task.cancel() == task.is_periodic());
    with.poll();
    BOOST_TEST(task.state() == task_state::cancelled);
    with.time.advance(2h);
    BOOST_TEST(with.starts.size() == 1U);
    BOOST_TEST(with.reports.empty());
  });
}

asio::awaitable<void> wait_for_a_real_hour(run_context& /*context*/) {
  asio::steady_timer timer{co_await asio::this_coro::executor, 1h};
  co_await timer.async_wait(asio::use_awaitable);
}

BOOST_AUTO_TEST_CASE(shutdown_now_reaches_a_coroutine_that_awaits_an_asio_object) {
  for_each_call([](fixture& with, const auto& schedule) {
    const auto task = schedule(wait_for_a_real_hour);
    with.time.advance(1s);
    BOOST_TEST(with.scheduler.shutdown_now().empty());
    with.poll();
    BOOST_TEST(task.state() == task_state::cancelled);
    BOOST_TEST(with.scheduler.is_terminated());
  });
}

BOOST_AUTO_TEST_CASE(a_throw_after_a_suspension_fails_the_task) {
  for_each_call([](fixture& with, const auto& schedule) {
    const auto task = schedule([&](run_context&) -> asio::awaitable<void> {
      co_await with.scheduler.async_sleep(1s, asio::use_awaitable);
      throw std::runtime_error("late");
    });
    with.time.advance(1h);
    BOOST_TEST(task.state() == task_state::failed);
    BOOST_TEST(message_of(error_of(task)) == "late");
  });
}

BOOST_AUTO_TEST_CASE(a_result_need_not_be_copyable_or_default_constructible) {
  struct ticket {
    explicit ticket(int value) : number(std::make_unique<int>(value)) {}
    std::unique_ptr<int> number;
  };
  const auto task =
      scheduler.submit([this, seed = std::make_unique<int>(7)]() -> asio::awaitable<ticket> {
        co_await scheduler.async_sleep(1s, asio::use_awaitable);
        co_return ticket{*seed};
      });
  time.advance(1s);
  BOOST_REQUIRE(task.is_done());
  BOOST_TEST(*task.take().number == 7);
}

BOOST_AUTO_TEST_CASE(captures_live_until_a_cancelled_coroutine_has_unwound) {
  const auto capture = std::make_shared<int>();
  const auto task = scheduler.submit(
      coroutine{[capture](run_context& context) { return wait_for_a_real_hour(context); }});
  poll();
  task.cancel();
  BOOST_TEST(!task.is_done());
  BOOST_TEST(capture.use_count() == 2);
  poll();
  BOOST_TEST(task.is_done());
  BOOST_TEST(capture.use_count() == 1);
}

BOOST_AUTO_TEST_CASE(a_one_shot_that_handles_the_cancel_keeps_its_result) {
  const int_coroutine work = [this](run_context& context) -> asio::awaitable<int> {
    const auto result = co_await scheduler.async_sleep(1h, asio::as_tuple(asio::use_awaitable));
    BOOST_TEST(std::get<0>(result) == aborted);
    BOOST_TEST(context.stop_token().stop_requested());
    co_return 7;
  };
  const auto task = scheduler.submit(work);
  poll();
  BOOST_TEST(!task.cancel());
  poll();
  BOOST_REQUIRE(task.state() == task_state::completed);
  BOOST_TEST(task.get() == 7);
}

BOOST_AUTO_TEST_CASE(a_cancel_before_the_first_suspension_is_not_lost) {
  takt::task<> task;
  task = scheduler.submit(coroutine{[&](run_context& context) {
    task.cancel();
    return wait_for_a_real_hour(context);
  }});
  poll();
  BOOST_TEST(task.state() == task_state::cancelled);
}

BOOST_AUTO_TEST_CASE(a_coroutine_that_cancels_itself_and_never_suspends_completes) {
  takt::task<> task;
  task = scheduler.submit(coroutine{[&](run_context&) -> asio::awaitable<void> {
    task.cancel();
    co_return;
  }});
  poll();
  BOOST_TEST(task.state() == task_state::completed);
}

BOOST_AUTO_TEST_CASE(a_throw_before_the_coroutine_exists_fails_the_task) {
  const auto task = scheduler.submit(
      coroutine{[](run_context&) -> asio::awaitable<void> { throw std::runtime_error("early"); }});
  poll();
  BOOST_TEST(message_of(error_of(task)) == "early");
}

BOOST_AUTO_TEST_CASE(an_abort_that_takt_did_not_ask_for_is_a_failure) {
  const auto task = scheduler.submit(coroutine{[this](run_context&) {
    return scheduler.async_sleep(1h, scheduler.cancel_after(1s, asio::use_awaitable));
  }});
  time.advance(1s);
  BOOST_TEST(task.state() == task_state::failed);
  BOOST_TEST(code_of(error_of(task)) == aborted);
}

BOOST_AUTO_TEST_CASE(fixed_rate_runs_do_not_overlap_while_suspended) {
  scheduler.schedule_at_fixed_rate(2s, 1s, sleeping(2s));
  time.advance(8s);
  BOOST_TEST(timeline() == "2 4 6 8");
}

BOOST_AUTO_TEST_CASE(a_fixed_delay_counts_from_completion) {
  scheduler.schedule_with_fixed_delay(2s, 1s, sleeping(3s));
  time.advance(14s);
  BOOST_TEST(timeline() == "2 6 10 14");
}

BOOST_AUTO_TEST_CASE(shutdown_lets_a_suspended_run_finish) {
  const auto task = scheduler.schedule_at_fixed_rate(0s, 1s, sleeping(5s));
  poll();
  scheduler.shutdown();
  time.advance(4s);
  BOOST_TEST(task.state() == task_state::running);
  time.advance(1s);
  BOOST_TEST(scheduler.is_terminated());
  BOOST_TEST(timeline() == "0");
}

BOOST_AUTO_TEST_CASE(destroying_the_context_unwinds_a_suspended_coroutine) {
  const auto capture = std::make_shared<int>();
  auto context = std::make_unique<asio::io_context>();
  takt::scheduler real{context->get_executor()};
  const auto task =
      real.submit(coroutine{[capture](run_context& run) { return wait_for_a_real_hour(run); }});
  while (task.state() == task_state::waiting)
    context->run_one();
  context->poll();
  context.reset();
  BOOST_TEST(task.state() == task_state::cancelled);
  BOOST_TEST(capture.use_count() == 1);
}

BOOST_AUTO_TEST_CASE(a_cancel_from_another_thread_always_ends_the_coroutine) {
  takt::scheduler pool{takt::threads::fixed(2)};
  for (int round = 0; round < 100; ++round) {
    takt_test::latch started{1};
    const auto task = pool.submit(coroutine{[&](run_context&) {
      started.count_down();
      return pool.async_sleep(1h, asio::use_awaitable);
    }});
    if (round % 2 == 0)
      started.wait();
    task.cancel();
    BOOST_REQUIRE(task.wait_for(1min));
    BOOST_REQUIRE(task.state() == task_state::cancelled);
  }
}

BOOST_AUTO_TEST_SUITE_END()
