#include "support/async_support.hpp"

#include <boost/asio/post.hpp>

#include <limits>

BOOST_FIXTURE_TEST_SUITE(watchdogs, async_support::fixture)

using namespace async_support;

static_assert(sizeof(takt::watchdog) <= 64);

BOOST_AUTO_TEST_CASE(it_fires_once_at_the_deadline_of_the_last_restart) {
  takt::watchdog dog{scheduler, [this] { note_start(); }};
  time.advance(1min);
  BOOST_TEST(!dog.is_armed());
  for (const auto timeout : {5s, 30s, 2s}) {
    dog.restart(timeout);
    time.advance(1s);
  }
  BOOST_TEST(dog.is_armed());
  time.advance(1min);
  BOOST_TEST(!dog.is_armed());
  dog.restart(-1s);
  time.advance(1min);
  BOOST_TEST(timeline() == "64 123");
}

BOOST_AUTO_TEST_CASE(stop_says_whether_it_kept_it_from_firing) {
  takt::watchdog dog{scheduler, noting()};
  BOOST_TEST(!dog.stop());
  dog.restart(1s);
  BOOST_TEST(dog.stop());
  BOOST_TEST(!dog.stop());
  time.advance(2s);
  dog.restart(1s);
  time.advance(2s);
  BOOST_TEST(!dog.stop());
  BOOST_TEST(timeline() == "3");
}

BOOST_AUTO_TEST_CASE(a_call_that_is_already_queued_on_its_executor_can_be_stopped_or_moved) {
  asio::io_context other;
  takt::watchdog stopped{scheduler, noting(), {.executor = other.get_executor()}};
  takt::watchdog moved{scheduler, noting(), {.executor = other.get_executor()}};
  stopped.restart(1s);
  moved.restart(1s);
  time.advance(2s);
  BOOST_TEST(stopped.is_armed());
  BOOST_TEST(stopped.stop());
  moved.restart(3s);
  other.poll();
  BOOST_TEST(!other.stopped()); // An armed one is work on that context too.
  time.advance(3s);
  other.run();
  BOOST_TEST(timeline() == "5");
}

BOOST_AUTO_TEST_CASE(the_callback_is_stored_once_and_may_restart_it) {
  std::optional<takt::watchdog> small;
  small.emplace(scheduler, [calls = 0]() mutable {
    if (++calls == 2)
      throw std::runtime_error("the second call");
  });
  std::optional<takt::watchdog> large;
  large.emplace(scheduler, [&, calls = std::make_unique<int>()] {
    note_start();
    small->restart(0s);
    if (++*calls < 3)
      large->restart(1s);
  });
  large->restart(1s);
  time.advance(1min);
  BOOST_TEST(timeline() == "1 2 3");
  BOOST_TEST(reports.size() == 1U);
}

BOOST_AUTO_TEST_CASE(a_throw_goes_to_on_error_and_it_can_be_used_again) {
  takt::watchdog dog{scheduler, throwing("closed twice"), {.name = "idle"}};
  for (std::size_t calls = 1; calls <= 2; ++calls) {
    dog.restart(1s);
    time.advance(1s);
    BOOST_REQUIRE(reports.size() == calls);
    BOOST_TEST(reports.back().task.name == "idle");
    BOOST_TEST(reports.back().what() == "closed twice");
  }
}

BOOST_AUTO_TEST_CASE(a_coroutine_is_awaited_and_its_calls_never_overlap) {
  takt::watchdog dog{scheduler, sleeping(10s)};
  dog.restart(1s);
  time.advance(2s);
  dog.restart(1s);
  time.advance(1min);
  BOOST_TEST(timeline() == "1 11");
}

BOOST_AUTO_TEST_CASE(it_takes_the_executor_and_owner_of_its_scope_but_no_jitter) {
  const auto strand = asio::make_strand(io);
  auto owner = std::make_shared<int>();
  takt::scope tasks{scheduler, {.executor = strand, .owner = owner, .jitter = 1h}};
  takt::watchdog dog{tasks, noting([&](run_context&) {
                       BOOST_TEST(strand.running_in_this_thread());
                       BOOST_TEST(owner.use_count() == 2);
                     })};
  dog.restart(1s);
  time.advance(2s);
  dog.restart(1s);
  owner.reset();
  time.advance(2h);
  BOOST_TEST(timeline() == "1");
  BOOST_TEST(!dog.is_armed());
}

BOOST_AUTO_TEST_CASE(an_endless_timeout_never_comes_and_bad_arguments_are_refused) {
  takt::watchdog dog{scheduler, noting()};
  dog.restart(std::chrono::hours::max());
  const std::chrono::duration<double> nan{std::numeric_limits<double>::quiet_NaN()};
  BOOST_TEST(message_of(thrown_by([&] { dog.restart(nan); })) == "takt: timeout is not a number");
  time.advance(takt::duration::max());
  BOOST_TEST(dog.is_armed());
  BOOST_TEST(starts.empty());
  BOOST_CHECK_THROW((takt::watchdog{scheduler, body{}}), std::invalid_argument);
  BOOST_CHECK_THROW((takt::watchdog{scheduler, nothing(), {.slack = -1s}}), std::invalid_argument);
}

BOOST_AUTO_TEST_CASE(neither_a_full_scheduler_nor_shutdown_keeps_it_from_firing) {
  takt::scheduler s{time, {.max_pending = 1, .run_delayed_after_shutdown = false}};
  takt::watchdog dog{
      s, noting([&](run_context&) { BOOST_TEST(s.is_terminated() == s.is_shutdown()); })};
  s.schedule(1h, nothing());
  dog.restart(1s);
  time.advance(1s);
  dog.restart(1s);
  s.shutdown();
  time.advance(1s);
  BOOST_TEST(timeline() == "1 2");
}

BOOST_AUTO_TEST_CASE(a_drain_goes_on_until_it_is_stopped_or_its_call_has_ended) {
  for (const bool stops : {false, true}) {
    takt::scheduler s{time};
    takt::watchdog dog{
        s, coroutine{[&](run_context&) { return s.async_sleep(2s, asio::use_awaitable); }}};
    const auto heartbeat = s.schedule_at_fixed_rate(1s, 1s, nothing());
    const takt::duration start = elapsed();
    completion drained;
    dog.restart(5s);
    s.async_shutdown(1min, into(drained));
    time.advance(4s);
    dog.restart(5s);
    time.advance(4s);
    BOOST_TEST(!heartbeat.is_done());
    if (stops)
      dog.stop();
    time.advance(10s);
    check_once(drained, success, start + (stops ? 8s : 11s));
  }
}

BOOST_AUTO_TEST_CASE(shutdown_now_stops_it_for_good) {
  takt::watchdog waiting{scheduler, noting()};
  takt::watchdog running{scheduler, sleeping(1h)};
  waiting.restart(5s);
  running.restart(1s);
  time.advance(2s);
  running.restart(1s);
  scheduler.shutdown_now();
  for (takt::watchdog* const dog : {&waiting, &running}) {
    BOOST_TEST(!dog->stop());
    dog->restart(1min);
    BOOST_TEST(!dog->is_armed());
  }
  time.advance(2h);
  BOOST_TEST(timeline() == "1");
  BOOST_TEST(reports.empty());
}

BOOST_AUTO_TEST_SUITE_END()
