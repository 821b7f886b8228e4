// When one-shots start, and in which order.

#include "support/sync_support.hpp"

#include <boost/asio/strand.hpp>
#include <boost/asio/thread_pool.hpp>

#include <algorithm>
#include <limits>
#include <numeric>
#include <random>

BOOST_AUTO_TEST_SUITE(delays)

using namespace sync_support;
using std::chrono::steady_clock;
using fractional = std::chrono::duration<double>;

BOOST_FIXTURE_TEST_CASE(a_task_starts_at_its_deadline_and_not_a_nanosecond_before, timeline) {
  const auto task = scheduler.schedule(2s, takes());
  time.advance(2s - 1ns);
  BOOST_TEST(task.state() == task_state::waiting);
  BOOST_CHECK(task.delay() == 1ns);
  time.advance(1ns);
  BOOST_TEST(log == "2");
  BOOST_TEST(task.state() == task_state::completed);
  BOOST_TEST(task.is_done());
  BOOST_TEST(!task.is_periodic());
  BOOST_CHECK(task.delay() == 0s);
}

BOOST_FIXTURE_TEST_CASE(any_duration_or_steady_time_point_names_a_deadline, timeline) {
  scheduler.schedule(0.25s, takes());
  scheduler.schedule(std::chrono::days{1}, takes());
  scheduler.schedule(std::chrono::duration<int, std::pico>{1}, takes());
  scheduler.schedule_at(origin + 90s, takes());
  scheduler.schedule_at(std::chrono::floor<std::chrono::seconds>(origin) + 2min, takes());
  time.advance(48h);
  BOOST_TEST(log == "0.000000001 0.25 90 120 86400");
}

BOOST_FIXTURE_TEST_CASE(a_negative_delay_is_zero_and_jumps_no_queue, timeline) {
  scheduler.submit(says("a"));
  scheduler.schedule(-1h, says("b"));
  scheduler.schedule(std::chrono::hours::min(), says("c"));
  time.advance(0s);
  BOOST_TEST(log == "a b c");
}

BOOST_FIXTURE_TEST_CASE(a_time_in_the_past_runs_at_once, timeline) {
  scheduler.schedule_at(origin - 1h, takes());
  scheduler.schedule_at(steady_clock::time_point::min(), takes());
  time.advance(0s);
  BOOST_TEST(log == "0 0");
}

BOOST_FIXTURE_TEST_CASE(a_huge_delay_saturates_and_disturbs_no_other_task, timeline) {
  scheduler.schedule(std::chrono::hours::max(), takes());
  scheduler.schedule(fractional{std::numeric_limits<double>::infinity()}, takes());
  scheduler.schedule_at(steady_clock::time_point::max(), takes());
  scheduler.schedule_at_fixed_rate(1s, std::chrono::hours::max(), takes());
  scheduler.schedule_with_fixed_delay(2s, std::chrono::hours::max(), takes());
  scheduler.schedule(3s, takes());
  time.advance(std::chrono::years{100});
  BOOST_TEST(log == "1 2 3");
  BOOST_TEST(scheduler.stats().pending == 5U);
}

BOOST_FIXTURE_TEST_CASE(bad_arguments_throw_and_schedule_nothing, timeline) {
  const fractional nan{std::numeric_limits<double>::quiet_NaN()};
  void (*const null)() = nullptr;
  for (const takt::time_span bad : {takt::time_span{0s}, {-1ns}, {nan}}) {
    BOOST_CHECK_THROW(scheduler.schedule_at_fixed_rate(0s, bad, takes()), std::invalid_argument);
    BOOST_CHECK_THROW(scheduler.schedule_with_fixed_delay(0s, bad, takes()), std::invalid_argument);
  }
  BOOST_CHECK_THROW(scheduler.schedule(nan, takes()), std::invalid_argument);
  BOOST_CHECK_THROW(scheduler.schedule_at_fixed_rate(nan, 1s, takes()), std::invalid_argument);
  BOOST_CHECK_THROW(scheduler.submit(job{}), std::invalid_argument);
  BOOST_CHECK_THROW(scheduler.submit(null), std::invalid_argument);
  BOOST_CHECK_THROW(scheduler.schedule_with_fixed_delay(0s, 1s, step{}), std::invalid_argument);
  BOOST_TEST(scheduler.stats().pending == 0U);
  time.advance(1h);
  BOOST_TEST(log == "");
}

BOOST_AUTO_TEST_CASE(a_scheduler_refuses_bad_options) {
  asio::io_context io;
  BOOST_CHECK_THROW(takt::scheduler(io.get_executor(), {.max_slack = -1ms}), std::invalid_argument);
  BOOST_CHECK_THROW(takt::scheduler(io.get_executor(), {.max_pending = 0}), std::invalid_argument);
  BOOST_CHECK_THROW(takt::scheduler{asio::any_io_executor{}}, std::invalid_argument);
}

