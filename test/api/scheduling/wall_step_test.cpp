// Steps of the wall clock that come late, go back, or meet a suspended run or a shutdown.

#include "support/async_support.hpp"

BOOST_AUTO_TEST_SUITE(wall_steps)

using namespace async_support;

BOOST_FIXTURE_TEST_CASE(the_checks_go_on_for_as_long_as_a_task_waits, fixture) {
  scheduler.schedule_at(time.wall_now() + 1h, noting());
  time.advance(630s);
  time.set_wall_time(time.wall_now() + 1h);
  time.advance(60s);
  BOOST_TEST(timeline() == "660");
}

BOOST_FIXTURE_TEST_CASE(a_step_forward_during_an_extra_run_is_not_lost, fixture) {
  const auto series = scheduler.schedule(every{1h}, sleeping(100s));
  series.run_now();
  poll();
  time.set_wall_time(time.wall_now() + 1h);
  time.advance(150s);
  BOOST_TEST(timeline() == "0 100");
}

BOOST_AUTO_TEST_CASE(after_shutdown_a_step_back_cancels_a_task_that_may_not_wait) {
  fixture world{{.run_delayed_after_shutdown = false}};
  const body step_back = [&](run_context&) {
    world.scheduler.shutdown();
    world.time.set_wall_time(world.time.wall_now() - 1h);
  };
  world.scheduler.schedule(1s, step_back);
  const auto task = world.scheduler.schedule_at(world.time.wall_now() + 1s, nothing());
  world.time.advance(1s);
  BOOST_CHECK(task.state() == task_state::cancelled);
  BOOST_TEST(world.scheduler.is_terminated());
}

struct hourly_job : fixture {
  void step(takt::duration by) { time.set_wall_time(time.wall_now() + by); }

  takt::task<> start(takt::duration length = {}) {
    const coroutine note = [this, length](run_context& context) -> asio::awaitable<void> {
      if (const auto occurrence = context.scheduled_wall_time()) {
        BOOST_CHECK(time.wall_now() >= *occurrence);
        hours += std::to_string((*occurrence - midnight) / 1h) + ' ';
      }
      co_await scheduler.async_sleep(length, asio::use_awaitable);
    };
    return scheduler.schedule(every{1h}, note);
  }

  const takt::wall_time_point midnight = time.wall_now();
  std::string hours;
};

BOOST_FIXTURE_TEST_CASE(a_trigger_goes_on_from_a_corrected_clock, hourly_job) {
  start();
  step(1000h);
  time.advance(2min);
  step(-1000h);
  time.advance(3h);
  BOOST_TEST(hours == "1 1 2 3 ");
  BOOST_TEST(scheduler.stats().runs == 4U);
}

BOOST_AUTO_TEST_CASE(three_hours_is_the_longest_step_back_that_repeats_nothing) {
  for (const auto step : {180min, 181min}) {
    hourly_job job;
    job.start();
    job.time.advance(4h + 30min);
    job.step(-step);
    job.time.advance(4h);
    BOOST_TEST(job.hours == (step == 3h ? "1 2 3 4 5 " : "1 2 3 4 2 3 4 5 "));
  }
}

BOOST_FIXTURE_TEST_CASE(a_small_step_back_uncovers_occurrences_that_have_not_run, hourly_job) {
  step(2h + 10min);
  start();
  time.advance(5min);
  step(-2h);
  time.advance(3h);
  BOOST_TEST(hours == "1 2 3 ");
}

BOOST_FIXTURE_TEST_CASE(an_occurrence_between_a_correction_and_its_discovery_runs, hourly_job) {
  step(1000h);
  start();
  time.advance(10s);
  time.set_wall_time(midnight + 1h - 5s);
  time.advance(1min);
  BOOST_TEST(hours == "1 ");
}

BOOST_FIXTURE_TEST_CASE(a_correction_reaches_a_task_that_is_running, hourly_job) {
  start(10min);
  step(1000h);
  time.advance(2min);
  step(-1000h);
  time.advance(2h);
  BOOST_TEST(hours == "1 1 2 ");
}

BOOST_FIXTURE_TEST_CASE(a_correction_reaches_a_task_that_is_paused, hourly_job) {
  step(1000h);
  const auto task = start();
  task.pause();
  step(-1000h);
  time.advance(30min);
  task.resume();
  task.run_now();
  time.advance(2h);
  BOOST_TEST(hours == "1 2 ");
  BOOST_TEST(scheduler.stats().runs == 3U);
}

BOOST_FIXTURE_TEST_CASE(a_correction_reaches_a_task_that_was_rescheduled, hourly_job) {
  step(1000h);
  start().reschedule(30min);
  step(-1000h);
  time.advance(2h);
  BOOST_TEST(hours == "1 2 ");
}

BOOST_FIXTURE_TEST_CASE(a_wrong_clock_that_only_a_run_has_seen_is_corrected_too, hourly_job) {
  time.advance(30s); // So that no check falls between the two steps.
  start(10s);
  time.advance(1h - 35s);
  step(1000h);
  time.advance(10s);
  step(-1000h);
  time.advance(2h);
  BOOST_TEST(hours.ends_with("2 3 "), hours);
}

BOOST_AUTO_TEST_SUITE_END()
