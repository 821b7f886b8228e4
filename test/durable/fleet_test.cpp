// Who runs what, across replicas, restarts and deploys.

#include "fleet_support.hpp"

BOOST_FIXTURE_TEST_SUITE(fleets, takt_test::durable::fleet)

using namespace takt_test::durable;

BOOST_AUTO_TEST_CASE(each_occurrence_runs_once_and_on_time) {
  for (int i = 0; i < 3; ++i) {
    add(1min);
    time.advance(1700ms);
  }
  time.advance(3min - elapsed());
  BOOST_TEST(occurrences() == "60 120 180");
  for (std::size_t i = 0; i < runs.size(); ++i) {
    BOOST_TEST((runs[i].time == runs[i].occurrence));
    BOOST_TEST(runs[i].attempt == 1U);
    BOOST_TEST(runs[i].token == i + 1);
  }
  BOOST_TEST(reports.empty());
}

BOOST_AUTO_TEST_CASE(a_replica_that_wakes_after_a_short_run_does_not_repeat_it) {
  add(1min);
  process& late = add(1min);
  time.advance(59s);
  late.line.is_cut = true;
  time.advance(3s);
  late.line.is_cut = false;
  time.advance(50s);
  BOOST_TEST(occurrences() == "60");
}

BOOST_AUTO_TEST_CASE(a_run_outlasts_many_leases_and_what_it_misses_makes_one_run) {
  add_slow(1min, 250s);
  add_slow(1min, 250s);
  time.advance(10min);
  BOOST_TEST(occurrences() == "60 120 360");
  BOOST_TEST((runs.at(1).time == 310s));
  BOOST_TEST(reports.empty());
}

BOOST_AUTO_TEST_CASE(only_the_stores_clock_counts) {
  process& only = add(1h);
  only.line.store_is_ahead_by = -10min; // So the first occurrence is `start`.
  time.advance(10min - 1ms);
  BOOST_TEST(runs.empty());
  time.advance(1ms);
  BOOST_TEST(occurrences() == "0");
}

BOOST_AUTO_TEST_CASE(setting_the_clock_back_repeats_nothing) {
  add(1min);
  time.advance(150s);
  time.set_wall_time(start);
  time.advance(3min);
  BOOST_TEST(occurrences() == "60 120 180");
}

BOOST_AUTO_TEST_CASE(a_first_occurrence_that_falls_in_downtime_still_runs) {
  add(24h).jobs.reset(); // Before the context has run at all.
  time.advance(24h + 3s);
  add(24h);
  time.advance(0s);
  BOOST_TEST(occurrences() == "86400");
}

struct counting_trigger {
  [[nodiscard]] std::optional<std::chrono::sys_seconds>
  next_after(std::chrono::sys_seconds after) const {
    return step(after);
  }
  static const char* id() { return "mine"; }

  std::function<std::optional<std::chrono::sys_seconds>(std::chrono::sys_seconds)> step;
};

BOOST_AUTO_TEST_CASE(years_of_downtime_make_one_run_found_in_one_step) {
  int steps = 0;
  const counting_trigger each_second{[&](auto after) { return ++steps, after + 1s; }};
  process& first = add();
  first.jobs->schedule("job", each_second, takt::at_most_once, noting());
  first.jobs.reset();
  time.advance(std::chrono::days{3000});
  add().jobs->schedule("job", each_second, takt::at_most_once, noting());
  time.advance(1s);
  BOOST_TEST(occurrences() == "1 259200001");
  BOOST_TEST(steps == 3);
}

BOOST_AUTO_TEST_CASE(a_trigger_may_end) {
  const counting_trigger once{
      [](auto after) { return after < start + 5s ? std::optional{start + 5s} : std::nullopt; }};
  add().jobs->schedule("job", once, takt::at_most_once, noting());
  time.advance(1min);
  add().jobs->schedule("job", once, takt::at_most_once, noting());
  time.advance(1min);
  BOOST_TEST(occurrences() == "5");
  BOOST_TEST(!status().next_run);
}

