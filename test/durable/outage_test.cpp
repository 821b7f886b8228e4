// A store that is away, loses replies, or holds what it should not.

#include "fleet_support.hpp"

BOOST_FIXTURE_TEST_SUITE(outages, takt_test::durable::fleet)

using namespace takt_test::durable;

BOOST_AUTO_TEST_CASE(nothing_starts_without_the_store_and_work_resumes) {
  add(1min);
  time.advance(90s);
  store.set_reachable(false);
  time.advance(1h);
  BOOST_TEST(occurrences() == "60");
  BOOST_TEST(reported(durable_errc::store_unreachable) == 6); // After 0, 1, 3, 7, 15 and 31 min.
  BOOST_TEST(reports.at(0).task.name == "durable jobs: app");
  store.set_reachable(true);
  time.advance(30s);
  BOOST_TEST(occurrences() == "60 120 3720");
}

BOOST_AUTO_TEST_CASE(a_store_that_is_down_at_start_up_loses_no_occurrence) {
  store.set_reachable(false);
  add(1min);
  time.advance(90s);
  store.set_reachable(true);
  time.advance(1s);
  BOOST_TEST(occurrences() == "60");
}

BOOST_AUTO_TEST_CASE(a_holder_that_cannot_renew_is_stopped_before_its_successor_starts) {
  process& first = add_slow(1h, 10min);
  time.advance(1h);
  add(1h);
  first.line.is_cut = true;
  time.advance(lease * 3 / 4.0);
  BOOST_TEST(reported(durable_errc::lease_lost) == 1);
  BOOST_TEST(scheduler.stats().cancelled == 1U);
  BOOST_TEST(runs.size() == 1U);
  time.advance(lease);
  BOOST_TEST(occurrences() == "3600 3600");

  first.line.is_cut = false; // It must not write over its successor's outcome.
  time.advance(lease);
  BOOST_TEST((status().last_outcome == job_outcome::succeeded));
  BOOST_TEST(status().interrupted == 1U);
}

BOOST_AUTO_TEST_CASE(a_run_does_not_begin_once_its_lease_is_over) {
  asio::io_context stalled;
  process& first = add(1h, takt::at_least_once, {.executor = stalled.get_executor()});
  time.advance(1h);
  first.line.is_cut = true;
  add(1h);
  time.advance(2 * lease);
  stalled.poll();
  BOOST_TEST(occurrences() == "3600");
}

BOOST_AUTO_TEST_CASE(a_replica_never_repeats_a_token_after_a_restore_from_backup) {
  add(1min);
  time.advance(0s);
  const takt::job_record backup = record();
  time.advance(90s);
  edit([&](takt::job_record& stored) { stored = backup; });
  time.advance(lease / 6);
  BOOST_TEST(occurrences() == "60 60");
  BOOST_TEST(runs.at(1).token > runs.at(0).token);
}

BOOST_AUTO_TEST_CASE(a_failed_renewal_is_tried_again) {
  process& only = add_slow(1h, 1min);
  time.advance(1h);
  only.line.is_cut = true;
  time.advance(lease / 2);
  only.line.is_cut = false;
  time.advance(1min);
  BOOST_TEST(status().succeeded == 1U);
  BOOST_TEST(reported(durable_errc::lease_lost) == 0);
}

BOOST_AUTO_TEST_CASE(a_run_that_ends_during_an_outage_is_not_repeated) {
  process& first = add_slow(1h, 10s);
  time.advance(1h + 1s);
  add(1h);
  time.advance(1s);
  store.set_reachable(false);
  first.line.is_cut = true;
  time.advance(10min);
  store.set_reachable(true); // The other replica is back first.
  time.advance(5s);
  first.line.is_cut = false;
  time.advance(2 * lease);
  BOOST_TEST(occurrences() == "3600");
  BOOST_TEST(status().succeeded == 1U);
}

