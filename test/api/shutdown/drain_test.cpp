// What goes on, and what is waited for, during `async_shutdown`.

#include "support/async_support.hpp"

#include <boost/asio/append.hpp>
#include <boost/asio/co_spawn.hpp>
#include <boost/asio/post.hpp>
#include <boost/asio/steady_timer.hpp>

BOOST_AUTO_TEST_SUITE(draining)

using namespace async_support;

struct draining : fixture {
  using fixture::fixture;

  void drain(takt::duration grace = 1min) { scheduler.async_shutdown(grace, into(drained)); }

  // Sleeps for two seconds, and then needs three attempts, one second apart.
  asio::awaitable<void> request() {
    co_await scheduler.async_sleep(2s, asio::use_awaitable);
    const body flaky = noting([](run_context& context) {
      if (context.run_index() < 2)
        throw std::runtime_error("not yet");
    });
    const auto call = scheduler.retry({.first = 1s, .max = 1s}, flaky);
    co_await call.async_wait(asio::use_awaitable);
    co_await scheduler.async_sleep(1s, asio::use_awaitable);
    answered = elapsed();
  }

  completion drained;
  takt::duration answered{};
};

BOOST_AUTO_TEST_CASE(a_request_in_flight_can_still_retry) {
  for (const bool waiting_counts : {true, false}) {
    draining with{{.run_delayed_after_shutdown = waiting_counts}};
    with.scheduler.submit(coroutine{[&](run_context&) { return with.request(); }});
    with.drain(); // Before the request has begun.
    with.time.advance(1h);
    BOOST_TEST(with.starts.size() == 3U);
    check_once(with.drained, success, with.answered);
    BOOST_TEST(with.reports.empty());
  }
}

BOOST_FIXTURE_TEST_CASE(a_coroutine_that_is_no_task_is_followed_from_wait_to_wait, draining) {
  completion ended;
  asio::co_spawn(io, request(), into(ended));
  poll();
  drain();
  time.advance(1h);
  BOOST_TEST(ended.code == success);
  check_once(drained, success, answered);
}

BOOST_FIXTURE_TEST_CASE(series_go_on_while_work_is_in_flight_and_end_with_it, draining) {
  const auto rate = scheduler.schedule_at_fixed_rate(1s, 1s, noting());
  const auto delay = scheduler.schedule_with_fixed_delay(1500ms, 1s, noting());
  scheduler.schedule(3s, nothing());
  drain();
  BOOST_TEST(!scheduler.is_shutdown());
  time.advance(1h);
  BOOST_TEST(timeline() == "1 1.5 2 2.5");
  check_once(drained, success, 3s);
  BOOST_TEST(rate.state() == task_state::cancelled);
  BOOST_TEST(delay.state() == task_state::cancelled);
  BOOST_CHECK_THROW(scheduler.submit(nothing()), takt::rejected_error);
}

BOOST_FIXTURE_TEST_CASE(a_heartbeat_keeps_its_peer_alive_up_to_the_grace, draining) {
  const auto dead = scheduler.schedule(3s, noting());
  scheduler.schedule_at_fixed_rate(1s, 1s, body{[&](run_context&) { dead.reschedule(3s); }});
  drain(10s);
  time.advance(1h);
  BOOST_TEST(starts.empty());
  check_once(drained, timed_out, 10s);
}

BOOST_FIXTURE_TEST_CASE(with_only_series_it_is_over_at_once, draining) {
  scheduler.schedule_at_fixed_rate(0s, 1s, noting());
  drain(0s);
  BOOST_TEST(scheduler.is_terminated());
  time.advance(1h);
  BOOST_TEST(starts.empty());
  check_once(drained, success, 0s);
}

BOOST_FIXTURE_TEST_CASE(triggers_start_no_new_run, draining) {
  const auto before = scheduler.schedule(every{1s}, noting());
  scheduler.schedule(5s, nothing());
  drain();
  BOOST_TEST(before.state() == task_state::cancelled);
  const auto during = scheduler.schedule(every{1s}, noting());
  time.advance(1h);
  BOOST_TEST(starts.empty());
  BOOST_TEST(during.state() == task_state::cancelled);
  check_once(drained, success, 5s);
}

BOOST_FIXTURE_TEST_CASE(the_last_run_of_a_series_may_still_schedule, draining) {
  const body flush = [this](run_context&) {
    drain();
    scheduler.schedule(2s, noting());
    scheduler.schedule_at_fixed_rate(1500ms, 1s, noting());
  };
  scheduler.schedule_at_fixed_rate(1s, 1s, flush);
  time.advance(1h);
  BOOST_TEST(timeline() == "2.5 3");
  check_once(drained, success, 3s);
}

