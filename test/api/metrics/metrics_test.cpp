#include "support/async_support.hpp"
#include "support/metrics_support.hpp"

#include <takt/every.hpp>
#include <takt/scope.hpp>

#include <algorithm>
#include <atomic>
#include <numeric>

BOOST_FIXTURE_TEST_SUITE(metrics, async_support::fixture)

using namespace async_support;
using takt_test::runs_of;
using takt_test::sample_of;
using takt_test::time_of;

const body every_other_fails = [](run_context& run) {
  if (run.run_index() % 2 == 1)
    throw std::runtime_error("run " + std::to_string(run.run_index()));
};

BOOST_AUTO_TEST_CASE(a_window_shows_stalls_that_the_lifetime_figures_hide) {
  scheduler.schedule_at_fixed_rate(1s, 1s, nothing());
  time.advance(2h);
  const takt::scheduler_stats healthy = scheduler.stats();
  for (int stall = 0; stall < 10; ++stall) {
    time.spend(5s);
    poll();
  }
  const takt::scheduler_stats stalled = scheduler.stats();
  BOOST_TEST(stalled.lateness.p99.count() == 0);

  const takt::scheduler_stats window = stalled - healthy;
  BOOST_TEST((window.runs == 50U && window.lateness.count == 50U && window.pending == 1U));
  BOOST_TEST((window.lateness.p50 >= 2s && window.lateness.p50 <= 2250ms));
  BOOST_TEST((window.lateness.p99 == 4s && window.lateness.max == 4s));
  BOOST_TEST((window.lateness.sum == 100s));
  const auto& buckets = window.lateness.buckets;
  BOOST_TEST(std::reduce(buckets.begin(), buckets.end()) == 50U);
  BOOST_TEST(buckets[0] == 10U);

  time.advance(1min);
  const takt::lateness_stats recovered = (scheduler.stats() - stalled).lateness;
  BOOST_TEST((recovered.count == 60U && recovered.max == 0s && recovered.sum == 0s));
  BOOST_TEST((stalled - stalled).lateness.p999.count() == 0);
  BOOST_CHECK_THROW((void)(healthy - stalled), std::invalid_argument);
}

BOOST_AUTO_TEST_CASE(a_window_has_each_count_of_its_own_time) {
  const auto mixture = [this] {
    scheduler.submit(nothing());
    scheduler.submit(sleeping(1h), {.timeout = 1s});
    scheduler.schedule(1h, nothing()).cancel();
    time.advance(2s);
    return scheduler.stats();
  };
  const takt::scheduler_stats earlier = mixture();
  const takt::scheduler_stats window = mixture() - earlier;
  BOOST_TEST((window.completed == 1U && window.failed == 1U && window.cancelled == 1U));
  BOOST_TEST((window.timeouts == 1U && window.runs == 2U));
}

BOOST_AUTO_TEST_CASE(a_series_remembers_its_last_error_and_its_last_success) {
  const takt::wall_time_point began = time.wall_now();
  const body slow = [this](run_context& run) {
    time.spend((run.run_index() + 1) * 1s);
    every_other_fails(run);
  };
  scheduler.schedule_at_fixed_rate(1min, 1min, slow, {.on_failure = takt::on_failure::keep_going});
  takt::task_info info = scheduler.tasks().at(0);
  BOOST_TEST((info.failures == 0U && info.last_error.empty() && !info.last_success));

  time.advance(150s);
  BOOST_REQUIRE(reports.size() == 1U);
  for (const takt::task_info& seen : {scheduler.tasks().at(0), reports[0].task}) {
    BOOST_TEST((seen.failures == 1U && seen.last_error == "run 1" && seen.last_duration == 2s));
    BOOST_TEST((seen.last_success == began + 61s));
  }

  time.advance(1min);
  time.set_wall_time(began + 24h);
  info = scheduler.tasks().at(0);
  BOOST_TEST((info.failures == 1U && info.last_error == "run 1" && info.last_duration == 3s));
  BOOST_TEST((info.last_success == began + 183s));
}

BOOST_AUTO_TEST_CASE(the_text_has_the_counts_and_an_exact_histogram) {
  for (const takt::duration late : {0ns, takt::duration{1ms}, 1ms + 1ns, takt::duration{90s}})
    scheduler.schedule_at(time.now() - late, nothing());
  scheduler.schedule(1h, nothing());
  poll();
  BOOST_TEST(sample_of(scheduler, "takt_tasks_pending") == "1");
  BOOST_TEST(sample_of(scheduler, R"(takt_tasks_finished_total{outcome="completed"})") == "4");
  BOOST_TEST(sample_of(scheduler, R"(takt_tasks_finished_total{outcome="failed"})") == "0");
  BOOST_TEST(sample_of(scheduler, "takt_runs_total") == "4");
  for (const auto& [bound, count] :
       {std::pair{"0.0005", "1"}, {"0.001", "2"}, {"0.0025", "3"}, {"60", "3"}, {"+Inf", "4"}})
    BOOST_TEST(sample_of(scheduler, "takt_run_lateness_seconds_bucket{le=\"" + std::string{bound} +
                                        "\"}") == count);
  BOOST_TEST(sample_of(scheduler, "takt_run_lateness_seconds_sum") == "90.002000001");
  BOOST_TEST(sample_of(scheduler, "takt_run_lateness_seconds_count") == "4");
}

