// A run as a task: its options, its failures, and what it takes to declare one.

#include "fleet_support.hpp"

#include <boost/asio/strand.hpp>

#include <set>

BOOST_FIXTURE_TEST_SUITE(job_runs, takt_test::durable::fleet)

using namespace takt_test::durable;

struct no_id {
  static std::chrono::sys_seconds next_after(std::chrono::sys_seconds);
};
static_assert(takt::trigger<no_id> && !takt::durable_trigger<no_id>);
static_assert(takt::job_body<int (*)()> && !takt::job_body<void (*)(takt::run_context&)>);

BOOST_AUTO_TEST_CASE(a_throw_is_reported_and_recorded_and_the_job_goes_on) {
  add().jobs->schedule("job", takt::every{1min}, takt::at_least_once,
                       throwing("\xff" + std::string(5000, 'x')));
  time.advance(2min);
  BOOST_TEST(occurrences() == "60 120");
  BOOST_TEST(reports.size() == 2U);
  BOOST_TEST(reports.at(0).task.name == "job");
  BOOST_TEST(reports.at(0).what().size() == 5001U);
  BOOST_TEST(status().failed == 2U);
  BOOST_TEST(status().last_error == "\xef\xbf\xbd" + std::string(997, 'x'));
}

BOOST_AUTO_TEST_CASE(a_retry_survives_a_restart_and_backs_off) {
  const takt::job_options options{.retry = {.first = 100s, .max = 1h, .attempts = 3}};
  process& first = add();
  first.jobs->schedule("job", takt::every{1h}, takt::at_most_once, throwing("no"), options);
  time.advance(1h);
  first.jobs.reset();
  add().jobs->schedule("job", takt::every{1h}, takt::at_most_once, throwing("no"), options);
  time.advance(1h);
  BOOST_TEST(occurrences() == "3600 3600 3600 7200");
  BOOST_TEST((runs.at(2).attempt == 3U && runs.at(3).attempt == 1U));
  const takt::duration first_wait = runs[1].time - runs[0].time;
  const takt::duration second_wait = runs[2].time - runs[1].time;
  BOOST_TEST((first_wait >= 50s && first_wait <= 100s));
  BOOST_TEST((second_wait >= 100s && second_wait <= 200s));
}

BOOST_AUTO_TEST_CASE(retry_if_finish_and_retry_after_control_the_attempts) {
  const plain_body body = [this](takt::job_run& run) {
    noting()(run);
    const auto hour = (run.occurrence() - start) / 1h;
    run.retry_after(7s);
    if (hour == 2 && run.attempt() == 2)
      run.finish();
    throw std::runtime_error(hour == 1 ? "404" : "503");
  };
  const auto is_transient = [](const std::exception_ptr& error) {
    return takt_test::message_of(error) == "503";
  };
  add().jobs->schedule("job", takt::every{1h}, takt::at_most_once, body,
                       {.retry = {.first = 1min, .attempts = 3, .retry_if = is_transient}});
  time.advance(3h + 30min);
  BOOST_TEST(occurrences() == "3600 7200 7200 10800 10800 10800");
  BOOST_TEST((runs.at(5).time == 3h + 14s));
  BOOST_TEST(reports.size() == 6U);
}

BOOST_AUTO_TEST_CASE(retry_after_holds_a_job_back_until_its_next_occurrence_at_most) {
  const plain_body body = [this](takt::job_run& run) {
    noting()(run);
    run.retry_after(std::chrono::hours::max());
    throw std::runtime_error("429");
  };
  add().jobs->schedule("job", takt::every{1h}, takt::at_most_once, body,
                       {.retry = {.attempts = 2}});
  time.advance(2h + 1min);
  BOOST_TEST(occurrences() == "3600 3600 7200");
}

BOOST_AUTO_TEST_CASE(retry_if_sees_a_timeout_as_timed_out) {
  const auto is_timeout = [](const std::exception_ptr& error) {
    return takt_test::message_of(error).find("the run timed out") != std::string::npos;
  };
  add_slow(1h, 10min, takt::at_least_once,
           {.timeout = 2min, .retry = {.attempts = 3, .retry_if = is_timeout}});
  time.advance(90min);
  BOOST_TEST(occurrences() == "3600 3600 3600");
}

