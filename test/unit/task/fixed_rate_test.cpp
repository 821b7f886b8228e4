#include <takt/detail/task/recurrence/fixed_rate.hpp>

#include <boost/test/unit_test.hpp>

#include <chrono>
#include <cstdint>

BOOST_AUTO_TEST_SUITE(fixed_rates)

using namespace std::chrono_literals;
using takt::duration;
using takt::missed_runs;
using takt::time_point;

constexpr time_point point{1h};

// A fixed rate whose next point on the grid is `point`.
struct grid {
  time_point after_run_until(time_point end) {
    record.ended = end;
    return rule.next(record, {point - period, policy, {}, random}).value().due;
  }

  time_point after_pause_until(time_point end) {
    return rule.after_pause(end, {point, policy, {}, random});
  }

  std::uint64_t missed() {
    rule.on_start(record, {point, policy, {}, random});
    return record.missed;
  }

  duration period;
  missed_runs policy;
  takt::detail::fixed_rate rule{period};
  takt::detail::jitter_source random{0};
  takt::detail::run_record record{{}};
};

BOOST_AUTO_TEST_CASE(a_point_that_has_not_passed_stands_under_every_policy) {
  for (const auto policy : {missed_runs::catch_up, missed_runs::skip, missed_runs::shift}) {
    for (const auto now : {point - 1s, point}) {
      grid rate{10s, policy};
      BOOST_CHECK(rate.after_run_until(now) == point);
      BOOST_TEST(rate.missed() == 0U);
    }
  }
}

BOOST_AUTO_TEST_CASE(catch_up_keeps_a_passed_point_and_shift_moves_it_to_now) {
  BOOST_CHECK((grid{10s, missed_runs::catch_up}.after_run_until(point + 35s) == point));
  BOOST_CHECK((grid{10s, missed_runs::shift}.after_run_until(point + 35s) == point + 35s));
}

BOOST_AUTO_TEST_CASE(skip_agrees_with_walking_the_grid) {
  for (duration period = 1ns; period < 6ns; ++period) {
    for (auto now = point; now < point + 20ns; now += 1ns) {
      auto due = point;
      std::uint64_t missed = 0;
      for (; due < now; due += period)
        ++missed;
      grid rate{period, missed_runs::skip};
      BOOST_CHECK(rate.after_run_until(now) == due);
      BOOST_TEST(rate.missed() == missed);
    }
  }
}

BOOST_AUTO_TEST_CASE(skip_saturates_for_a_huge_period) {
  grid rate{duration::max(), missed_runs::skip};
  BOOST_CHECK(rate.after_run_until(point + 1s) == takt::detail::never);
}

BOOST_AUTO_TEST_CASE(a_pause_leaves_the_last_passed_point_and_skip_counts_the_others) {
  for (const auto policy : {missed_runs::catch_up, missed_runs::skip}) {
    grid rate{10s, policy};
    BOOST_CHECK(rate.after_pause_until(point + 9s) == point);
    BOOST_TEST(rate.missed() == 0U);
    BOOST_CHECK(rate.after_pause_until(point + 35s) == point + 30s);
    BOOST_TEST(rate.missed() == (policy == missed_runs::skip ? 3U : 0U));
    BOOST_CHECK(rate.after_pause_until(point + 10s) == point + 10s);
  }
  BOOST_CHECK((grid{10s, missed_runs::shift}.after_pause_until(point + 35s) == point + 35s));
}

BOOST_AUTO_TEST_SUITE_END()