BOOST_AUTO_TEST_CASE(a_claim_whose_reply_is_lost_still_runs_once) {
  process& only = add(1min, takt::at_most_once);
  time.advance(59s);
  only.line.replies_to_lose = 3;
  time.advance(50s);
  BOOST_TEST(occurrences() == "60");
  BOOST_TEST(runs.at(0).attempt == 1U);
  BOOST_TEST(status().interrupted == 0U);
}

BOOST_AUTO_TEST_CASE(an_outcome_whose_reply_is_lost_counts_once) {
  process& only = add_slow(1min, 1s);
  time.advance(60s);
  only.line.replies_to_lose = 1;
  time.advance(50s);
  BOOST_TEST(status().succeeded == 1U);
  BOOST_TEST(reported(durable_errc::lease_lost) == 0);
}

BOOST_AUTO_TEST_CASE(a_takeover_whose_reply_is_lost_is_still_reported) {
  process& first = add_slow(1h, 10min, takt::at_most_once);
  time.advance(1h);
  crash(first);
  add(1h, takt::at_most_once).line.replies_to_lose = 1;
  time.advance(2 * lease);
  BOOST_TEST(reported(durable_errc::interrupted) == 1);
}

BOOST_AUTO_TEST_CASE(a_claim_that_is_taken_away_stops_its_run) {
  add_slow(1h, 10min, takt::at_most_once);
  time.advance(1h);
  edit([](takt::job_record& stored) { stored.holder = "someone else"; });
  time.advance(lease / 6);
  BOOST_TEST(reported(durable_errc::lease_lost) == 1);
  BOOST_TEST(scheduler.stats().cancelled == 1U);
}

BOOST_AUTO_TEST_CASE(a_record_that_cannot_be_understood_is_reported_and_left_alone) {
  const std::vector<std::pair<std::function<void(takt::job_record&)>, durable_errc>> cases{
      {[](auto& stored) { stored.format = 2; }, durable_errc::newer_format},
      {[](auto& stored) { stored.format = 1, stored.attempt = -1; }, durable_errc::store_corrupt}};
  process& only = add(1min);
  time.advance(0s);
  for (const auto& [change, reason] : cases) {
    edit(change);
    const takt::job_record before = record();
    time.advance(5min);
    only.jobs->async_pause("job", done());
    BOOST_TEST(outcome() == reason);
    BOOST_TEST(reported(reason) == 1);
    BOOST_TEST(status().last_error.find("left alone") != std::string::npos);
    BOOST_TEST((record() == before));
  }
  BOOST_TEST(runs.empty());
}

BOOST_AUTO_TEST_CASE(a_locked_row_is_reported_and_tried_again_with_backoff) {
  process& only = add(1min);
  time.advance(1s);
  only.line.is_locked = true;
  only.line.before_call = [&] { only.line.is_locked = only.line.writes < 10'000; };
  time.advance(10min);
  BOOST_TEST(only.line.writes < 1000);
  BOOST_TEST(reported(durable_errc::store_timed_out) >= 1);
  only.line.before_call = nullptr;
  only.line.is_locked = false;
  time.advance(10s);
  BOOST_TEST(occurrences() == "60");
}

BOOST_AUTO_TEST_CASE(a_locked_row_does_not_outlast_the_grace) {
  process& only = add_slow(1min, 1s);
  time.advance(1min);
  only.line.is_locked = true;
  only.jobs->async_shutdown(5s, done());
  time.advance(1min);
  BOOST_TEST((result && *result));
}

BOOST_AUTO_TEST_CASE(an_abandoned_claim_whose_body_ran_is_never_given_back) {
  auto owner = std::make_shared<int>();
  process& first = add_slow(1h, 1s, takt::at_most_once, {.owner = owner});
  time.advance(1h);
  first.line.is_cut = true;
  first.jobs->async_shutdown(3s, done());
  time.advance(5s);
  owner.reset();
  first.line.is_cut = false;
  first.jobs->async_pause("job", done());
  time.advance(1s);
  first.jobs->async_resume("job", done());
  time.advance(1s);
  add(1h, takt::at_most_once);
  time.advance(2min);
  BOOST_TEST(occurrences() == "3600");
}

BOOST_AUTO_TEST_SUITE_END()
