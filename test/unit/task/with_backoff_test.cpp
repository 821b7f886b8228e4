#include <takt/detail/task/recurrence/with_backoff.hpp>

#include <boost/test/unit_test.hpp>

#include <algorithm>
#include <chrono>
#include <cstdint>
#include <stdexcept>
#include <vector>

BOOST_AUTO_TEST_SUITE(backoffs)

using namespace std::chrono_literals;
using takt::duration;
using takt::detail::with_backoff;

// The waits of a task whose every attempt fails.
std::vector<duration> waits_of(const takt::backoff& policy, std::uint64_t seed = 1) {
  takt::detail::jitter_source random{seed};
  with_backoff rule{policy};
  std::vector<duration> waits;
  for (takt::detail::run_record run{{}}; rule.prepare_next(run); ++run.index)
    waits.push_back(rule.next(run, {{}, {}, {}, random}).value().due - run.ended);
  return waits;
}

BOOST_AUTO_TEST_CASE(backoff_draws_from_the_upper_half_of_a_doubling_ceiling) {
  const std::vector<duration> ceilings{1s, 2s, 4s, 5s, 5s};
  const auto in_upper_half = [](duration wait, duration ceiling) {
    return wait >= ceiling / 2 && wait <= ceiling;
  };
  for (std::uint64_t seed = 0; seed < 20; ++seed)
    BOOST_TEST(std::ranges::equal(waits_of({.first = 1s, .max = 5s, .attempts = 6}, seed), ceilings,
                                  in_upper_half));
}

BOOST_AUTO_TEST_CASE(backoff_never_overflows_or_starts_above_its_maximum) {
  const auto unbounded = waits_of({.first = 1s, .max = std::chrono::hours::max(), .attempts = 100});
  BOOST_CHECK(std::ranges::min(unbounded) >= 500ms);
  BOOST_CHECK(waits_of({.first = 1h, .max = 1s}).at(0) <= 1s);
}

BOOST_AUTO_TEST_CASE(backoff_refuses_negative_waits_and_no_attempts) {
  for (const takt::backoff& policy :
       {takt::backoff{.first = -1s}, {.max = -1s}, {.attempts = 0}, {.attempts = -1}})
    BOOST_CHECK_THROW(with_backoff{policy}, std::invalid_argument);
}

BOOST_AUTO_TEST_SUITE_END()
