#include "async_support.hpp"

#include <algorithm>
#include <cstddef>

BOOST_FIXTURE_TEST_SUITE(jitter_option, async_support::fixture)

using namespace async_support;

constexpr takt::duration most = 2s;

/// Checks that the extra delays lie within the limit, and reach both of its ends.
void check_spread(const std::vector<takt::duration>& extras) {
  BOOST_REQUIRE(extras.size() >= 200U);
  const auto [low, high] = std::ranges::minmax(extras);
  BOOST_CHECK(low >= 0s && low < most / 10);
  BOOST_CHECK(high <= most && high > most * 9 / 10);
}

BOOST_AUTO_TEST_CASE(one_shots_are_spread_over_the_limit) {
  for (int i = 0; i < 200; ++i)
    scheduler.schedule(10s, noting(), {.jitter = most});
  time.advance(1min);
  for (auto& start : starts)
    start -= 10s;
  check_spread(starts);
}

BOOST_AUTO_TEST_CASE(it_never_accumulates_at_a_fixed_rate) {
  std::vector<takt::duration> extras;
  const body note = [&](run_context& context) {
    const auto point = origin + 10s * static_cast<int>(context.run_index() + 1);
    BOOST_CHECK(context.scheduled_time() == point);
    extras.push_back(time.now() - point);
  };
  scheduler.schedule_at_fixed_rate(10s, 10s, note, {.jitter = most});
  time.advance(2005s);
  check_spread(extras);
}

BOOST_AUTO_TEST_CASE(it_is_drawn_anew_for_each_fixed_delay) {
  scheduler.schedule_with_fixed_delay(0s, 10s, noting(), {.jitter = most});
  time.advance(1h);
  std::vector<takt::duration> extras;
  for (std::size_t i = 1; i < starts.size(); ++i)
    extras.push_back(starts[i] - starts[i - 1] - 10s);
  check_spread(extras);
}

BOOST_AUTO_TEST_CASE(it_applies_to_wall_clock_times) {
  for (int i = 0; i < 200; ++i)
    scheduler.schedule_at(time.wall_now() + 10s, noting(), {.jitter = most});
  time.advance(1min);
  for (auto& start : starts)
    start -= 10s;
  check_spread(starts);
}

BOOST_AUTO_TEST_CASE(it_is_repeatable_under_virtual_time) {
  const auto draw = [] {
    fixture with;
    with.scheduler.schedule_at_fixed_rate(0s, 10s, with.noting(), {.jitter = most});
    with.time.advance(1min);
    return with.timeline();
  };
  BOOST_TEST(draw() == draw());
}

BOOST_AUTO_TEST_CASE(real_schedulers_draw_differently) {
  const auto draw = [this] {
    takt::scheduler real{io.get_executor()};
    real.schedule_at(takt::time_point{}, nothing(), {.jitter = 1000h});
    return real.tasks().at(0).next_run;
  };
  BOOST_CHECK(draw() != draw());
}

BOOST_AUTO_TEST_CASE(it_is_not_counted_as_lateness) {
  scheduler.schedule(1s, noting(), {.jitter = most});
  scheduler.schedule_at_fixed_rate(0s, 10s, noting(), {.jitter = most});
  time.advance(25s);
  BOOST_TEST(starts.size() == 4U);
  BOOST_TEST(scheduler.stats().lateness.max.count() == 0);
}

BOOST_AUTO_TEST_CASE(a_huge_one_saturates) {
  for (int i = 0; i < 20; ++i)
    scheduler.schedule(std::chrono::years{250}, noting(), {.jitter = std::chrono::hours::max()});
  time.advance(std::chrono::years{200});
  BOOST_TEST(starts.empty());
}

BOOST_AUTO_TEST_SUITE_END()
