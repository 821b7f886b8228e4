#include "support/async_support.hpp"

#include <algorithm>
#include <cstddef>

BOOST_FIXTURE_TEST_SUITE(retry, async_support::fixture)

using namespace async_support;

/// Checks that the wait before each further attempt lies in the upper half of its ceiling.
void check_waits(const std::vector<takt::duration>& attempts,
                 const std::vector<takt::duration>& ceilings) {
  BOOST_REQUIRE(attempts.size() == ceilings.size() + 1);
  for (std::size_t i = 0; i < ceilings.size(); ++i) {
    const takt::duration wait = attempts[i + 1] - attempts[i];
    BOOST_TEST(wait.count() >= ceilings[i].count() / 2);
    BOOST_TEST(wait.count() <= ceilings[i].count());
  }
}

BOOST_AUTO_TEST_CASE(the_first_success_is_the_result_and_nothing_is_reported) {
  const int_body third_time = [this](run_context& context) {
    note_start();
    if (context.run_index() < 2)
      throw std::runtime_error("not yet");
    return 42;
  };
  auto task = scheduler.retry({}, third_time);
  BOOST_TEST(!task.is_periodic());
  time.advance(1h);
  BOOST_REQUIRE(task.state() == task_state::completed);
  BOOST_TEST(task.get() == 42);
  task = {};
  check_waits(starts, {100ms, 200ms});
  BOOST_TEST(starts[0].count() == 0);
  BOOST_TEST(reports.empty());
  BOOST_TEST(scheduler.stats().failed == 0U);
}

BOOST_AUTO_TEST_CASE(waits_double_up_to_the_maximum) {
  scheduler.retry({.first = 1s, .max = 10s, .attempts = 8}, noting(throwing("always")));
  time.advance(1h);
  check_waits(starts, {1s, 2s, 4s, 8s, 10s, 10s, 10s});
}

BOOST_AUTO_TEST_CASE(the_maximum_also_bounds_the_first_wait) {
  scheduler.retry({.first = 1h, .max = 1s, .attempts = 3}, noting(throwing("always")));
  time.advance(1h);
  check_waits(starts, {1s, 1s});
}

BOOST_AUTO_TEST_CASE(waits_cover_the_upper_half_however_many_there_are) {
  scheduler.retry({.first = 1s, .max = 1s, .attempts = 201}, noting(throwing("always")));
  time.advance(1h);
  check_waits(starts, std::vector<takt::duration>(200, 1s));
  std::vector<takt::duration> waits;
  for (std::size_t i = 1; i < starts.size(); ++i)
    waits.push_back(starts[i] - starts[i - 1]);
  const auto [low, high] = std::ranges::minmax(waits);
  BOOST_CHECK(low < 550ms && high > 950ms);
}

BOOST_AUTO_TEST_CASE(doubling_saturates) {
  const auto task = scheduler.retry({.first = 1h, .max = std::chrono::hours::max(), .attempts = 99},
                                    noting(throwing("always")));
  for (int attempt = 1; attempt < 98; ++attempt) {
    poll();
    BOOST_REQUIRE(task.delay() >= 30min * (1LL << std::min(attempt - 1, 20)));
    task.run_now();
  }
  BOOST_TEST(starts.size() == 97U);
}

BOOST_AUTO_TEST_CASE(a_wait_counts_from_the_end_of_the_attempt) {
  scheduler.retry({.first = 1s, .attempts = 2}, noting([this](run_context&) {
                    time.spend(10s);
                    throw std::runtime_error("slowly");
                  }));
  time.advance(1h);
  BOOST_REQUIRE(starts.size() == 2U);
  BOOST_CHECK(starts[1] >= 10500ms && starts[1] <= 11s);
}

BOOST_AUTO_TEST_CASE(only_the_last_exception_is_reported) {
  const body numbered = [](run_context& context) {
    throw std::runtime_error(std::to_string(context.run_index() + 1));
  };
  scheduler.retry({.attempts = 3}, numbered, {.name = "connect"});
  time.advance(1h);
  BOOST_REQUIRE(reports.size() == 1U);
  BOOST_TEST(reports[0].what() == "3");
  BOOST_TEST(reports[0].task.name == "connect");
  BOOST_TEST(reports[0].task.runs == 3U);
  BOOST_TEST(scheduler.stats().failed == 1U);
}

BOOST_AUTO_TEST_CASE(one_attempt_means_no_retry) {
  const auto task = scheduler.retry({.attempts = 1}, throwing("once"));
  poll();
  BOOST_TEST(message_of(error_of(task)) == "once");
}

BOOST_AUTO_TEST_CASE(waits_are_repeatable_under_virtual_time) {
  const auto draw = [] {
    fixture with;
    with.scheduler.retry({}, with.noting(throwing("always")));
    with.time.advance(1h);
    return with.timeline();
  };
  BOOST_TEST(draw() == draw());
}

BOOST_AUTO_TEST_CASE(cancel_between_attempts_ends_it) {
  const auto task = scheduler.retry({}, noting(throwing("always")));
  poll();
  BOOST_TEST(task.state() == task_state::waiting);
  BOOST_TEST(task.cancel());
  time.advance(1h);
  BOOST_TEST(task.state() == task_state::cancelled);
  BOOST_TEST(timeline() == "0");
}

BOOST_AUTO_TEST_CASE(cancel_during_an_attempt_makes_it_the_last) {
  takt::task<> task;
  task = scheduler.retry({}, noting([&](run_context&) {
                           BOOST_TEST(!task.cancel());
                           throw std::runtime_error("its own outcome");
                         }));
  time.advance(1h);
  BOOST_TEST(message_of(error_of(task)) == "its own outcome");
  BOOST_TEST(timeline() == "0");
}

BOOST_AUTO_TEST_CASE(after_shutdown_it_goes_on_only_if_one_shots_do) {
  for (const bool goes_on : {true, false}) {
    fixture with{{.run_delayed_after_shutdown = goes_on}};
    const auto task = with.scheduler.retry({.attempts = 3}, with.noting(throwing("always")));
    with.poll();
    with.scheduler.shutdown();
    with.time.advance(1h);
    BOOST_TEST(with.starts.size() == (goes_on ? 3U : 1U));
    BOOST_TEST(task.state() == (goes_on ? task_state::failed : task_state::cancelled));
  }
}

BOOST_AUTO_TEST_CASE(an_attempt_that_times_out_is_tried_again) {
  const auto task = scheduler.retry({.first = 0s, .attempts = 3}, sleeping(1h), {.timeout = 2s});
  time.advance(1min);
  BOOST_TEST(timeline() == "0 2 4");
  BOOST_TEST(code_of(error_of(task)) == timed_out);
}

BOOST_AUTO_TEST_SUITE_END()