BOOST_FIXTURE_TEST_CASE(tasks_start_in_deadline_order_and_ties_as_scheduled, fixture) {
  std::mt19937 random{1};
  std::vector<takt::duration> waits(2000);
  std::vector<std::size_t> order;
  for (std::size_t i = 0; i < waits.size(); ++i) {
    waits[i] = takt::duration{std::int64_t{1} << random() % 40};
    waits[i] += takt::duration{random() % 3};
    scheduler.schedule(waits[i], job{[&order, i] { order.push_back(i); }});
  }
  time.advance(1h);
  std::vector<std::size_t> expected(waits.size());
  std::iota(expected.begin(), expected.end(), std::size_t{0});
  std::ranges::sort(expected, {}, [&](std::size_t i) { return std::pair{waits[i], i}; });
  BOOST_CHECK(order == expected);
}

BOOST_FIXTURE_TEST_CASE(ties_keep_their_order_whenever_and_however_scheduled, timeline) {
  scheduler.schedule(1h, says("a"));
  time.advance(59min);
  scheduler.schedule_at_fixed_rate(1min, 1h, says("b"));
  time.advance(1min - 1us);
  scheduler.schedule_at(origin + 1h, says("c"));
  scheduler.schedule_with_fixed_delay(1us, 1h, says("d"));
  time.advance(1s);
  BOOST_TEST(log == "a b c d");
}

BOOST_FIXTURE_TEST_CASE(an_overrunning_series_starves_nobody, timeline) {
  scheduler.schedule_at_fixed_rate(0s, 1s, takes(10s));
  scheduler.schedule(5s, says("a"));
  scheduler.schedule(15s, says("b"));
  time.advance(25s);
  BOOST_TEST(log == "0 a 10 b 20");
}

BOOST_AUTO_TEST_CASE(real_time_keeps_deadline_order_despite_shared_wake_ups) {
  asio::io_context io;
  takt::scheduler scheduler{io.get_executor()};
  std::mt19937 random{2};
  std::vector<takt::time_point> deadlines;
  const auto first = steady_clock::now() + 30ms;
  for (int i = 0; i < 300; ++i) {
    const takt::time_point deadline = first + random() % 4000 * 1us;
    scheduler.schedule_at(deadline, job{[&deadlines, deadline] { deadlines.push_back(deadline); }});
  }
  io.run();
  BOOST_TEST(deadlines.size() == 300U);
  BOOST_TEST(std::ranges::is_sorted(deadlines));
}

void check_that_nothing_is_early(takt::scheduler& scheduler) {
  std::atomic<int> early = 0;
  auto distant = scheduler.schedule(std::chrono::hours::max(), nothing);
  std::vector<takt::task<>> tasks;
  for (int i = 60; i >= 0; --i) {
    const auto deadline = steady_clock::now() + i * 200us;
    tasks.push_back(scheduler.schedule(
        i * 200us, job{[&early, deadline] { early += steady_clock::now() < deadline ? 1 : 0; }}));
  }
  for (const auto& task : tasks)
    BOOST_REQUIRE(task.wait_for(patience));
  BOOST_TEST(early == 0);
  BOOST_TEST(distant.cancel());
  BOOST_TEST(scheduler.stats().completed == tasks.size());
}

BOOST_AUTO_TEST_CASE(nothing_starts_early_on_any_kind_of_executor) {
  running_context context{2};
  asio::thread_pool pool{2};
  for (const asio::any_io_executor& executor : {asio::any_io_executor{context.io.get_executor()},
                                                {asio::make_strand(context.io)},
                                                {pool.get_executor()}}) {
    takt::scheduler scheduler{executor};
    check_that_nothing_is_early(scheduler);
  }
  for (const auto& threads :
       {takt::threads::single(), takt::threads::fixed(3), takt::threads::cached()}) {
    takt::scheduler scheduler{threads};
    check_that_nothing_is_early(scheduler);
  }
}

// Virtual time has no slack and real time is not exact, so this asks the engine.
BOOST_AUTO_TEST_CASE(slack_is_a_hundredth_of_the_wait_up_to_max_slack) {
  asio::io_context io;
  const auto slack = [&](takt::duration wait, const takt::scheduler_options& options) {
    return takt::detail::engine::create(io.get_executor(), {}, options)->slack_for(wait);
  };
  BOOST_CHECK(slack(10ms, {}) == 100us);
  BOOST_CHECK(slack(1h, {}) == 1ms);
  BOOST_CHECK(slack(1h, {.max_slack = 5ms}) == 5ms);
  BOOST_CHECK(slack(1h, {.max_slack = 0s}) == 0s);
}

BOOST_AUTO_TEST_CASE(a_waiting_task_causes_no_polling) {
  asio::io_context io;
  takt::scheduler scheduler{io.get_executor()};
  const auto task = scheduler.schedule(100ms, nothing);
  BOOST_TEST(io.run() <= 3U);
  BOOST_TEST(task.is_done());
}

BOOST_AUTO_TEST_SUITE_END()
