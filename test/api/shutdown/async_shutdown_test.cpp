#include "support/async_support.hpp"

#include <boost/asio/use_future.hpp>

#include <future>

BOOST_FIXTURE_TEST_SUITE(async_shutdown, async_support::fixture)

using namespace async_support;

BOOST_AUTO_TEST_CASE(an_idle_scheduler_terminates_at_once_but_not_inline) {
  completion done;
  scheduler.async_shutdown(0s, into(done));
  BOOST_TEST(scheduler.is_terminated());
  BOOST_TEST(done.calls == 0);
  poll();
  check_once(done, success, 0s);
}

BOOST_AUTO_TEST_CASE(after_shutdown_it_refuses_tasks_and_only_waits) {
  completion done;
  done.then = [this] { BOOST_TEST(scheduler.is_terminated()); };
  const auto series = scheduler.schedule_at_fixed_rate(1s, 1s, noting());
  scheduler.schedule(3s, noting());
  scheduler.shutdown();
  scheduler.async_shutdown(10s, into(done));
  BOOST_CHECK_THROW(scheduler.submit(nothing()), takt::rejected_error);
  BOOST_TEST(series.state() == task_state::cancelled);
  time.advance(1min);
  check_once(done, success, 3s);
  BOOST_TEST(timeline() == "3");
}

BOOST_AUTO_TEST_CASE(the_end_of_the_grace_cancels_what_waits_and_what_runs) {
  completion done;
  const auto suspended = scheduler.submit(sleeping(1h));
  const auto waiting = scheduler.schedule(1h, nothing());
  scheduler.async_shutdown(10s, into(done));
  time.advance(10s - 1ns);
  BOOST_TEST(scheduler.stats().pending == 2U);
  time.advance(1min);
  check_once(done, timed_out, 10s);
  BOOST_TEST(suspended.state() == task_state::cancelled);
  BOOST_TEST(waiting.state() == task_state::cancelled);
  BOOST_TEST(reports.empty());
}

BOOST_AUTO_TEST_CASE(it_outlasts_the_grace_while_a_run_ignores_the_stop) {
  takt::scheduler other{time};
  const coroutine stubborn = [&](run_context&) -> asio::awaitable<void> {
    co_await asio::this_coro::reset_cancellation_state(asio::disable_cancellation{});
    co_await other.async_sleep(30s, asio::use_awaitable);
  };
  completion done;
  scheduler.submit(stubborn);
  scheduler.async_shutdown(10s, into(done));
  time.advance(1min);
  check_once(done, timed_out, 30s);
}

BOOST_AUTO_TEST_CASE(termination_in_time_drops_the_second_step) {
  completion done;
  completion slept;
  scheduler.schedule(1s, nothing());
  done.then = [&] { scheduler.async_sleep(19s, into(slept)); };
  scheduler.async_shutdown(10s, into(done));
  time.advance(1min);
  check_once(done, success, 1s);
  check_once(slept, success, 20s);
}

BOOST_AUTO_TEST_CASE(the_shortest_grace_decides_and_every_call_completes) {
  completion patient;
  completion hasty;
  scheduler.schedule(1h, nothing());
  scheduler.async_shutdown(30s, into(patient));
  scheduler.async_shutdown(10s, into(hasty));
  time.advance(1min);
  check_once(hasty, timed_out, 10s);
  check_once(patient, success, 10s);
}

BOOST_AUTO_TEST_CASE(cancelling_it_drops_the_second_step) {
  asio::cancellation_signal signal;
  completion done;
  scheduler.schedule(30s, noting());
  scheduler.async_shutdown(10s, asio::bind_cancellation_slot(signal.slot(), into(done)));
  signal.emit(asio::cancellation_type::terminal);
  time.advance(1min);
  check_once(done, aborted, 0s);
  BOOST_TEST(timeline() == "30");
  BOOST_TEST(scheduler.is_terminated());
}

BOOST_AUTO_TEST_CASE(a_task_may_start_it) {
  completion done;
  scheduler.schedule(1s, body{[&](run_context&) {
                       scheduler.async_shutdown(10s, into(done));
                       time.spend(2s);
                     }});
  time.advance(1min);
  check_once(done, success, 3s);
}

BOOST_AUTO_TEST_CASE(the_handler_may_destroy_the_scheduler) {
  auto doomed = std::make_unique<takt::scheduler>(time);
  completion done;
  done.then = [&] { doomed.reset(); };
  doomed->schedule(1h, nothing());
  doomed->async_shutdown(10s, into(done));
  time.advance(1min);
  check_once(done, timed_out, 10s);
}

BOOST_AUTO_TEST_CASE(it_completes_on_owned_threads) {
  std::exception_ptr error; // Outlives the threads: ThreadSanitizer cannot see its count.
  takt::scheduler pool{takt::threads::fixed(2)};
  const auto task = pool.schedule(1h, nothing());
  auto done = pool.async_shutdown(1ms, asio::use_future);
  done.wait();
  BOOST_TEST(pool.is_terminated());
  BOOST_TEST(task.state() == task_state::cancelled);
  error = thrown_by([&] { done.get(); });
  BOOST_TEST(code_of(error) == timed_out);
}

BOOST_AUTO_TEST_SUITE_END()
