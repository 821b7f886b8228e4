#pragma once

#include <takt/detail/config.hpp>

#include <chrono>
#include <cstdint>
#include <limits>
#include <ratio>
#include <stdexcept>
#include <string>
#include <type_traits>
#include <utility>

namespace takt {

/// The unit in which takt reports time.
using duration = std::chrono::nanoseconds;
/// A time on the steady clock.
using time_point = std::chrono::time_point<std::chrono::steady_clock, duration>;
/// A time on the system clock.
using wall_time_point = std::chrono::time_point<std::chrono::system_clock, duration>;

/// The type of every duration that takt is given. Any `std::chrono::duration` converts to it,
/// rounding up and saturating, so `0.5s` and `hours::max()` mean what they say.
class time_span {
public:
  /// Zero.
  constexpr time_span() noexcept = default;

  /// A NaN is kept, and refused by the call that it is passed to.
  template <class Rep, class Period>
  constexpr time_span(std::chrono::duration<Rep, Period> value) noexcept
      : count_(convert<std::ratio_divide<Period, std::nano>>(value.count())) {}

  /// Its value.
  /// @throws std::invalid_argument for a NaN, naming `argument`.
  [[nodiscard]] constexpr duration get(const char* argument = "a duration") const {
    if (count_ == not_a_number)
      throw_not_a_number(argument);
    return duration{count_};
  }

  /// Compares the rounded values.
  friend constexpr bool operator==(time_span, time_span) = default;

private:
  static constexpr std::int64_t most = (std::numeric_limits<std::int64_t>::max)();
  // A NaN is carried to the place that knows the argument's name.
  static constexpr std::int64_t not_a_number = -most - 1;

  [[noreturn]] static void throw_not_a_number(const char* argument) {
    throw std::invalid_argument(std::string("takt: ") + argument + " is not a number");
  }

  template <class Scale, class Rep>
  static constexpr std::int64_t convert(Rep count) noexcept {
    if constexpr (std::is_integral_v<Rep> && Scale::den == 1) {
      if (std::cmp_greater(count, most / Scale::num))
        return most;
      if (std::cmp_less(count, -most / Scale::num))
        return -most;
      return static_cast<std::int64_t>(count) * Scale::num;
    } else {
      return round_up(static_cast<long double>(count) * Scale::num / Scale::den,
                      static_cast<long double>(std::numeric_limits<Rep>::epsilon()));
    }
  }

  static constexpr std::int64_t round_up(long double value, long double epsilon) noexcept {
    if (value >= static_cast<long double>(most))
      return most;
    if (value <= -static_cast<long double>(most))
      return -most;
    if (!(value < static_cast<long double>(most)))
      return not_a_number;
    const auto whole = static_cast<std::int64_t>(value);
    const long double rest = value - static_cast<long double>(whole);
    // 0.1 has no exact binary form, and its last bit is no reason to add a nanosecond.
    const bool noise = rest < 0.5L && rest <= value * epsilon;
    return rest > 0 && !noise ? whole + 1 : whole;
  }

  std::int64_t count_ = 0;
};

} // namespace takt
