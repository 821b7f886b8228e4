#include <takt/detail/support/time_math.hpp>
#include <takt/time_span.hpp>

#include <boost/test/unit_test.hpp>

#include <chrono>
#include <cstdint>
#include <limits>
#include <ratio>
#include <stdexcept>
#include <string_view>

BOOST_AUTO_TEST_SUITE(time_spans)

using namespace std::chrono_literals;
using takt::time_point;
using takt::time_span;
using fractional = std::chrono::duration<double>;
using picoseconds = std::chrono::duration<std::int64_t, std::pico>;

constexpr std::int64_t most = std::numeric_limits<std::int64_t>::max();
constexpr double infinity = std::numeric_limits<double>::infinity();

std::int64_t nanoseconds(time_span span) {
  return span.get().count();
}

BOOST_AUTO_TEST_CASE(whole_units_convert_exactly) {
  BOOST_TEST(nanoseconds({}) == 0);
  BOOST_TEST(nanoseconds(2h) == 7'200'000'000'000);
  BOOST_TEST(nanoseconds(-3ms) == -3'000'000);
  BOOST_TEST(nanoseconds(std::chrono::duration<std::uint8_t>{200}) == 200'000'000'000);
  BOOST_TEST(nanoseconds(takt::duration{most - 1}) == most - 1);
}

BOOST_AUTO_TEST_CASE(a_part_of_a_nanosecond_rounds_up) {
  BOOST_TEST(nanoseconds(picoseconds{1}) == 1);
  BOOST_TEST(nanoseconds(picoseconds{2000}) == 2);
  BOOST_TEST(nanoseconds(picoseconds{2001}) == 3);
  BOOST_TEST(nanoseconds(picoseconds{-1999}) == -1);
  BOOST_TEST(nanoseconds(std::chrono::duration<int, std::ratio<1, 3>>{1}) == 333'333'334);
  BOOST_TEST(nanoseconds(fractional{1e-30}) == 1);
}

BOOST_AUTO_TEST_CASE(decimal_fractions_mean_what_they_say) {
  BOOST_TEST(nanoseconds(0.5s) == 500'000'000);
  BOOST_TEST(nanoseconds(0.1s) == 100'000'000);
  for (std::int64_t milliseconds = 1; milliseconds <= 2000; ++milliseconds)
    BOOST_REQUIRE_EQUAL(nanoseconds(fractional{static_cast<double>(milliseconds) / 1000}),
                        milliseconds * 1'000'000);
}

BOOST_AUTO_TEST_CASE(huge_values_saturate_in_both_directions) {
  BOOST_TEST(nanoseconds(std::chrono::hours::max()) == most);
  BOOST_TEST(nanoseconds(std::chrono::duration<std::uint64_t, std::nano>::max()) == most);
  BOOST_TEST(nanoseconds(std::chrono::seconds{most / 1'000'000'000 + 1}) == most);
  BOOST_TEST(nanoseconds(fractional{infinity}) == most);
  BOOST_TEST(nanoseconds(std::chrono::hours::min()) == -most);
  BOOST_TEST(nanoseconds(takt::duration::min()) == -most);
  BOOST_TEST(nanoseconds(fractional{-infinity}) == -most);
}

BOOST_AUTO_TEST_CASE(a_nan_is_refused_under_the_name_of_its_argument) {
  const time_span nan = fractional{std::numeric_limits<double>::quiet_NaN()};
  const auto names_it = [](const std::invalid_argument& error) {
    return std::string_view{error.what()} == "takt: period is not a number";
  };
  BOOST_CHECK_EXCEPTION((void)nan.get("period"), std::invalid_argument, names_it);
  using namespace takt::detail;
  for (const auto read : {&or_zero, &not_negative, &positive})
    BOOST_CHECK_EXCEPTION(read(nan, "period"), std::invalid_argument, names_it);
}

BOOST_AUTO_TEST_CASE(each_reading_has_its_own_rule_at_zero) {
  BOOST_TEST(takt::detail::or_zero(time_span{-1ns}, "delay").count() == 0);
  BOOST_TEST(takt::detail::or_zero(time_span{1ns}, "delay").count() == 1);
  BOOST_TEST(takt::detail::not_negative(time_span{0ns}, "jitter").count() == 0);
  BOOST_CHECK_THROW((void)takt::detail::not_negative(time_span{-1ns}, "jitter"),
                    std::invalid_argument);
  BOOST_TEST(takt::detail::positive(time_span{1ns}, "period").count() == 1);
  BOOST_CHECK_THROW((void)takt::detail::positive(time_span{0ns}, "period"), std::invalid_argument);
}

BOOST_AUTO_TEST_CASE(time_arithmetic_saturates) {
  using takt::detail::saturating_add;
  using takt::detail::time_until;
  BOOST_CHECK(saturating_add(time_point{1s}, 2s) == time_point{3s});
  BOOST_CHECK(saturating_add(time_point{1s}, takt::duration::max()) == time_point::max());
  BOOST_CHECK(saturating_add(time_point{-1s}, takt::duration::min()) == time_point::min());
  BOOST_CHECK(time_until(time_point{3s}, time_point{1s}) == 2s);
  BOOST_CHECK(time_until(time_point::min(), time_point{1s}) == 0s);
  BOOST_CHECK(time_until(time_point::max(), time_point{-1s}) == takt::duration::max());
  BOOST_CHECK(takt::detail::to_time_point(std::chrono::sys_seconds::max()) ==
              takt::wall_time_point::max());
}

BOOST_AUTO_TEST_SUITE_END()
