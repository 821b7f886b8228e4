// System-clock times and triggers. The virtual wall clock starts at midnight.

#include "support/sync_support.hpp"

#include <optional>

BOOST_AUTO_TEST_SUITE(wall_clock)

using namespace sync_support;
using std::chrono::sys_seconds;

struct trigger {
  [[nodiscard]] std::optional<sys_seconds> next_after(sys_seconds after) const {
    return rule(after);
  }

  std::function<std::optional<sys_seconds>(sys_seconds)> rule;
};

const trigger hourly{
    [](sys_seconds after) { return std::chrono::floor<std::chrono::hours>(after) + 1h; }};

struct wall_timeline : timeline {
  void step_clock(takt::duration offset) { time.set_wall_time(time.wall_now() + offset); }

  const takt::wall_time_point midnight = time.wall_now();

  // Logs the hour that a run stands for.
  const step note_hour = [this](run_context& run) {
    BOOST_CHECK(time.wall_now() >= run.scheduled_wall_time().value());
    note(std::to_string((run.scheduled_wall_time().value() - midnight) / 1h));
  };
};

BOOST_FIXTURE_TEST_CASE(a_wall_time_is_met_exactly, wall_timeline) {
  scheduler.schedule_at(midnight + 1h + 1500ms, takes());
  scheduler.schedule_at(midnight + 2h, note_hour);
  scheduler.schedule_at(midnight - 1h, takes());
  scheduler.schedule_at(sys_seconds::min(), takes());
  const auto distant = scheduler.schedule_at(sys_seconds::max(), takes());
  time.advance(3h);
  BOOST_TEST(log == "0 0 3601.5 2");
  BOOST_TEST(distant.state() == task_state::waiting);
}

BOOST_FIXTURE_TEST_CASE(a_step_forward_is_noticed_within_a_minute, wall_timeline) {
  const auto passed = scheduler.schedule_at(midnight + 1h, nothing);
  scheduler.schedule_at(midnight + 3h, takes());
  time.advance(10s);
  step_clock(2h);
  time.advance(1min);
  BOOST_TEST(passed.is_done());
  time.advance(4h);
  BOOST_TEST(log == "3600");
}

BOOST_FIXTURE_TEST_CASE(a_step_back_just_before_the_deadline_makes_nothing_early, wall_timeline) {
  scheduler.schedule_at(midnight + 10s, takes());
  time.advance(9s);
  step_clock(-1h);
  time.advance(2h);
  BOOST_TEST(log == "3610");
}

BOOST_FIXTURE_TEST_CASE(a_step_back_while_a_run_is_queued_makes_nothing_early, wall_timeline) {
  asio::io_context other;
  auto task = scheduler.schedule_at(midnight + 10s, takes(), {.executor = other.get_executor()});
  time.advance(10s);
  step_clock(-1h);
  other.poll();
  BOOST_TEST(log == "");
  time.advance(1h);
  other.restart();
  other.poll();
  BOOST_TEST(log == "3610");
}

BOOST_FIXTURE_TEST_CASE(steps_leave_steady_tasks_alone, wall_timeline) {
  scheduler.schedule_at(midnight + 1000h, nothing);
  scheduler.schedule_at_fixed_rate(100s, 100s, takes());
  for (const auto offset : {24h, -48h, 1h}) {
    step_clock(offset);
    time.advance(100s);
  }
  BOOST_TEST(log == "100 200 300");
}

BOOST_FIXTURE_TEST_CASE(a_trigger_runs_at_each_occurrence_after_now, wall_timeline) {
  const auto task = scheduler.schedule(hourly, takes(10min));
  BOOST_TEST(task.is_periodic());
  BOOST_CHECK(task.delay() == 1h);
  time.advance(3h);
  BOOST_TEST(log == "3600 7200 10800");
}

BOOST_FIXTURE_TEST_CASE(no_occurrence_runs_twice_after_a_step_back, wall_timeline) {
  scheduler.schedule(hourly, note_hour);
  time.advance(2h + 1min);
  step_clock(-2h);
  time.advance(3h);
  BOOST_TEST(log == "1 2 3");
}

BOOST_FIXTURE_TEST_CASE(no_occurrence_runs_twice_after_a_step_back_in_its_run, wall_timeline) {
  const step body = [&](run_context& run) {
    note_hour(run);
    if (run.run_index() == 0)
      step_clock(-30min);
  };
  scheduler.schedule(hourly, body);
  time.advance(3h);
  BOOST_TEST(log == "1 2");
}

// In a suspend the wall clock goes on and the steady clock stands still.
BOOST_AUTO_TEST_CASE(a_long_suspend_leaves_one_run_whatever_the_policy) {
  using enum takt::missed_runs;
  for (const auto policy : {catch_up, skip, shift}) {
    wall_timeline t;
    t.scheduler.schedule(hourly, t.takes(), {.missed_runs = policy});
    t.step_clock(std::chrono::days{30} + 30min);
    t.time.advance(1min);
    BOOST_TEST(t.scheduler.stats().runs == 1U);
    t.log.clear();
    t.time.advance(2h);
    BOOST_TEST(t.log == "1800 5400");
  }
}

BOOST_FIXTURE_TEST_CASE(occurrences_missed_during_a_run_become_one, wall_timeline) {
  scheduler.schedule(hourly, takes_once(3h + 30min));
  time.advance(5h);
  BOOST_TEST(log == "3600 16200 18000");
}

BOOST_FIXTURE_TEST_CASE(occurrences_missed_during_a_pause_become_one, wall_timeline) {
  auto task = scheduler.schedule(hourly, takes());
  task.pause();
  time.advance(3h + 30min);
  task.resume();
  time.advance(30min);
  BOOST_TEST(log == "12600 14400");
}

