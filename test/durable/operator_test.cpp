// Status, run now, pause, resume and forget, mostly from a process that has no jobs.

#include "fleet_support.hpp"
#include "support/metrics_support.hpp"

#include <boost/asio/bind_cancellation_slot.hpp>

BOOST_FIXTURE_TEST_SUITE(operators, takt_test::durable::fleet)

using namespace takt_test::durable;

BOOST_AUTO_TEST_CASE(status_shows_a_run_and_then_its_outcome) {
  add_slow(1min, 7s);
  time.advance(61s);
  const takt::job_status during = status();
  BOOST_TEST(during.name == "job");
  BOOST_TEST(during.running);
  BOOST_TEST(during.holder.starts_with("web#"));
  BOOST_TEST((during.occurrence == start + 1min));
  BOOST_TEST((during.next_run == start + 2min));
  BOOST_TEST(during.attempt == 1U);
  BOOST_TEST(!during.last_outcome.has_value());

  time.advance(10s);
  const takt::job_status after = status();
  BOOST_TEST((!after.running && !after.occurrence));
  BOOST_TEST((after.last_occurrence == start + 1min));
  BOOST_TEST((after.last_success == start + 67s));
  BOOST_TEST((after.last_duration == 7s));
  BOOST_TEST(after.succeeded == 1U);
}

BOOST_AUTO_TEST_CASE(status_reflects_the_calls_before_it) {
  process& only = add(1min);
  only.jobs->schedule("another", takt::every{1h}, takt::at_most_once, noting());
  BOOST_TEST(all_status(*only.jobs).at(0).name == "another");
  only.jobs->async_pause("job", done_handler{[](error_code) {}});
  BOOST_TEST(all_status(*only.jobs).at(1).paused);
}

BOOST_AUTO_TEST_CASE(pause_holds_the_fleet_and_resume_runs_once) {
  add(1min);
  add(1min);
  time.advance(59s);
  console().async_pause("job", done());
  BOOST_TEST(!outcome());
  time.advance(10min);
  add(1min); // A restart does not undo it.
  time.advance(10s);
  BOOST_TEST(runs.empty());
  console().async_resume("job", done());
  BOOST_TEST(!outcome());
  time.advance(lease / 6);
  BOOST_TEST(occurrences() == "60");
}

BOOST_AUTO_TEST_CASE(a_pause_during_a_run_does_not_cost_the_lease) {
  add_slow(1min, 3min);
  time.advance(62s);
  console().async_pause("job", done());
  time.advance(10min);
  BOOST_TEST(occurrences() == "60");
  BOOST_TEST(status().succeeded == 1U);
}

BOOST_AUTO_TEST_CASE(run_now_adds_one_run_and_keeps_the_schedule) {
  add(1h);
  add(1h);
  time.advance(11s);
  console().async_run_now("job", done());
  console().async_run_now("job", done());
  time.advance(1h);
  BOOST_TEST(occurrences() == "11 3600");
  BOOST_TEST((runs.at(0).time <= 11s + lease / 6));
  BOOST_TEST((runs.at(0).is_manual && !runs.at(1).is_manual));
}

BOOST_AUTO_TEST_CASE(run_now_waits_for_a_run_in_progress) {
  process& only = add_slow(1h, 1min);
  only.jobs->async_run_now("job", done());
  BOOST_TEST(!outcome());
  BOOST_TEST(runs.size() == 1U);
  only.jobs->async_run_now("job", done());
  time.advance(10min);
  BOOST_TEST(runs.size() == 2U);
  BOOST_TEST((runs.at(1).time == 1min));
}

BOOST_AUTO_TEST_CASE(forget_ends_the_job_everywhere_and_tokens_still_grow) {
  process& first = add_slow(1min, 20s);
  add_slow(1min, 20s);
  time.advance(61s);
  console().async_forget("job", done());
  BOOST_TEST(!outcome());
  time.advance(5min);
  BOOST_TEST(occurrences() == "60");
  BOOST_TEST(all_status(console()).empty());
  BOOST_TEST(scheduler.stats().completed == 1U);

  first.jobs->schedule("job", takt::every{10min}, takt::at_most_once, noting());
  time.advance(5min);
  BOOST_TEST(occurrences() == "60 600");
  BOOST_TEST(runs.at(1).token == 2U);
  BOOST_TEST(status().succeeded == 1U);
  BOOST_TEST(reports.empty());
}

