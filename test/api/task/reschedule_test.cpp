// Moving a task: reschedule, run_now, pause and resume.

#include "support/sync_support.hpp"

#include <limits>

BOOST_FIXTURE_TEST_SUITE(rescheduling, sync_support::timeline)

using namespace sync_support;

BOOST_AUTO_TEST_CASE(the_new_deadline_counts_from_now_in_either_direction) {
  auto later = scheduler.schedule(5s, takes());
  auto sooner = scheduler.schedule(1h, takes());
  auto overdue = scheduler.schedule(1h, takes());
  time.advance(4s);
  BOOST_TEST(later.reschedule(5s));
  BOOST_TEST(sooner.reschedule(2s));
  BOOST_TEST(overdue.reschedule(-1s));
  BOOST_CHECK(later.delay() == 5s);
  time.advance(2h);
  BOOST_TEST(log == "4 6 9");
}

BOOST_AUTO_TEST_CASE(a_fixed_rate_grid_moves_along) {
  auto task = scheduler.schedule_at_fixed_rate(0s, 10s, takes());
  time.advance(12s);
  BOOST_TEST(task.reschedule(1s));
  time.advance(25s);
  BOOST_TEST(log == "0 10 13 23 33");
}

BOOST_AUTO_TEST_CASE(a_series_can_be_rescheduled_during_its_run) {
  takt::task<> task;
  const step body = [&](run_context& run) {
    if (run.run_index() == 0)
      BOOST_TEST(task.reschedule(7s));
    takes(1s)();
  };
  task = scheduler.schedule_at_fixed_rate(0s, 2s, body);
  time.advance(10s);
  BOOST_TEST(log == "0 7 9");
}

BOOST_AUTO_TEST_CASE(a_running_one_shot_or_a_done_task_cannot_be_moved) {
  takt::task<> task;
  const job try_to_move = [&] {
    BOOST_TEST(!task.reschedule(1s));
    BOOST_TEST(!task.run_now());
    BOOST_TEST(!task.pause());
    note_time();
  };
  task = scheduler.submit(try_to_move);
  time.advance(1min);
  try_to_move();
  time.advance(1min);
  BOOST_TEST(log == "0 60");
}

BOOST_AUTO_TEST_CASE(a_nan_leaves_the_deadline_alone) {
  auto task = scheduler.schedule(1s, takes());
  BOOST_CHECK_THROW(task.reschedule(1s * std::numeric_limits<double>::quiet_NaN()),
                    std::invalid_argument);
  time.advance(1s);
  BOOST_TEST(log == "1");
}

BOOST_AUTO_TEST_CASE(the_old_deadline_cannot_fire_even_if_its_run_was_queued) {
  asio::io_context other;
  auto task = scheduler.schedule(1s, takes(), {.executor = other.get_executor()});
  time.advance(1s);
  BOOST_TEST(task.reschedule(5s));
  other.poll();
  time.advance(5s);
  other.restart();
  other.poll();
  BOOST_TEST(log == "6");
}

BOOST_AUTO_TEST_CASE(real_time_honours_a_move_in_either_direction) {
  asio::io_context real;
  takt::scheduler on_real_time{real.get_executor()};
  auto later = on_real_time.schedule(5ms, says("later"));
  auto sooner = on_real_time.schedule(1h, says("sooner"));
  const auto start = std::chrono::steady_clock::now();
  BOOST_TEST(sooner.reschedule(10ms));
  BOOST_TEST(later.reschedule(20ms));
  real.run_for(patience);
  BOOST_TEST(log == "sooner later");
  BOOST_CHECK(std::chrono::steady_clock::now() - start >= 20ms);
}

BOOST_AUTO_TEST_CASE(run_now_brings_a_one_shot_forward) {
  auto task = scheduler.schedule(1min, takes());
  time.advance(1s);
  BOOST_TEST(task.run_now());
  BOOST_TEST(log == "");
  time.advance(1h);
  BOOST_TEST(log == "1");
}

BOOST_AUTO_TEST_CASE(run_now_calls_coalesce_into_one_extra_run_off_the_grid) {
  auto task = scheduler.schedule_at_fixed_rate(10s, 10s, takes());
  time.advance(13s);
  BOOST_TEST(task.run_now());
  BOOST_TEST(task.run_now());
  time.advance(17s);
  BOOST_TEST(log == "10 13 20 30");
}

BOOST_AUTO_TEST_CASE(run_now_during_a_run_is_remembered) {
  takt::task<> task;
  const step body = [&](run_context& run) {
    if (run.run_index() == 0)
      BOOST_TEST((task.run_now() && task.run_now()));
    takes(1s)();
  };
  task = scheduler.schedule_at_fixed_rate(0s, 10s, body);
  time.advance(20s);
  BOOST_TEST(log == "0 1 10 20");
}

BOOST_AUTO_TEST_CASE(a_paused_task_keeps_its_deadline_and_does_not_start) {
  auto early = scheduler.schedule(2s, takes());
  auto late = scheduler.schedule(9s, takes());
  BOOST_TEST(!early.resume());
  BOOST_TEST(early.pause());
  BOOST_TEST(late.pause());
  time.advance(5s);
  BOOST_TEST(early.state() == task_state::paused);
  BOOST_CHECK(late.delay() == 4s);
  BOOST_TEST(early.resume());
  BOOST_TEST(late.resume());
  time.advance(1min);
  BOOST_TEST(log == "5 9");
}

BOOST_AUTO_TEST_CASE(an_overdue_series_resumes_with_one_run_and_no_burst) {
  auto task = scheduler.schedule_at_fixed_rate(0s, 10s, takes());
  time.advance(1s);
  task.pause();
  time.advance(54s);
  task.resume();
  time.advance(15s);
  BOOST_TEST(log == "0 55 60 70");
}

BOOST_AUTO_TEST_CASE(one_run_serves_both_an_overdue_resume_and_a_remembered_run_now) {
  auto task = scheduler.schedule_at_fixed_rate(10s, 10s, takes());
  task.pause();
  task.run_now();
  time.advance(25s);
  task.resume();
  time.advance(5s);
  BOOST_TEST(log == "25 30");
}

BOOST_AUTO_TEST_CASE(a_series_paused_during_its_run_finishes_that_run) {
  takt::task<> task;
  const job body = [&] {
    BOOST_TEST(task.pause());
    note_time();
  };
  task = scheduler.schedule_with_fixed_delay(1s, 1s, body);
  time.advance(1min);
  BOOST_TEST(log == "1");
  BOOST_TEST(task.state() == task_state::paused);
}

BOOST_AUTO_TEST_CASE(a_paused_task_remembers_moves_and_stays_paused) {
  auto moved = scheduler.schedule(1s, takes());
  auto hurried = scheduler.schedule(1h, takes());
  moved.pause();
  hurried.pause();
  BOOST_TEST(moved.reschedule(8s));
  BOOST_TEST(hurried.run_now());
  time.advance(5s);
  BOOST_TEST(moved.state() == task_state::paused);
  moved.resume();
  hurried.resume();
  time.advance(2h);
  BOOST_TEST(log == "5 8");
}

BOOST_FIXTURE_TEST_CASE(no_kind_of_done_task_can_be_moved_or_resumed, fixture) {
  for (const auto& task : {scheduler.schedule_at_fixed_rate(1s, 1s, nothing),
                           scheduler.schedule_at(time.wall_now() + 1s, nothing)}) {
    task.cancel();
    BOOST_TEST(!task.reschedule(1s));
    BOOST_TEST(!task.run_now());
    BOOST_TEST(!task.resume());
  }
}

BOOST_AUTO_TEST_SUITE_END()