BOOST_AUTO_TEST_CASE(a_bad_trigger_is_reported_once_and_loses_nothing) {
  bool is_broken = false;
  const counting_trigger flaky{[&](auto after) { return is_broken ? after : after + 10s; }};
  add().jobs->schedule("job", flaky, takt::at_most_once, noting());
  time.advance(1s);
  is_broken = true;
  time.advance(1min);
  BOOST_TEST(runs.empty());
  BOOST_TEST(reported(durable_errc::trigger_failed) == 1);
  is_broken = false;
  time.advance(6s);
  BOOST_TEST(occurrences() == "10");
}

BOOST_AUTO_TEST_CASE(at_least_once_runs_again_within_a_lease_and_a_third) {
  process& first = add_slow(1h, 10min);
  time.advance(1h + 1s);
  add(1h);
  time.advance(14s); // It dies just after a renewal.
  crash(first);
  time.advance(lease - 1ms);
  BOOST_TEST(runs.size() == 1U);
  time.advance(lease / 3);
  BOOST_TEST(occurrences() == "3600 3600");
  BOOST_TEST(runs.at(1).attempt == 2U);
  BOOST_TEST(runs.at(1).token > runs.at(0).token);
  BOOST_TEST(reported(durable_errc::interrupted) == 1);
  BOOST_TEST(reports.at(0).task.name == "job");
}

BOOST_AUTO_TEST_CASE(at_most_once_is_recorded_as_interrupted_and_goes_on) {
  process& first = add_slow(1h, 10min, takt::at_most_once);
  time.advance(61min);
  crash(first);
  add(1h, takt::at_least_once); // The holder's choice counts too.
  time.advance(lease + lease / 3);
  BOOST_TEST((status().last_outcome == job_outcome::interrupted));
  BOOST_TEST(!status().running);
  BOOST_TEST(reported(durable_errc::interrupted) == 1);
  time.advance(1h);
  BOOST_TEST(occurrences() == "3600 7200");
}

BOOST_AUTO_TEST_CASE(a_run_that_kills_its_process_is_given_up) {
  time.advance(59min);
  for (int i = 0; i < 5; ++i) {
    process& next = add_slow(1h, 10min, takt::at_least_once, {.max_recoveries = 2});
    time.advance(2min);
    crash(next);
  }
  BOOST_TEST(occurrences() == "3600 3600 3600");
  BOOST_TEST(status().interrupted == 3U);
  BOOST_TEST((status().next_run == start + 2h));
}

BOOST_AUTO_TEST_CASE(declaring_a_job_again_writes_nothing_and_disturbs_no_run) {
  add_slow(1min, 20s);
  time.advance(61s);
  const takt::job_record before = record();
  process& second = add(1min);
  time.advance(1s);
  second.jobs.reset();
  BOOST_TEST(second.line.writes == 0);
  BOOST_TEST((record() == before));
  time.advance(20s);
  BOOST_TEST(status().succeeded == 1U);
}

BOOST_AUTO_TEST_CASE(a_process_without_the_job_leaves_it_alone) {
  process& first = add_slow(1min, 10min);
  time.advance(61s);
  crash(first);
  const takt::job_record before = record();
  process& other = add();
  other.jobs->schedule("other", takt::every{24h}, takt::at_most_once, noting());
  add("another app").jobs->schedule("job", takt::every{24h}, takt::at_most_once, noting());
  time.advance(10min);
  BOOST_TEST(
      (store.load({"app", {}, {}}, std::vector<std::string>{"job"}).records.at(0) == before));
  BOOST_TEST(reports.empty());
}

BOOST_AUTO_TEST_CASE(a_changed_schedule_does_not_fire_for_the_past) {
  process& old = add(24h);
  time.advance(90min);
  old.jobs.reset();
  add(1h);
  time.advance(lease + lease / 3);
  BOOST_TEST(status().schedule == "every 3600s");
  time.advance(30min);
  BOOST_TEST(occurrences() == "7200");
  BOOST_TEST(reports.empty());
}

