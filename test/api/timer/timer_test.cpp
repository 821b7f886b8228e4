// What a takt::timer has beyond the behaviour that it shares with Asio's.

#include "support/async_support.hpp"

#include <boost/asio/post.hpp>

#include <array>

BOOST_FIXTURE_TEST_SUITE(timers, async_support::fixture)

using namespace async_support;
using handler = std::function<void(error_code)>;

BOOST_AUTO_TEST_CASE(each_constructor_sets_the_expiry) {
  const asio::any_io_executor strand = asio::make_strand(io);
  std::array made{takt::timer{scheduler},
                  takt::timer{scheduler, 1.5s},
                  takt::timer{scheduler, time.now() + 2s},
                  takt::timer{scheduler, strand},
                  takt::timer{scheduler, io, 4s},
                  takt::timer{scheduler, strand, time.now() + 5s}};
  for (takt::timer& timer : made)
    timer.async_wait(handler{[this](error_code) { note_start(); }});
  time.advance(1h);
  BOOST_TEST(timeline() == "0 0 1.5 2 4 5");
  BOOST_TEST((made[0].get_executor() == scheduler.get_executor()));
  BOOST_TEST((made[3].get_executor() == strand));
  BOOST_CHECK_THROW((takt::timer{scheduler, asio::any_io_executor{}}), std::invalid_argument);
}

BOOST_AUTO_TEST_CASE(a_handler_runs_on_its_own_executor_or_else_the_timers) {
  asio::io_context other;
  const auto own = asio::make_strand(io);
  takt::timer timer{scheduler, other.get_executor(), 1s};
  completion plain;
  completion bound;
  bound.then = [&] { BOOST_TEST(own.running_in_this_thread()); };
  timer.async_wait(into(plain));
  timer.async_wait(asio::bind_executor(own, into(bound)));
  BOOST_TEST(other.poll() == 0U);
  BOOST_TEST(!other.stopped());
  time.advance(1s);
  check_once(bound, success, 1s);
  BOOST_TEST(plain.calls == 0);
  other.run();
  check_once(plain, success, 1s);
}

BOOST_AUTO_TEST_CASE(a_handler_is_inside_the_timers_strand_however_its_wait_ends) {
  const auto strand = asio::make_strand(io);
  asio::cancellation_signal signal;
  std::array<completion, 3> done;
  for (completion& each : done)
    each.then = [&] { BOOST_TEST(strand.running_in_this_thread()); };
  takt::timer timer{scheduler, strand, 1s};
  timer.async_wait(into(done[0]));
  timer.async_wait(asio::bind_cancellation_slot(signal.slot(), into(done[1])));
  timer.async_wait(into(done[2]));
  timer.cancel_one();
  signal.emit(asio::cancellation_type::total);
  time.advance(1s);
  check_once(done[0], aborted, 0s);
  check_once(done[1], aborted, 0s);
  check_once(done[2], success, 1s);
}

BOOST_AUTO_TEST_CASE(a_wait_is_destroyed_with_the_context_of_the_timers_executor) {
  const auto held = std::make_shared<int>();
  {
    asio::io_context other;
    const auto timer = std::make_shared<takt::timer>(scheduler, asio::make_strand(other), 1s);
    timer->async_wait(handler{[timer, held](error_code) {}});
  }
  BOOST_TEST(held.use_count() == 1);
  time.advance(1min);
}

BOOST_AUTO_TEST_CASE(a_cancelled_wait_completes_on_another_context_without_the_schedulers) {
  asio::io_context other;
  takt::timer timer{scheduler, other.get_executor(), 1s};
  completion done;
  timer.async_wait(into(done));
  BOOST_TEST(timer.cancel() == 1U);
  other.run();
  check_once(done, aborted, 0s);
}

BOOST_AUTO_TEST_CASE(a_coroutine_can_await_it_under_a_timeout) {
  const auto task = scheduler.submit(coroutine{[this](run_context&) -> asio::awaitable<void> {
    takt::timer timer{scheduler, 1s};
    co_await timer.async_wait(asio::use_awaitable);
    note_start();
    timer.expires_after(std::chrono::hours::max());
    co_await timer.async_wait(scheduler.cancel_after(2s, asio::use_awaitable));
  }});
  completion done;
  task.async_wait(into(done));
  time.advance(1h);
  BOOST_TEST(timeline() == "1");
  check_once(done, aborted, 3s);
}

BOOST_AUTO_TEST_CASE(a_wait_on_an_expired_timer_needs_no_advance) {
  takt::timer timer{scheduler, 1s};
  time.advance(2s);
  completion done;
  timer.async_wait(into(done));
  io.poll();
  check_once(done, success, 2s);
}