BOOST_AUTO_TEST_CASE(a_timeout_is_a_failure) {
  add_slow(1h, 10min, takt::at_least_once, {.timeout = 2min});
  time.advance(90min);
  BOOST_TEST(occurrences() == "3600");
  BOOST_TEST(status().failed == 1U);
  BOOST_TEST(status().last_error.starts_with("it timed out"));
  BOOST_TEST(reports.size() == 1U);
}

BOOST_AUTO_TEST_CASE(max_lateness_skips_only_what_is_too_late) {
  add(1h).jobs.reset();
  time.advance(5h + 11min);
  process& second = add(1h, takt::at_least_once, {.max_lateness = 10min});
  time.advance(0s);
  BOOST_TEST(runs.empty());
  BOOST_TEST((status().last_outcome == job_outcome::skipped));
  BOOST_TEST(reported(durable_errc::too_late) == 1);

  second.jobs.reset();
  time.advance(3h - 1min);
  add(1h, takt::at_least_once, {.max_lateness = 10min});
  time.advance(0s);
  BOOST_TEST(occurrences() == "28800");
  BOOST_TEST(status().skipped == 2U);
}

BOOST_AUTO_TEST_CASE(jitter_is_the_same_after_a_restart_and_loses_no_occurrence) {
  fleet restarted;
  add(1min, takt::at_most_once, {.jitter = 90s});
  for (int i = 0; i < 60; ++i) {
    process& brief = restarted.add(1min, takt::at_most_once, {.jitter = 90s});
    restarted.time.advance(10s);
    brief.jobs.reset();
  }
  time.advance(10min);
  BOOST_TEST(occurrences().starts_with("60 120 180 240 300 360 420 480"));
  std::set<takt::duration> delays;
  for (std::size_t i = 0; i < runs.size(); ++i) {
    BOOST_TEST((runs[i].time == restarted.runs.at(i).time));
    delays.insert(runs[i].time - runs[i].occurrence);
  }
  BOOST_TEST((delays.size() > 4 && *delays.begin() >= 0s && *delays.rbegin() <= 90s));
}

BOOST_AUTO_TEST_CASE(hooks_see_the_runs_and_nothing_else) {
  std::string seen;
  fleet hooked{{.after_run = [&](const takt::run_info& run) { seen += run.name + ' '; }}};
  hooked.add(1min);
  hooked.time.advance(2min);
  hooked.store.set_reachable(false);
  hooked.time.advance(2min);
  BOOST_TEST(seen == "job job ");
}

BOOST_AUTO_TEST_CASE(a_body_may_be_move_only_and_runs_on_its_executor) {
  const auto strand = asio::make_strand(io);
  bool was_on_strand = false;
  add().jobs->schedule("job", takt::every{1min}, takt::at_most_once,
                       [&, held = std::make_unique<int>()] {
                         return was_on_strand = strand.running_in_this_thread();
                       },
                       {.executor = strand});
  time.advance(1min);
  BOOST_TEST(was_on_strand);
}

BOOST_AUTO_TEST_CASE(a_body_may_return_a_deferred_operation) {
  add().jobs->schedule("job", takt::every{1min}, takt::at_most_once,
                       [&] { return scheduler.async_sleep(3s, asio::deferred); });
  time.advance(70s);
  BOOST_TEST((status().last_duration == 3s));
}

BOOST_AUTO_TEST_CASE(a_job_whose_owner_is_gone_is_left_to_others) {
  auto owner = std::make_shared<int>();
  add(1min, takt::at_most_once, {.owner = owner});
  time.advance(90s);
  owner.reset();
  time.advance(2min);
  BOOST_TEST(occurrences() == "60");
  add(1min);
  time.advance(0s);
  BOOST_TEST(occurrences() == "60 120");
}

BOOST_AUTO_TEST_CASE(time_that_a_body_spends_costs_no_lease) {
  const plain_body slow = [&](takt::job_run& run) {
    note(run);
    time.spend(10min);
  };
  for (int i = 0; i < 3; ++i)
    add().jobs->schedule("job", takt::every{1h}, takt::at_least_once, slow);
  time.advance(90min);
  BOOST_TEST(occurrences() == "3600");
  BOOST_TEST((status().last_duration == 10min));
  BOOST_TEST(reports.empty());
}