BOOST_FIXTURE_TEST_CASE(a_pending_cancel_after_is_waited_for_or_cut, draining) {
  asio::steady_timer first{io, 24h};
  asio::steady_timer second{io, 24h};
  completion early;
  completion late;
  first.async_wait(scheduler.cancel_after(4s, into(early)));
  early.then = [&] { second.async_wait(scheduler.cancel_after(1h, into(late))); };
  drain(10s);
  time.advance(1h);
  check_once(early, aborted, 4s);
  check_once(late, aborted, 10s);
  check_once(drained, timed_out, 10s);
}

BOOST_FIXTURE_TEST_CASE(a_sleep_is_waited_for_even_after_shutdown, draining) {
  completion slept;
  scheduler.async_sleep(5s, into(slept));
  scheduler.shutdown();
  drain();
  time.advance(1h);
  check_once(slept, success, 5s);
  check_once(drained, success, 5s);
}

BOOST_AUTO_TEST_CASE(one_shots_that_do_not_count_still_run_meanwhile_and_are_cancelled_last) {
  draining with{{.run_delayed_after_shutdown = false}};
  with.scheduler.submit(with.sleeping(5s));
  with.scheduler.schedule(2s, with.noting());
  const auto late = with.scheduler.schedule(30s, with.noting());
  with.drain();
  with.time.advance(1h);
  BOOST_TEST(with.timeline() == "0 2");
  BOOST_TEST(late.state() == task_state::cancelled);
  check_once(with.drained, success, 5s);
}

BOOST_FIXTURE_TEST_CASE(a_paused_task_does_not_hold_it_up, draining) {
  const auto paused = scheduler.schedule(30s, noting());
  scheduler.schedule(2s, body{[&](run_context&) { BOOST_TEST(paused.pause()); }});
  drain();
  time.advance(1h);
  BOOST_TEST(paused.state() == task_state::cancelled);
  check_once(drained, success, 2s);
}

BOOST_FIXTURE_TEST_CASE(it_does_not_wait_for_its_own_cancel_after, draining) {
  scheduler.schedule(2s, nothing());
  scheduler.async_shutdown(1min, scheduler.cancel_after(30s, into(drained)));
  time.advance(1h);
  check_once(drained, success, 2s);
}

BOOST_FIXTURE_TEST_CASE(shutdown_now_cuts_it_short, draining) {
  scheduler.submit(sleeping(1h));
  drain();
  time.advance(2s);
  scheduler.shutdown_now();
  time.advance(1h);
  check_once(drained, success, 2s);
}

BOOST_FIXTURE_TEST_CASE(the_grace_reaches_an_operation_that_missed_it, draining) {
  // As Beast's HTTP read does when it is between two steps.
  const auto misses_once = [this](auto handler) {
    auto slot = asio::get_associated_cancellation_slot(handler);
    slot.assign([this, calls = 0, rest = std::move(handler)](asio::cancellation_type) mutable {
      if (++calls == 2)
        asio::post(io, asio::append(std::move(rest), aborted));
    });
  };
  scheduler.submit(coroutine{[&](run_context&) {
    auto token = asio::use_awaitable;
    return asio::async_initiate<decltype(token), void(error_code)>(misses_once, token);
  }});
  drain(10s);
  time.advance(1h);
  check_once(drained, timed_out, 11s);
}

// Stands for another thread that begins a sleep just after an idle scheduler has shut down.
struct late_sleeper {
  explicit late_sleeper(draining& fixture) noexcept : with(&fixture) {}
  late_sleeper(late_sleeper&& other) noexcept : with(other.with), has_slept(other.has_slept) {
    if (with->scheduler.is_shutdown() && !std::exchange(has_slept, true))
      with->scheduler.async_sleep(2s, [](error_code) {});
  }

  void operator()(error_code code) const { with->into(with->drained)(code); }

  draining* with;
  bool has_slept = false;
};

BOOST_FIXTURE_TEST_CASE(a_sleep_that_begins_inside_the_call_does_not_hide_the_end, draining) {
  scheduler.async_shutdown(1min, late_sleeper{*this});
  time.advance(1h);
  check_once(drained, success, 2s);
}

BOOST_AUTO_TEST_SUITE_END()