BOOST_AUTO_TEST_CASE(a_changed_schedule_keeps_an_overdue_occurrence) {
  add(1h).jobs.reset();
  time.advance(90min);
  add(24h);
  time.advance(23h);
  BOOST_TEST(occurrences() == "3600 86400");
}

BOOST_AUTO_TEST_CASE(a_changed_schedule_repeats_nothing_after_the_clock_is_set_back) {
  process& old = add(1min);
  time.advance(130s);
  old.jobs.reset();
  time.set_wall_time(start);
  add(2min);
  time.advance(4min);
  BOOST_TEST(occurrences() == "60 120 240");
}

BOOST_AUTO_TEST_CASE(a_canary_changes_nothing_and_a_rollback_needs_no_help) {
  process& old = add(2min);
  time.advance(1s);
  process& canary = add(50s);
  time.advance(5min);
  BOOST_TEST(occurrences() == "120 240");
  BOOST_TEST(reported(durable_errc::schedule_conflict) == 1);

  old.jobs.reset();
  time.advance(110s);
  BOOST_TEST(occurrences() == "120 240 350 400");
  canary.jobs.reset();
  add(2min);
  time.advance(70s);
  BOOST_TEST(occurrences() == "120 240 350 400 480");
}

BOOST_AUTO_TEST_CASE(one_of_two_new_schedules_wins) {
  add(24h).jobs.reset();
  add(2min);
  add(3min);
  time.advance(6min);
  BOOST_TEST((occurrences() == "120 240 360" || occurrences() == "180 360"), occurrences());
  BOOST_TEST(reported(durable_errc::schedule_conflict) >= 1);
}

BOOST_AUTO_TEST_CASE(an_idle_replica_makes_one_call_per_poll) {
  process& only = add();
  for (int i = 0; i < 300; ++i)
    only.jobs->schedule(std::to_string(i), takt::every{24h}, takt::at_most_once, noting());
  time.advance(0s);
  only.line.loads = only.line.writes = 0;
  time.advance(2 * lease);
  BOOST_TEST(only.line.loads == 12);
  BOOST_TEST(only.line.writes == 0);
}

BOOST_AUTO_TEST_CASE(jobs_that_are_due_together_are_claimed_in_batches) {
  for (int replica = 0; replica < 2; ++replica) {
    process& added = add();
    for (int i = 0; i < 300; ++i)
      added.jobs->schedule(std::to_string(i), takt::every{7s}, takt::at_most_once, noting());
  }
  time.advance(start + 7s - time.wall_now());
  BOOST_TEST(runs.size() == 300U);
  BOOST_TEST(processes[0].line.writes + processes[1].line.writes < 30);
}

BOOST_AUTO_TEST_CASE(a_new_schedule_is_not_retroactive_with_max_lateness_or_jitter) {
  for (const takt::job_options& options :
       {takt::job_options{.max_lateness = 1h}, takt::job_options{.jitter = 50min}}) {
    fleet site;
    process& old = site.add(24h, takt::at_most_once);
    site.time.advance(1s);
    old.jobs.reset();
    site.time.advance(34h + 1min);
    site.add(1h, takt::at_most_once, options);
    site.time.advance(55min);
    BOOST_TEST(site.occurrences() == (options.jitter ? "86400" : ""));
  }
}

BOOST_AUTO_TEST_CASE(max_lateness_spares_an_occurrence_that_its_jitter_has_held_back) {
  const takt::job_options options{.jitter = 30min, .max_lateness = 1min};
  fleet steady;
  steady.add(1h, takt::at_most_once, options);
  steady.time.advance(2h + 50min);
  BOOST_REQUIRE(steady.occurrences() == "3600 7200");
  BOOST_REQUIRE((steady.runs[1].time > 2h + 90s));

  process& before_downtime = add(1h, takt::at_most_once, options);
  time.advance(1s);
  before_downtime.jobs.reset();
  time.advance(2h + 89s);
  add(1h, takt::at_most_once, options);
  time.advance(48min);
  BOOST_TEST(occurrences() == "7200");
}

BOOST_AUTO_TEST_SUITE_END()
