#include "support/async_support.hpp"

#include <optional>

BOOST_FIXTURE_TEST_SUITE(run_now_pause_and_resume, async_support::fixture)

using namespace async_support;

BOOST_AUTO_TEST_CASE(run_now_brings_a_one_shot_forward_but_not_inline) {
  const auto task = scheduler.schedule(10s, noting());
  time.advance(2s);
  BOOST_TEST(task.run_now());
  BOOST_TEST(starts.empty());
  time.advance(1min);
  BOOST_TEST(timeline() == "2");
}

BOOST_AUTO_TEST_CASE(run_now_brings_a_wall_clock_task_forward) {
  const auto task = scheduler.schedule_at(time.wall_now() + 1h, noting());
  BOOST_TEST(task.run_now());
  time.advance(2h);
  BOOST_TEST(timeline() == "0");
}

BOOST_AUTO_TEST_CASE(run_now_calls_coalesce_and_leave_the_grid) {
  const auto task = scheduler.schedule_at_fixed_rate(10s, 10s, noting());
  time.advance(13s);
  for (int i = 0; i < 3; ++i)
    BOOST_TEST(task.run_now());
  time.advance(17s);
  BOOST_TEST(timeline() == "10 13 20 30");
}

BOOST_AUTO_TEST_CASE(a_fixed_delay_follows_the_extra_run) {
  const auto task = scheduler.schedule_with_fixed_delay(10s, 10s, noting());
  time.advance(13s);
  task.run_now();
  time.advance(20s);
  BOOST_TEST(timeline() == "10 13 23 33");
}

BOOST_AUTO_TEST_CASE(run_now_during_a_run_is_remembered_once) {
  const auto task = scheduler.schedule_at_fixed_rate(0s, 10s, sleeping(2s));
  time.advance(1s);
  BOOST_TEST(task.run_now());
  BOOST_TEST(task.run_now());
  time.advance(19s);
  BOOST_TEST(timeline() == "0 2 10 20");
}

BOOST_AUTO_TEST_CASE(run_now_ignores_jitter) {
  const auto task = scheduler.schedule_at_fixed_rate(1h, 1h, noting(), {.jitter = 1min});
  task.run_now();
  poll();
  BOOST_TEST(timeline() == "0");
}

BOOST_AUTO_TEST_CASE(run_now_on_a_paused_task_waits_for_resume) {
  const auto once = scheduler.schedule(1h, noting());
  const auto series = scheduler.schedule_at_fixed_rate(10s, 10s, noting());
  for (const auto& task : {once, series}) {
    task.pause();
    BOOST_TEST(task.run_now());
    time.advance(2s);
    task.resume();
    poll();
  }
  time.advance(6s);
  BOOST_TEST(timeline() == "2 4 10");
}

BOOST_AUTO_TEST_CASE(a_pause_that_ends_in_time_keeps_the_deadline) {
  const auto task = scheduler.schedule(10s, noting());
  BOOST_TEST(!task.resume());
  BOOST_TEST(task.pause());
  BOOST_TEST(!task.pause());
  time.advance(4s);
  BOOST_TEST(task.state() == task_state::paused);
  BOOST_CHECK(task.delay() == 6s);
  BOOST_TEST(task.resume());
  BOOST_TEST(task.state() == task_state::waiting);
  time.advance(1min);
  BOOST_TEST(timeline() == "10");
}

BOOST_AUTO_TEST_CASE(an_overdue_one_shot_runs_on_resume_but_not_inline) {
  const auto task = scheduler.schedule(10s, noting());
  task.pause();
  time.advance(30s);
  task.resume();
  BOOST_TEST(starts.empty());
  poll();
  BOOST_TEST(timeline() == "30");
}

BOOST_AUTO_TEST_CASE(an_overdue_series_runs_once_on_resume_whatever_its_policy) {
  using enum takt::missed_runs;
  for (const auto policy : {catch_up, skip, shift}) {
    fixture with;
    const auto task =
        with.scheduler.schedule_at_fixed_rate(10s, 10s, with.noting(), {.missed_runs = policy});
    with.time.advance(15s);
    task.pause();
    with.time.advance(40s);
    task.resume();
    with.time.advance(15s);
    BOOST_TEST(with.timeline() == (policy == shift ? "10 55 65" : "10 55 60 70"));
  }
}

struct every_ten_seconds {
  static std::optional<std::chrono::sys_seconds> next_after(std::chrono::sys_seconds time) {
    return time - time.time_since_epoch() % 10s + 10s;
  }
};

BOOST_AUTO_TEST_CASE(a_trigger_keeps_its_instants_through_run_now_and_a_pause) {
  const auto task = scheduler.schedule(every_ten_seconds{}, noting());
  time.advance(3s);
  task.run_now();
  time.advance(12s);
  task.pause();
  time.advance(40s);
  task.resume();
  time.advance(15s);
  BOOST_TEST(timeline() == "3 10 55 60 70");
}

BOOST_AUTO_TEST_CASE(a_pause_during_a_run_holds_the_next_one) {
  const auto task = scheduler.schedule_at_fixed_rate(0s, 10s, sleeping(2s));
  time.advance(1s);
  BOOST_TEST(task.pause());
  BOOST_TEST(task.state() == task_state::running);
  time.advance(1min);
  BOOST_TEST(task.state() == task_state::paused);
  BOOST_TEST(timeline() == "0");
}

BOOST_AUTO_TEST_CASE(a_pause_can_be_undone_within_the_run) {
  const auto task = scheduler.schedule_at_fixed_rate(0s, 10s, sleeping(2s));
  time.advance(1s);
  task.pause();
  BOOST_TEST(task.resume());
  time.advance(9s);
  BOOST_TEST(timeline() == "0 10");
}

BOOST_AUTO_TEST_CASE(reschedule_moves_a_paused_task_and_leaves_it_paused) {
  const auto task = scheduler.schedule(1s, noting());
  task.pause();
  BOOST_TEST(task.reschedule(20s));
  time.advance(5s);
  BOOST_TEST(task.state() == task_state::paused);
  task.resume();
  time.advance(1min);
  BOOST_TEST(timeline() == "20");
}

BOOST_AUTO_TEST_CASE(shutdown_cancels_paused_tasks_and_refuses_new_pauses) {
  const auto paused = scheduler.schedule(1s, noting());
  const auto waiting = scheduler.schedule(2s, noting());
  paused.pause();
  scheduler.shutdown();
  BOOST_TEST(paused.state() == task_state::cancelled);
  BOOST_TEST(!waiting.pause());
  time.advance(5s);
  BOOST_TEST(timeline() == "2");
}

BOOST_AUTO_TEST_CASE(they_return_false_without_a_next_run) {
  const auto running = scheduler.submit(sleeping(1h));
  const auto completed = scheduler.submit(nothing());
  const auto ending = scheduler.schedule_at_fixed_rate(0s, 1s, sleeping(1h));
  const auto cancelled = scheduler.schedule(1h, nothing());
  poll();
  cancelled.pause();
  BOOST_TEST(cancelled.cancel());
  ending.cancel();
  for (const auto& task : {running, completed, ending, cancelled, takt::task<>{}}) {
    BOOST_TEST(!task.run_now());
    BOOST_TEST(!task.pause());
    BOOST_TEST(!task.resume());
  }
}

BOOST_AUTO_TEST_SUITE_END()
