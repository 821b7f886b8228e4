#include "support/async_support.hpp"

BOOST_FIXTURE_TEST_SUITE(stats_and_hooks, async_support::fixture)

using namespace async_support;

BOOST_AUTO_TEST_CASE(tasks_lists_the_unfinished_earliest_first) {
  scheduler.submit(sleeping(1h), {.name = "running"});
  scheduler.schedule(30s, nothing(), {.name = "paused"}).pause();
  scheduler.schedule(20s, [] {});
  scheduler.schedule_at_fixed_rate(1s, 2s, nothing(), {.name = "series"});
  scheduler.schedule_at(time.wall_now() + 10min, nothing(), {.name = "wall"});
  scheduler.submit(nothing(), {.name = "completed"});
  scheduler.schedule(1h, nothing(), {.name = "cancelled"}).cancel();
  time.advance(4s);

  std::ostringstream listing;
  for (const takt::task_info& task : scheduler.tasks()) {
    listing << task.name << ':' << task.state << ", runs " << task.runs;
    if (task.next_run != takt::time_point::max())
      listing << ", at " << (task.next_run - origin) / 1s;
    listing << (task.periodic ? ", periodic\n" : "\n");
  }
  BOOST_TEST(listing.str() == "series:waiting, runs 2, at 5, periodic\n"
                              ":waiting, runs 0, at 20\n"
                              "paused:paused, runs 0, at 30\n"
                              "wall:waiting, runs 0, at 600\n"
                              "running:running, runs 1\n");
  BOOST_TEST(scheduler.stats().pending == 5U);
}

BOOST_AUTO_TEST_CASE(a_task_finds_itself_running) {
  std::vector<takt::task_info> seen;
  scheduler.submit([&] { seen = scheduler.tasks(); });
  poll();
  BOOST_REQUIRE(seen.size() == 1U);
  BOOST_TEST(seen[0].state == task_state::running);
}

struct hooked : fixture {
  hooked()
      : fixture({.before_run = [this](const takt::run_info& run) { before.push_back(run); },
                 .after_run = [this](const takt::run_info& run) { after.push_back(run); }}) {}

  std::vector<takt::run_info> before;
  std::vector<takt::run_info> after;
};

BOOST_FIXTURE_TEST_CASE(hooks_surround_a_run_and_describe_it, hooked) {
  const body work = [this](run_context&) {
    BOOST_TEST(before.size() == 1U);
    BOOST_TEST(after.empty());
    time.spend(3s);
    throw std::runtime_error("broken");
  };
  scheduler.schedule(1s, work, {.name = "job"});
  time.spend(3s);
  time.advance(1min);
  BOOST_REQUIRE(before.size() == 1U && after.size() == 1U);
  for (const takt::run_info& run : {before[0], after[0]}) {
    BOOST_TEST(run.name == "job");
    BOOST_CHECK(run.lateness == 2s);
  }
  BOOST_CHECK(before[0].duration == 0s && !before[0].error);
  BOOST_CHECK(after[0].duration == 3s);
  BOOST_TEST(message_of(after[0].error) == "broken");
}

BOOST_FIXTURE_TEST_CASE(hooks_see_every_run_and_attempt_and_nothing_else, hooked) {
  completion slept;
  scheduler.submit([] {});
  scheduler.retry({.attempts = 2}, throwing("always"));
  scheduler.schedule_at_fixed_rate(1s, 1s, nothing());
  scheduler.schedule(1s, nothing()).cancel();
  scheduler.schedule(1s, nothing(), {.owner = std::make_shared<int>()});
  scheduler.async_sleep(1s, into(slept));
  time.advance(4s);
  BOOST_TEST(before.size() == 7U);
  BOOST_TEST(after.size() == 7U);
  BOOST_TEST(scheduler.stats().runs == 7U);
}

BOOST_FIXTURE_TEST_CASE(a_coroutines_duration_includes_its_suspensions, hooked) {
  scheduler.submit(sleeping(5s));
  time.advance(4s);
  BOOST_TEST(before.size() == 1U);
  BOOST_TEST(after.empty());
  time.advance(1s);
  BOOST_REQUIRE(after.size() == 1U);
  BOOST_CHECK(after[0].duration == 5s && !after[0].error);
}

