#include <takt/detail/task/next_run.hpp>

#include <boost/test/unit_test.hpp>

#include <algorithm>
#include <chrono>
#include <cstdint>
#include <set>
#include <stdexcept>

BOOST_AUTO_TEST_SUITE(next_run)

using namespace std::chrono_literals;
using takt::duration;
using takt::missed_runs;
using takt::detail::after_pause;
using takt::detail::backoff_sequence;
using takt::detail::jitter_source;
using takt::detail::next_fixed_rate_run;

constexpr takt::time_point point{1h};

BOOST_AUTO_TEST_CASE(a_point_that_has_not_passed_stands_under_every_policy) {
  for (const auto policy : {missed_runs::catch_up, missed_runs::skip, missed_runs::shift}) {
    for (const auto now : {point - 1s, point}) {
      const auto next = next_fixed_rate_run(point, 10s, policy, now);
      BOOST_CHECK(next.due == point);
      BOOST_CHECK(next.wait == 10s);
      BOOST_TEST(next.missed == 0U);
    }
  }
}

BOOST_AUTO_TEST_CASE(catch_up_keeps_a_passed_point_and_shift_moves_it_to_now) {
  BOOST_CHECK(next_fixed_rate_run(point, 10s, missed_runs::catch_up, point + 35s).due == point);
  BOOST_CHECK(next_fixed_rate_run(point, 10s, missed_runs::shift, point + 35s).due == point + 35s);
}

BOOST_AUTO_TEST_CASE(skip_agrees_with_walking_the_grid) {
  for (duration period = 1ns; period < 6ns; ++period) {
    for (auto now = point; now < point + 20ns; now += 1ns) {
      auto due = point;
      std::uint64_t missed = 0;
      for (; due < now; due += period)
        ++missed;
      const auto next = next_fixed_rate_run(point, period, missed_runs::skip, now);
      BOOST_CHECK(next.due == due);
      BOOST_TEST(next.missed == missed);
    }
  }
}

BOOST_AUTO_TEST_CASE(skip_saturates_for_a_huge_period) {
  BOOST_CHECK(next_fixed_rate_run(point, duration::max(), missed_runs::skip, point + 1s).due ==
              takt::detail::never);
}

BOOST_AUTO_TEST_CASE(a_pause_leaves_the_last_passed_point_and_counts_the_others) {
  for (const auto policy : {missed_runs::catch_up, missed_runs::skip}) {
    BOOST_CHECK(after_pause(point, 10s, policy, point + 35s).due == point + 30s);
    BOOST_TEST(after_pause(point, 10s, policy, point + 35s).missed == 3U);
    BOOST_CHECK(after_pause(point, 10s, policy, point + 10s).due == point + 10s);
    BOOST_TEST(after_pause(point, 10s, policy, point + 9s).missed == 0U);
  }
  BOOST_CHECK(after_pause(point, 10s, missed_runs::shift, point + 35s).due == point + 35s);
}

BOOST_AUTO_TEST_CASE(random_durations_cover_their_range_with_both_ends) {
  jitter_source random{1};
  std::set<duration> seen;
  for (int draw = 0; draw < 200; ++draw)
    seen.insert(random.up_to(3ns));
  BOOST_CHECK((seen == std::set<duration>{0ns, 1ns, 2ns, 3ns}));
  BOOST_CHECK(random.up_to(0ns) == 0ns);
  BOOST_CHECK(random.up_to(duration::max()) >= 0ns);
}

BOOST_AUTO_TEST_CASE(backoff_draws_from_the_upper_half_of_a_doubling_ceiling) {
  for (std::uint64_t seed = 0; seed < 20; ++seed) {
    jitter_source random{seed};
    backoff_sequence waits{{.first = 1s, .max = 5s, .attempts = 6}};
    for (const duration ceiling : {1s, 2s, 4s, 5s, 5s}) {
      BOOST_REQUIRE(!waits.exhausted());
      const duration wait = waits.next(random);
      BOOST_CHECK(wait >= ceiling / 2 && wait <= ceiling);
    }
    BOOST_TEST(waits.exhausted());
  }
}

BOOST_AUTO_TEST_CASE(backoff_never_overflows_or_starts_above_its_maximum) {
  jitter_source random{1};
  backoff_sequence unbounded{{.first = 1s, .max = std::chrono::hours::max(), .attempts = 100}};
  duration shortest = duration::max();
  while (!unbounded.exhausted())
    shortest = std::min(shortest, unbounded.next(random));
  BOOST_CHECK(shortest >= 500ms);
  backoff_sequence capped{{.first = 1h, .max = 1s}};
  BOOST_CHECK(capped.next(random) <= 1s);
}

BOOST_AUTO_TEST_CASE(backoff_refuses_negative_waits_and_no_attempts) {
  for (const takt::backoff& policy :
       {takt::backoff{.first = -1s}, {.max = -1s}, {.attempts = 0}, {.attempts = -1}})
    BOOST_CHECK_THROW(backoff_sequence{policy}, std::invalid_argument);
}

BOOST_AUTO_TEST_SUITE_END()
