// Fixed rate and fixed delay.

#include "support/sync_support.hpp"

BOOST_AUTO_TEST_SUITE(series)

using namespace sync_support;

BOOST_FIXTURE_TEST_CASE(a_fixed_rate_does_not_drift, fixture) {
  int off_grid = 0;
  const step body = [&](run_context& run) {
    const auto due = origin + 7ms + static_cast<int>(run.run_index()) * 333'333'333ns;
    off_grid += time.now() != due || run.scheduled_time() != due ? 1 : 0;
    time.spend(run.run_index() % 300 * 1ms);
  };
  const auto task = scheduler.schedule_at_fixed_rate(7ms, 333'333'333ns, body);
  time.advance(1000s);
  BOOST_TEST(off_grid == 0);
  BOOST_TEST(task.is_periodic());
  BOOST_TEST(scheduler.stats().runs == 3000U);
  BOOST_TEST(scheduler.stats().overruns == 0U);
}

BOOST_FIXTURE_TEST_CASE(runs_that_catch_up_keep_their_scheduled_times, timeline) {
  const step body = [&](run_context& run) {
    note(in_seconds(run.scheduled_time() - origin) + '@' + in_seconds(elapsed()));
    time.spend(run.run_index() == 0 ? 2500ms : 0ms);
  };
  scheduler.schedule_at_fixed_rate(0s, 1s, body);
  time.advance(3s);
  BOOST_TEST(log == "0@0 1@2.5 2@2.5 3@3");
  BOOST_TEST(scheduler.stats().overruns == 1U);
}

BOOST_FIXTURE_TEST_CASE(skip_tells_the_next_run_how_many_were_missed, timeline) {
  const step body = [&](run_context& run) {
    note(std::to_string(run.missed()) + '@' + in_seconds(elapsed()));
    time.spend(run.run_index() == 0 ? 3500ms : 0ms);
  };
  scheduler.schedule_at_fixed_rate(0s, 1s, body, {.missed_runs = takt::missed_runs::skip});
  time.advance(5s);
  BOOST_TEST(log == "0@0 3@4 0@5");
}

BOOST_AUTO_TEST_CASE(a_run_as_long_as_the_period_misses_nothing) {
  for (const auto policy : {takt::missed_runs::skip, takt::missed_runs::shift}) {
    timeline t;
    t.scheduler.schedule_at_fixed_rate(0s, 1s, t.takes(1s), {.missed_runs = policy});
    t.time.advance(3s);
    BOOST_TEST(t.log == "0 1 2 3");
  }
}

BOOST_FIXTURE_TEST_CASE(a_fixed_delay_counts_from_the_end_of_a_late_run, timeline) {
  scheduler.submit(takes(5s));
  scheduler.schedule_with_fixed_delay(1s, 2s, takes_once(500ms));
  time.advance(10s);
  BOOST_TEST(log == "0 5 7.5 9.5");
}

BOOST_FIXTURE_TEST_CASE(a_negative_initial_delay_causes_no_burst, timeline) {
  scheduler.schedule_at_fixed_rate(-1h, 1s, takes());
  time.advance(2s);
  BOOST_TEST(log == "0 1 2");
}

BOOST_FIXTURE_TEST_CASE(finish_completes_a_series_after_the_current_run, timeline) {
  const step body = [&](run_context& run) {
    if (run.run_index() == 2)
      run.finish();
    note_time();
  };
  const auto task = scheduler.schedule_with_fixed_delay(1s, 1s, body);
  time.advance(1min);
  BOOST_TEST(log == "1 2 3");
  BOOST_REQUIRE_EQUAL(task.state(), task_state::completed);
  BOOST_CHECK_NO_THROW(task.get());
}

BOOST_FIXTURE_TEST_CASE(a_series_is_running_only_during_a_run, timeline) {
  takt::task<> task;
  const job body = [&] { note(std::string{to_string(task.state())}); };
  task = scheduler.schedule_at_fixed_rate(0s, 10s, body);
  time.advance(4s);
  BOOST_TEST(log == "running");
  BOOST_TEST(task.state() == task_state::waiting);
  BOOST_CHECK(task.delay() == 6s);
}

BOOST_AUTO_TEST_CASE(runs_and_work_on_their_strand_never_overlap_and_see_earlier_writes) {
  std::atomic<int> inside = 0;
  std::atomic<int> overlaps = 0;
  int unguarded = 0;
  waitable_counter visits;
  const job visit = [&] {
    overlaps += inside++;
    const int seen = unguarded;
    std::this_thread::sleep_for(20us);
    unguarded = seen + 1;
    --inside;
    visits.add();
  };
  const step body = [&](run_context& run) {
    visit();
    if (run.run_index() == 299)
      run.finish();
  };
  takt::scheduler scheduler{takt::threads::fixed(4)};
  scheduler.start_threads();
  const auto task = scheduler.schedule_at_fixed_rate(0s, 1us, body);
  const auto strand = task.get_executor();
  for (int posted = 0; posted < 100; ++posted) {
    BOOST_REQUIRE(visits.reaches(posted * 3));
    asio::post(strand, visit);
  }
  BOOST_REQUIRE(visits.reaches(400));
  BOOST_TEST(overlaps == 0);
  BOOST_TEST(unguarded == 400);
}

BOOST_AUTO_TEST_CASE(a_run_waits_for_its_busy_strand_but_other_series_do_not) {
  gate busy;
  waitable_counter runs;
  waitable_counter others;
  takt::scheduler scheduler{takt::threads::fixed(2)};
  auto task = scheduler.schedule_at_fixed_rate(1h, 1h, runs.adder());
  asio::post(task.get_executor(), busy.blocker());
  BOOST_REQUIRE(busy.arrived.reaches(1));
  BOOST_TEST(task.run_now());
  scheduler.schedule_at_fixed_rate(1ms, 1ms, others.adder());
  BOOST_TEST(others.reaches(3));
  BOOST_TEST(runs.count() == 0);
  busy.open();
  BOOST_TEST(runs.reaches(1));
}

BOOST_AUTO_TEST_SUITE_END()