BOOST_AUTO_TEST_CASE(hooks_run_on_the_tasks_executor_and_may_call_back_in) {
  asio::io_context other;
  std::unique_ptr<fixture> with;
  int calls = 0;
  const auto hook = [&](const takt::run_info&) {
    ++calls;
    BOOST_TEST(other.get_executor().running_in_this_thread());
    BOOST_TEST(with->scheduler.tasks().size() == 1U);
  };
  with = std::make_unique<fixture>(takt::scheduler_options{.before_run = hook, .after_run = hook});
  with->scheduler.submit(nothing(), {.executor = other.get_executor()});
  with->poll();
  other.poll();
  BOOST_TEST(calls == 2);
}

BOOST_AUTO_TEST_CASE(a_hook_that_throws_does_not_harm_the_task) {
  const auto hook = [](const takt::run_info&) { throw std::runtime_error("as the test intends"); };
  fixture with{{.before_run = hook, .after_run = hook}};
  const auto task = with.scheduler.submit(with.noting());
  with.poll();
  BOOST_TEST(with.timeline() == "0");
  BOOST_TEST(task.state() == task_state::completed);
}

BOOST_AUTO_TEST_CASE(lateness_is_zero_without_late_runs) {
  BOOST_TEST(scheduler.stats().lateness.p50.count() == 0);
  scheduler.schedule_at_fixed_rate(1s, 1s, nothing());
  time.advance(10s);
  BOOST_TEST(scheduler.stats().lateness.p999.count() == 0);
  BOOST_TEST(scheduler.stats().lateness.max.count() == 0);
}

BOOST_AUTO_TEST_CASE(lateness_percentiles_are_at_most_an_eighth_too_high) {
  const auto run_late = [this](int count, takt::duration lateness) {
    for (int i = 0; i < count; ++i)
      scheduler.submit(nothing());
    time.spend(lateness);
    poll();
  };
  run_late(1, 10s);
  run_late(500, 1ms);
  run_late(400, 10ms);
  run_late(90, 100ms);
  run_late(9, 1s);
  const auto is_near = [](takt::duration found, takt::duration exact) {
    return found >= exact && found <= exact + exact / 8;
  };
  const takt::lateness_stats lateness = scheduler.stats().lateness;
  BOOST_CHECK(is_near(lateness.p50, 1ms));
  BOOST_CHECK(is_near(lateness.p90, 10ms));
  BOOST_CHECK(is_near(lateness.p99, 100ms));
  BOOST_CHECK(is_near(lateness.p999, 1s));
  BOOST_CHECK(lateness.max == 10s);
}

BOOST_AUTO_TEST_CASE(a_pause_is_not_lateness) {
  const auto once = scheduler.schedule(1s, noting());
  const auto series = scheduler.schedule_at_fixed_rate(1s, 7s, noting());
  once.pause();
  series.pause();
  time.advance(1min);
  once.resume();
  series.resume();
  poll();
  BOOST_TEST(timeline() == "60 60");
  BOOST_TEST(scheduler.stats().lateness.max.count() == 0);
}

BOOST_AUTO_TEST_CASE(an_overrun_is_a_fixed_rate_run_longer_than_its_period) {
  const body slow_twice = [this](run_context& context) {
    if (context.run_index() == 0 || context.run_index() == 5)
      time.spend(3500ms);
    if (context.run_index() == 10)
      time.spend(1s);
  };
  scheduler.schedule_at_fixed_rate(0s, 1s, slow_twice);
  scheduler.schedule_at_fixed_rate(0s, 1h, sleeping(5s));
  scheduler.schedule_with_fixed_delay(0s, 1s, sleeping(5s));
  time.advance(20s);
  BOOST_TEST(scheduler.stats().overruns == 2U);
}

BOOST_AUTO_TEST_CASE(a_suspended_run_can_overrun) {
  scheduler.schedule_at_fixed_rate(0s, 1s, sleeping(2s));
  time.advance(7s);
  BOOST_TEST(scheduler.stats().overruns == 3U);
}

BOOST_FIXTURE_TEST_CASE(report_error_reaches_on_error_even_after_shutdown, fixture) {
  takt::scope tasks{scheduler};
  scheduler.shutdown_now();
  tasks.report_error({.name = "upload"}, std::make_exception_ptr(std::runtime_error("no space")));
  BOOST_REQUIRE(reports.size() == 1U);
  BOOST_TEST(reports[0].task.name == "upload");
  BOOST_TEST(reports[0].what() == "no space");
  BOOST_TEST(scheduler.stats().failed == 0U);
  BOOST_CHECK_THROW(scheduler.report_error({}, nullptr), std::invalid_argument);
}

BOOST_AUTO_TEST_SUITE_END()