BOOST_AUTO_TEST_CASE(it_can_be_given_a_default_token) {
  scheduler.submit(coroutine{[this](run_context&) -> asio::awaitable<void> {
    auto timer = asio::use_awaitable_t<>::as_default_on(takt::timer{scheduler, 1s});
    co_await timer.async_wait();
    note_start();
  }});
  time.advance(1min);
  BOOST_TEST(timeline() == "1");
}

BOOST_AUTO_TEST_CASE(a_wait_of_no_time_lets_other_handlers_run) {
  takt::timer timer{scheduler};
  int waits = 0;
  int waits_before_post = 0;
  const handler again = [&](error_code) {
    if (++waits == 1)
      asio::post(io, [&] { waits_before_post = waits; });
    timer.expires_after(0s);
    if (waits < 100)
      timer.async_wait(again);
  };
  timer.async_wait(again);
  poll();
  BOOST_TEST(waits == 100);
  BOOST_TEST(waits_before_post == 1);
}

BOOST_AUTO_TEST_CASE(a_blocking_wait_spends_virtual_time) {
  takt::timer timer{scheduler, 3s};
  timer.wait();
  timer.wait();
  BOOST_TEST(elapsed().count() == takt::duration{3s}.count());

  takt::scheduler real{io.get_executor()};
  takt::timer short_one{real, 2ms};
  error_code error = aborted;
  short_one.wait(error);
  BOOST_TEST(!error);
  BOOST_TEST((real.now() >= short_one.expiry()));
}

BOOST_AUTO_TEST_CASE(a_drain_waits_for_it_and_shutdown_now_aborts_it) {
  takt::timer timer{scheduler, 5s};
  completion waited;
  completion drained;
  timer.async_wait(into(waited));
  scheduler.async_shutdown(1min, into(drained));
  time.advance(10s);
  check_once(drained, success, 5s);

  std::array<completion, 2> cut_short;
  timer.expires_after(1h);
  timer.async_wait(into(cut_short[0]));
  scheduler.shutdown_now();
  timer.async_wait(into(cut_short[1]));
  BOOST_TEST(timer.cancel() == 0U);
  poll();
  for (const completion& each : cut_short)
    check_once(each, aborted, 10s);
}

BOOST_AUTO_TEST_CASE(a_wait_that_was_just_cancelled_survives_whatever_comes_before_its_handler) {
  asio::cancellation_signal signal;
  const std::array<std::function<void(takt::scheduler&)>, 3> events{
      [&](takt::scheduler&) { signal.emit(asio::cancellation_type::terminal); },
      [&](takt::scheduler&) { time.spend(1h); }, [](takt::scheduler& s) { s.shutdown_now(); }};
  for (const auto& event : events) {
    takt::scheduler s{time};
    completion done;
    takt::timer{s, 1s}.async_wait(asio::bind_cancellation_slot(signal.slot(), into(done)));
    event(s);
    poll();
    check_once(done, aborted, elapsed());
  }
}

BOOST_AUTO_TEST_CASE(it_may_outlive_its_context_or_belong_to_its_handler) {
  auto context = std::make_unique<asio::io_context>();
  takt::scheduler s{context->get_executor()};
  takt::timer outside{s, 1h};
  const auto held = std::make_shared<int>();
  outside.async_wait(handler{[held](error_code) {}});
  for (const bool cancels : {false, true}) {
    const auto inside = std::make_shared<takt::timer>(s, 1h);
    inside->async_wait(handler{[inside, held](error_code) {}});
    if (cancels)
      inside->cancel();
  }
  context.reset();
  BOOST_TEST(held.use_count() == 1);
  BOOST_TEST(outside.cancel() == 0U);
}

BOOST_AUTO_TEST_CASE(a_handler_that_throws_loses_no_other_cancelled_wait) {
  takt::scheduler real{io.get_executor()};
  takt::timer timer{real, 1h};
  int calls = 0;
  for (int i = 0; i < 1000; ++i)
    timer.async_wait(handler{[&](error_code) {
      if (++calls == 300)
        throw std::runtime_error("from a handler");
    }});
  BOOST_TEST(timer.cancel() == 1000U);
  BOOST_CHECK_THROW(io.run(), std::runtime_error);
  io.run();
  BOOST_TEST(calls == 1000);
}

BOOST_AUTO_TEST_CASE(a_handler_that_blocks_holds_up_no_other_cancelled_wait) {
  gate both;
  takt::scheduler pool{takt::threads::fixed(2)};
  takt::timer timer{pool, 1h};
  for (int i = 0; i < 2; ++i)
    timer.async_wait(handler{[block = both.blocker()](error_code) { block(); }});
  timer.cancel();
  BOOST_TEST(both.arrived.reaches(2));
  both.open();
}

BOOST_AUTO_TEST_SUITE_END()
