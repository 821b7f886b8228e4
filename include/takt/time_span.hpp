#pragma once

#include <chrono>
#include <cstdint>
#include <limits>
#include <ratio>
#include <stdexcept>
#include <string>
#include <type_traits>
#include <utility>

namespace takt {

/// The units in which takt reports time.
using duration = std::chrono::nanoseconds;
using time_point = std::chrono::time_point<std::chrono::steady_clock, duration>;
using wall_time_point = std::chrono::time_point<std::chrono::system_clock, duration>;

/// The type of every duration that takt is given. Any `std::chrono::duration` converts to it,
/// rounding up and saturating, so `0.5s` and `hours::max()` mean what they say.
class time_span {
public:
  constexpr time_span() noexcept = default;

  template <class Rep, class Period>
  constexpr time_span(std::chrono::duration<Rep, Period> value) noexcept
      : count_(convert<std::ratio_divide<Period, std::nano>>(value.count())) {}

  /// @throws std::invalid_argument for a NaN, naming `argument`.
  [[nodiscard]] constexpr duration get(const char* argument = "a duration") const {
    if (count_ == not_a_number)
      refuse(argument, "is not a number");
    return duration{count_};
  }

  /// Like `get`, but a negative value is zero.
  [[nodiscard]] constexpr duration or_zero(const char* argument) const {
    return get(argument).count() < 0 ? duration::zero() : duration{count_};
  }

  /// Like `get`, but also throws for a negative value.
  [[nodiscard]] constexpr duration not_negative(const char* argument) const {
    if (get(argument).count() < 0)
      refuse(argument, "must not be negative");
    return duration{count_};
  }

  /// Like `get`, but also throws for zero or a negative value.
  [[nodiscard]] constexpr duration positive(const char* argument) const {
    if (get(argument).count() <= 0)
      refuse(argument, "must be positive");
    return duration{count_};
  }

  friend constexpr bool operator==(time_span, time_span) = default;

private:
  static constexpr std::int64_t most = std::numeric_limits<std::int64_t>::max();
  // A NaN is carried to the place that knows the argument's name.
  static constexpr std::int64_t not_a_number = -most - 1;

  [[noreturn]] static void refuse(const char* argument, const char* fault) {
    throw std::invalid_argument(std::string("takt: ") + argument + ' ' + fault);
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

namespace detail {

/// A deadline that is never reached.
inline constexpr time_point never = time_point::max();

template <class Clock>
constexpr std::chrono::time_point<Clock, duration>
saturating_add(std::chrono::time_point<Clock, duration> time, duration offset) noexcept {
  using result = std::chrono::time_point<Clock, duration>;
  if (offset > duration::zero() && time > result::max() - offset)
    return result::max();
  if (offset < duration::zero() && time < result::min() - offset)
    return result::min();
  return time + offset;
}

/// How long from `now` until `time`: zero if it has passed, and saturating.
template <class Clock>
constexpr duration time_until(std::chrono::time_point<Clock, duration> time,
                              std::chrono::time_point<Clock, duration> now) noexcept {
  if (time <= now)
    return duration::zero();
  return time > saturating_add(now, duration::max()) ? duration::max() : time - now;
}

/// `time` in takt's units, rounded up and saturated.
template <class Clock, class Duration>
constexpr std::chrono::time_point<Clock, duration>
to_time_point(std::chrono::time_point<Clock, Duration> time) {
  return std::chrono::time_point<Clock, duration>{time_span{time.time_since_epoch()}.get("time")};
}

} // namespace detail
} // namespace takt