BOOST_FIXTURE_TEST_CASE(run_now_uses_up_no_occurrence, wall_timeline) {
  auto task = scheduler.schedule(hourly, takes());
  time.advance(10s);
  task.run_now();
  time.advance(2h);
  BOOST_TEST(log == "10 3600 7200");
}

BOOST_FIXTURE_TEST_CASE(a_rescheduled_wall_time_follows_the_steady_clock, wall_timeline) {
  auto task = scheduler.schedule_at(midnight + 1h, takes());
  BOOST_TEST(task.reschedule(5min));
  step_clock(2h);
  time.advance(1h);
  BOOST_TEST(log == "300");
}

BOOST_FIXTURE_TEST_CASE(run_now_frees_a_one_shot_from_its_wall_time, wall_timeline) {
  scheduler.schedule_at(midnight + 1h, takes()).run_now();
  time.advance(2h);
  BOOST_TEST(log == "0");
}

BOOST_FIXTURE_TEST_CASE(a_paused_task_follows_a_step_too, wall_timeline) {
  auto task = scheduler.schedule_at(midnight + 2h, takes());
  task.pause();
  step_clock(1h);
  time.advance(10min);
  task.resume();
  time.advance(2h);
  BOOST_TEST(log == "3600");
}

// Hourly, until it is asked about two o'clock.
trigger at_two(const trigger& then, takt::wall_time_point midnight) {
  return {[=](sys_seconds after) { return (after < midnight + 2h ? hourly : then).rule(after); }};
}

const trigger exhausted{[](sys_seconds) { return std::nullopt; }};

BOOST_FIXTURE_TEST_CASE(a_trigger_that_returns_nothing_completes_the_task, wall_timeline) {
  const auto task = scheduler.schedule(at_two(exhausted, midnight), note_hour);
  const auto never_ran = scheduler.schedule(exhausted, note_hour);
  time.advance(2h);
  BOOST_TEST(log == "1 2");
  BOOST_TEST(task.state() == task_state::completed);
  BOOST_TEST(never_ran.state() == task_state::completed);
}

BOOST_AUTO_TEST_CASE(a_trigger_that_throws_or_does_not_advance_fails_the_task) {
  const trigger throwing{[](sys_seconds) -> sys_seconds { throw std::runtime_error("boom"); }};
  const trigger standing{[](sys_seconds after) { return after; }};
  const trigger backward{[](sys_seconds after) { return after - 1s; }};
  for (const trigger& broken : {throwing, standing, backward}) {
    wall_timeline t;
    const auto task = t.scheduler.schedule(at_two(broken, t.midnight), t.note_hour,
                                           {.on_failure = takt::on_failure::keep_going});
    t.time.advance(5h);
    BOOST_TEST(t.log == "1 2");
    BOOST_TEST(task.state() == task_state::failed);
    BOOST_TEST(t.reports.size() == 1U);
  }
}

BOOST_FIXTURE_TEST_CASE(a_trigger_may_call_back_in, wall_timeline) {
  const trigger curious{[&](sys_seconds after) {
    return scheduler.stats().runs < 2 ? hourly.rule(after) : std::nullopt;
  }};
  scheduler.schedule(curious, note_hour);
  time.advance(5h);
  BOOST_TEST(log == "1 2");
}

BOOST_FIXTURE_TEST_CASE(shutdown_ends_a_trigger_but_lets_a_wall_time_come, wall_timeline) {
  const auto task = scheduler.schedule(hourly, note_hour);
  scheduler.schedule_at(midnight + 5h, note_hour);
  scheduler.shutdown();
  BOOST_TEST(task.state() == task_state::cancelled);
  step_clock(5h);
  time.advance(1min);
  BOOST_TEST(log == "5");
  BOOST_TEST(scheduler.is_terminated());
}

BOOST_AUTO_TEST_CASE(the_real_wall_clock_is_not_anticipated) {
  using std::chrono::system_clock;
  takt::scheduler scheduler{takt::threads::single()};
  const auto when = system_clock::now() + 5ms;
  const query on_time = [when] { return system_clock::now() >= when ? 1 : 0; };
  BOOST_TEST(scheduler.schedule_at(when, on_time).get() == 1);
}

struct broken_trigger {
  static std::optional<std::chrono::sys_seconds> next_after(std::chrono::sys_seconds) {
    throw std::runtime_error("no calendar");
  }
};

BOOST_FIXTURE_TEST_CASE(a_trigger_that_throws_at_once_fails_the_task_and_not_the_call, fixture) {
  const auto task = scheduler.schedule(broken_trigger{}, nothing);
  BOOST_TEST(task.state() == task_state::failed);
  BOOST_REQUIRE(reports.size() == 1U);
  BOOST_TEST(reports[0].what() == "no calendar");
  BOOST_CHECK_THROW(task.take(), std::runtime_error);
}

struct only_at {
  [[nodiscard]] std::optional<std::chrono::sys_seconds>
  next_after(std::chrono::sys_seconds time) const {
    return time < instant ? std::optional{instant} : std::nullopt;
  }

  std::chrono::sys_seconds instant;
};

BOOST_FIXTURE_TEST_CASE(run_now_during_the_last_occurrence_does_not_repeat_it, timeline) {
  takt::task<> series;
  const step body = [&](run_context& run) {
    note(run.scheduled_wall_time() ? "regular" : "extra");
    if (run.run_index() == 0)
      series.run_now();
  };
  const auto instant = std::chrono::floor<std::chrono::seconds>(time.wall_now()) + 5s;
  series = scheduler.schedule(only_at{instant}, body);
  time.advance(10s);
  BOOST_TEST(log == "regular extra");
  BOOST_CHECK(series.state() == task_state::completed);
}

BOOST_AUTO_TEST_SUITE_END()