BOOST_AUTO_TEST_CASE(an_unknown_job_is_an_error) {
  for (const char* name : {"absent", "", "\xff"}) {
    console().async_run_now(name, done());
    BOOST_TEST(outcome() == durable_errc::no_such_job);
  }
  BOOST_TEST(result->message() == "there is no such job");
  BOOST_TEST(all_status(console()).empty());
}

BOOST_AUTO_TEST_CASE(a_store_error_ends_the_call_and_the_retries) {
  process& admin = add();
  admin.line.is_cut = true;
  admin.jobs->async_pause("job", done());
  BOOST_TEST(outcome() == durable_errc::store_failed);
  BOOST_TEST(reports.at(0).what() == "takt: the store failed: the cable is cut");
  time.advance(1min);
  BOOST_TEST(admin.line.loads == 1);
}

BOOST_AUTO_TEST_CASE(a_connection_that_has_gone_stale_does_not_fail_the_call) {
  process& admin = add();
  admin.line.before_call = [&] { store.set_reachable(admin.line.loads > 1); };
  BOOST_TEST(all_status(*admin.jobs).empty());
}

BOOST_AUTO_TEST_CASE(cancelling_the_wait_leaves_the_shutdown_going) {
  process& only = add_slow(1min, 10min);
  time.advance(1min);
  asio::cancellation_signal signal;
  only.jobs->async_shutdown(5s, asio::bind_cancellation_slot(signal.slot(), done()));
  signal.emit(asio::cancellation_type::terminal);
  BOOST_TEST(outcome() == asio::error::operation_aborted);
  time.advance(5s);
  BOOST_TEST(status().interrupted == 1U);
}

BOOST_AUTO_TEST_CASE(a_deferred_call_does_nothing_until_it_is_started) {
  process& only = add(1min);
  auto shutdown = only.jobs->async_shutdown(0s, asio::deferred);
  time.advance(1min);
  std::move(shutdown)(done());
  time.advance(1min);
  BOOST_TEST(occurrences() == "60");
}

BOOST_AUTO_TEST_CASE(a_run_that_crashed_before_the_job_was_forgotten_does_not_come_back) {
  process& first = add_slow(1h, 10min);
  time.advance(1h);
  crash(first);
  console().async_forget("job", done());
  time.advance(2h + 1min);
  add(1h);
  time.advance(2min);
  BOOST_TEST(occurrences() == "3600");
}

BOOST_AUTO_TEST_CASE(the_metrics_have_the_fleets_times_and_this_replicas_counts) {
  using takt_test::runs_of;
  using takt_test::time_of;
  process& first = add(1h);
  time.advance(2h + 1min);
  BOOST_TEST(runs_of(scheduler, "job", "succeeded") == "2");
  BOOST_TEST(takt::prometheus_text(scheduler).find("durable jobs: ") == std::string::npos);

  takt::scheduler other{time};
  takt::durable_scheduler second{other, store, "app"};
  second.schedule("job", takt::every{1h}, takt::at_least_once, throwing("no"));
  time.advance(1min);
  BOOST_TEST(time_of(other, "job", "last_success") == std::to_string(946'684'800 + 2 * 3600));
  BOOST_TEST(time_of(other, "job", "next_run") == std::to_string(946'684'800 + 3 * 3600));
  BOOST_TEST(runs_of(other, "job", "succeeded") == "0");

  const int loads = first.line.loads;
  BOOST_TEST(runs_of(scheduler, "job", "skipped") == "0");
  BOOST_TEST(first.line.loads == loads);
  first.jobs.reset();
  time.advance(1h);
  BOOST_TEST(runs_of(other, "job", "failed") == "1");
  BOOST_TEST(runs_of(scheduler, "job", "succeeded") == "absent");
}

BOOST_AUTO_TEST_SUITE_END()
