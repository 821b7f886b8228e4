#include "support/async_support.hpp"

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

BOOST_AUTO_TEST_CASE(a_step_of_the_wall_clock_does_not_draw_it_again) {
  const auto starts_with = [](takt::duration step) {
    fixture with;
    for (int i = 0; i < 50; ++i)
      with.scheduler.schedule_at(with.time.wall_now() + 1h, with.noting(), {.jitter = 10min});
    with.time.advance(30min);
    with.time.set_wall_time(with.time.wall_now() + step);
    with.time.advance(2h);
    for (auto& start : with.starts)
      start += step;
    return with.starts;
  };
  for (const takt::duration step : {takt::duration{2ms}, takt::duration{-5min}})
    BOOST_CHECK(starts_with(step) == starts_with({}));
}

BOOST_AUTO_TEST_CASE(one_that_spans_several_occurrences_loses_none_and_keeps_its_bound) {
  const auto midnight = time.wall_now();
  int runs = 0;
  const body check = [&](run_context& context) {
    BOOST_REQUIRE(context.scheduled_wall_time() == midnight + ++runs * 5min);
    BOOST_CHECK(time.wall_now() - *context.scheduled_wall_time() <= 12min);
  };
  scheduler.schedule(every{5min}, check, {.jitter = 12min});
  time.advance(24h + 12min);
  BOOST_TEST(runs >= 288);
}

BOOST_AUTO_TEST_CASE(it_neither_skips_a_run_nor_shifts_the_grid) {
  for (const auto policy : {takt::missed_runs::skip, takt::missed_runs::shift}) {
    fixture with;
    const body check = [&](run_context& context) {
      const auto point = with.origin + 1s * static_cast<int>(context.run_index());
      BOOST_REQUIRE(context.scheduled_time() == point);
      BOOST_CHECK(with.time.now() - point <= most);
    };
    with.scheduler.schedule_at_fixed_rate(0s, 1s, check, {.jitter = most, .missed_runs = policy});
    with.time.advance(102s);
    BOOST_TEST(with.scheduler.stats().runs > 100U);
  }
}

BOOST_AUTO_TEST_SUITE_END()