BOOST_AUTO_TEST_CASE(only_a_named_series_has_lines_of_its_own) {
  const auto lines = [this] { return std::ranges::count(takt::prometheus_text(scheduler), '\n'); };
  const auto before = lines();
  scheduler.schedule_at_fixed_rate(1s, 1s, nothing());
  scheduler.schedule(1h, nothing(), {.name = "once"});
  BOOST_TEST(lines() == before);

  const auto job = scheduler.schedule(takt::every{1h}, every_other_fails,
                                      {.name = "sync", .on_failure = takt::on_failure::keep_going});
  BOOST_TEST(time_of(scheduler, "sync", "last_success") == "absent");
  BOOST_TEST(runs_of(scheduler, "sync", "succeeded") == "0");
  time.advance(4h);
  BOOST_TEST(time_of(scheduler, "sync", "last_success") == std::to_string(946'684'800 + 3 * 3600));
  BOOST_TEST(time_of(scheduler, "sync", "next_run") == std::to_string(946'684'800 + 5 * 3600));
  BOOST_TEST(runs_of(scheduler, "sync", "succeeded") == "2");
  BOOST_TEST(runs_of(scheduler, "sync", "failed") == "2");
  job.pause();
  BOOST_TEST(time_of(scheduler, "sync", "next_run") == "absent");
  job.cancel();
  BOOST_TEST(lines() == before);
}

BOOST_AUTO_TEST_CASE(series_that_share_a_name_share_a_line_that_never_counts_down) {
  takt::scope tasks{scheduler, {.name = "ping"}};
  const auto slow = tasks.schedule_with_fixed_delay(0s, 1s, sleeping(10s));
  tasks.schedule_at_fixed_rate(3s, 1h, nothing());
  tasks.schedule_at_fixed_rate(20500ms, 1h, nothing());
  time.advance(15s);
  slow.cancel();
  poll();
  BOOST_TEST(runs_of(scheduler, "ping", "succeeded") == "2");
  BOOST_TEST(runs_of(scheduler, "ping", "interrupted") == "1");
  BOOST_TEST(time_of(scheduler, "ping", "last_success") == "946684810");
  BOOST_TEST(time_of(scheduler, "ping", "next_run") == "946684820.5");
}

BOOST_AUTO_TEST_CASE(a_series_that_has_failed_stays_visible_but_names_do_not_pile_up) {
  const auto start = [this](const std::string& name) {
    scheduler.schedule_at_fixed_rate(0s, 1s, every_other_fails, {.name = name});
  };
  start("backup");
  time.advance(1h);
  BOOST_TEST(time_of(scheduler, "backup", "last_success") == "946684800");
  BOOST_TEST(time_of(scheduler, "backup", "next_run") == "absent");
  start("backup");
  time.advance(1h);
  BOOST_TEST(runs_of(scheduler, "backup", "failed") == "2");

  for (int peer = 0; peer < 100; ++peer)
    start("peer " + std::to_string(peer));
  time.advance(1h);
  BOOST_TEST(runs_of(scheduler, "backup", "failed") == "absent");
  BOOST_TEST(runs_of(scheduler, "peer 0", "failed") == "1");
}

BOOST_AUTO_TEST_CASE(a_trigger_that_throws_is_a_failure_that_a_namesake_does_not_hide) {
  struct works_once {
    std::chrono::sys_seconds next_after(std::chrono::sys_seconds time) {
      if (std::exchange(was_asked, true))
        throw std::runtime_error("no calendar");
      return time + 1s;
    }

    bool was_asked = false;
  };
  scheduler.schedule(works_once{}, nothing(), {.name = "sync"});
  const auto namesake = scheduler.schedule(takt::every{1h}, nothing(), {.name = "sync"});
  time.advance(1min);
  namesake.cancel();
  BOOST_TEST(reports.at(0).task.last_error == "no calendar");
  BOOST_TEST(runs_of(scheduler, "sync", "succeeded") == "1");
  BOOST_TEST(runs_of(scheduler, "sync", "failed") == "1");
}

BOOST_AUTO_TEST_CASE(a_name_stays_text) {
  using namespace std::string_literals;
  for (const std::string& name : {"a\"} 1\nb\\"s, "caf\xc3\xa9"s, "x\xe9"s, "x\0"s})
    scheduler.schedule_at_fixed_rate(0s, 1h, nothing(), {.name = name});
  poll();
  BOOST_TEST(runs_of(scheduler, R"(a\"} 1\nb\\)", "succeeded") == "1");
  BOOST_TEST(runs_of(scheduler, "caf\xc3\xa9", "succeeded") == "1");
  BOOST_TEST(runs_of(scheduler, "x\xef\xbf\xbd", "succeeded") == "2");
}

BOOST_AUTO_TEST_CASE(a_scrape_may_race_with_runs_and_cancellations) {
  const auto began = std::chrono::system_clock::now();
  takt::scheduler pool{takt::threads::fixed(2), {.on_error = [](const auto&, const auto&) {}}};
  const takt::task_options options{.name = "job", .on_failure = takt::on_failure::keep_going};
  pool.schedule_with_fixed_delay(0s, 10us, every_other_fails, options);
  BOOST_TEST(eventually([&] {
    const auto brief = pool.schedule_with_fixed_delay(0s, 10us, every_other_fails, options);
    const bool has_run = std::stoi(runs_of(pool, "job", "failed")) > 200;
    brief.cancel();
    brief.wait();
    return has_run && pool.tasks().at(0).failures > 0;
  }));
  const auto last_success = pool.tasks().at(0).last_success;
  BOOST_TEST((last_success > began - 1s && last_success < std::chrono::system_clock::now() + 1s));
}

BOOST_AUTO_TEST_SUITE_END()
