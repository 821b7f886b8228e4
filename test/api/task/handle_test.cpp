// What a callable may be, and what a handle gives back.

#include "support/sync_support.hpp"

BOOST_AUTO_TEST_SUITE(handles)

using namespace sync_support;

BOOST_FIXTURE_TEST_CASE(get_repeats_on_every_copy_until_take, fixture) {
  auto task = scheduler.submit(query{[] { return 7; }});
  auto copy = task; // NOLINT(performance-unnecessary-copy-initialization): the copy is under test.
  time.advance(0s);
  BOOST_TEST(task.get() == 7);
  BOOST_TEST(copy.get() == 7);
  BOOST_TEST(task.take() == 7);
  BOOST_CHECK_THROW((void)copy.get(), std::logic_error);
  BOOST_CHECK_THROW((void)copy.take(), std::logic_error);
  BOOST_TEST(copy.state() == task_state::completed);
}

BOOST_FIXTURE_TEST_CASE(callables_and_results_may_be_move_only, fixture) {
  auto task =
      scheduler.submit([value = std::make_unique<int>(7)]() mutable { return std::move(value); });
  time.advance(0s);
  BOOST_TEST(*task.take() == 7);
}

BOOST_FIXTURE_TEST_CASE(a_callable_that_fits_both_ways_gets_no_context, fixture) {
  const auto task = scheduler.submit([](auto&... context) { return int{sizeof...(context)}; });
  time.advance(0s);
  BOOST_TEST(task.get() == 0);
}

BOOST_FIXTURE_TEST_CASE(a_late_one_shot_knows_when_it_was_due, timeline) {
  const step body = [&](run_context& run) {
    BOOST_CHECK(run.scheduled_time() == origin + 1s);
    BOOST_TEST(!run.scheduled_wall_time().has_value());
    BOOST_TEST(run.run_index() == 0U);
    BOOST_TEST(!run.stop_token().stop_requested());
    note_time();
  };
  scheduler.submit(takes(3s));
  scheduler.schedule(1s, body);
  time.advance(1min);
  BOOST_TEST(log == "0 3");
}

BOOST_AUTO_TEST_CASE(an_empty_handle_changes_nothing_and_cannot_be_waited_for) {
  takt::task<int> task;
  BOOST_TEST(!task.valid());
  BOOST_TEST(!task.cancel());
  BOOST_TEST(!task.reschedule(1s));
  BOOST_TEST(!task.run_now());
  BOOST_TEST(!task.pause());
  BOOST_TEST(!task.resume());
  BOOST_CHECK_THROW(task.wait(), std::logic_error);
  BOOST_CHECK_THROW((void)task.wait_for(0s), std::logic_error);
  BOOST_CHECK_THROW((void)task.get(), std::logic_error);
  BOOST_CHECK_THROW((void)task.take(), std::logic_error);
}

BOOST_AUTO_TEST_CASE(wait_for_takes_any_duration) {
  takt::scheduler scheduler{takt::threads::single()};
  auto task = scheduler.schedule(1h, nothing);
  BOOST_TEST(!task.wait_for(std::chrono::hours::min()));
  BOOST_TEST(!task.wait_for(0.001s));
  task.reschedule(5ms);
  BOOST_TEST(task.wait_for(std::chrono::hours::max()));
  BOOST_TEST(task.wait_for(0s));
}

BOOST_FIXTURE_TEST_CASE(stats_count_each_outcome, fixture) {
  scheduler.submit(nothing);
  scheduler.submit(fail);
  scheduler.submit(fail);
  for (int i = 0; i < 3; ++i)
    scheduler.schedule(1s, nothing).cancel();
  scheduler.schedule_at_fixed_rate(1s, 1s, nothing);
  time.advance(4s);
  const auto stats = scheduler.stats();
  BOOST_TEST(stats.pending == 1U);
  BOOST_TEST(stats.completed == 1U);
  BOOST_TEST(stats.failed == 2U);
  BOOST_TEST(stats.cancelled == 3U);
  BOOST_TEST(stats.rejected == 0U);
  BOOST_TEST(stats.runs == 7U);
  BOOST_TEST(stats.threads == 0U);
}

BOOST_FIXTURE_TEST_CASE(a_plain_task_has_the_schedulers_executor, fixture) {
  const auto task = scheduler.submit(nothing);
  BOOST_CHECK(task.get_executor() == scheduler.get_executor());
  time.advance(0s);
  BOOST_CHECK_NO_THROW(task.take());
}

BOOST_AUTO_TEST_SUITE_END()