BOOST_AUTO_TEST_CASE(a_full_scheduler_delays_a_run_and_that_is_reported) {
  fleet small{{.max_pending = 2}};
  small.add(1h, takt::at_most_once);
  const takt::task<> filler =
      small.scheduler.schedule(takt::every{24h}, std::function<void()>{[] {}});
  small.time.advance(61min);
  BOOST_TEST(small.runs.empty());
  filler.cancel();
  small.time.advance(lease);
  BOOST_TEST(small.occurrences() == "3600");
  BOOST_TEST(small.runs.at(0).attempt == 1U);
  BOOST_TEST(small.reported(durable_errc::run_refused) == 1);
}

BOOST_AUTO_TEST_CASE(a_replica_with_no_free_thread_hands_its_claim_back) {
  asio::io_context stalled;
  process& busy = add(1h, takt::at_most_once, {.executor = stalled.get_executor()});
  time.advance(1h);
  add(1h, takt::at_most_once);
  time.advance(lease);
  BOOST_TEST(occurrences() == "3600");
  stalled.poll();
  time.advance(lease);
  BOOST_TEST(occurrences() == "3600");
  busy.jobs.reset();
}

BOOST_AUTO_TEST_CASE(bad_arguments_are_named_and_declare_nothing) {
  takt::durable_scheduler& jobs = *add(1h).jobs;
  const auto check = [&](const std::string& mention, const std::function<void()>& call) {
    BOOST_CHECK_EXCEPTION(call(), std::invalid_argument, [&](const std::exception& error) {
      return std::string{error.what()}.find(mention) != std::string::npos;
    });
  };
  const auto declaring = [&](std::string name, takt::job_options options = {}) {
    return [&, name, options] {
      jobs.schedule(name, takt::every{1s}, takt::at_most_once, noting(), options);
    };
  };
  check("already a job named \"job\"", declaring("job"));
  check("name is empty", declaring(""));
  check("longer than 255 bytes", declaring(std::string(256, 'x')));
  check("not UTF-8", declaring("caf\xe9"));
  check("timeout", declaring("a", {.timeout = 0s}));
  check("jitter", declaring("a", {.jitter = -1s}));
  check("attempts", declaring("a", {.retry = {.attempts = 0}}));
  check("max_lateness", declaring("a", {.max_lateness = 0s}));
  check("empty", [&] { jobs.schedule("a", takt::every{1s}, takt::at_most_once, plain_body{}); });
  check("application", [&] { takt::durable_scheduler{scheduler, store, ""}; });
  check("lease", [&] { takt::durable_scheduler{scheduler, store, "app", {.lease = 99ms}}; });
  BOOST_TEST(all_status(jobs).size() == 1U);
}

BOOST_AUTO_TEST_CASE(a_name_is_free_as_soon_as_its_owner_has_expired) {
  auto owner = std::make_shared<int>();
  process& only = add(1min, takt::at_most_once, {.owner = owner});
  time.advance(1s);
  owner = std::make_shared<int>();
  only.jobs->schedule("job", takt::every{1min}, takt::at_most_once, noting(), {.owner = owner});
  time.advance(2min);
  BOOST_TEST(occurrences() == "60 120");
}

BOOST_AUTO_TEST_CASE(any_exception_from_on_rejected_only_delays_a_run) {
  fleet small{{.max_pending = 2, .on_rejected = [](const takt::rejected_error&) { throw 1; }}};
  small.add(1h, takt::at_most_once);
  const takt::task<> filler =
      small.scheduler.schedule(takt::every{24h}, std::function<void()>{[] {}});
  small.time.advance(61min);
  filler.cancel();
  small.time.advance(lease);
  BOOST_TEST(small.occurrences() == "3600");
}

BOOST_AUTO_TEST_CASE(a_negative_max_recoveries_is_refused) {
  BOOST_CHECK_THROW(add(1h, takt::at_least_once, {.max_recoveries = -1}), std::invalid_argument);
}

BOOST_AUTO_TEST_SUITE_END()
