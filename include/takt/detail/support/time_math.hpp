#pragma once

// Saturating arithmetic on times, and the checks of durations that users pass.

#include <takt/time_span.hpp>

#include <algorithm>
#include <chrono>
#include <stdexcept>
#include <string>

namespace takt::detail {

/// A deadline that is never reached.
inline constexpr time_point never = (time_point::max)();

template <class Clock>
constexpr std::chrono::time_point<Clock, duration>
saturating_add(std::chrono::time_point<Clock, duration> time, duration offset) noexcept {
  using result = std::chrono::time_point<Clock, duration>;
  if (offset > duration::zero() && time > (result::max)() - offset)
    return (result::max)();
  if (offset < duration::zero() && time < (result::min)() - offset)
    return (result::min)();
  return time + offset;
}

/// How long from `now` until `time`: zero if it has passed, and saturating.
template <class Clock>
constexpr duration time_until(std::chrono::time_point<Clock, duration> time,
                              std::chrono::time_point<Clock, duration> now) noexcept {
  if (time <= now)
    return duration::zero();
  return time > saturating_add(now, (duration::max)()) ? (duration::max)() : time - now;
}

/// `time` in takt's units, rounded up and saturated.
template <class Clock, class Duration>
constexpr std::chrono::time_point<Clock, duration>
to_time_point(std::chrono::time_point<Clock, Duration> time) {
  return std::chrono::time_point<Clock, duration>{time_span{time.time_since_epoch()}.get("time")};
}

/// How far the wall clock is ahead of the steady one, from a reading of each.
constexpr duration offset_at(wall_time_point wall_now, time_point now) noexcept {
  return saturating_add(wall_now, -now.time_since_epoch()).time_since_epoch();
}

/// The wall clock has been set back.
struct step_back {
  /// The earliest time that the clock may have shown since. The step lay between two readings.
  wall_time_point since;
  /// Whether it went so far that the old time is taken to have been wrong.
  bool is_correction;
};

/// A negative value is zero. Like the next two, it throws for a NaN, and names `argument`.
constexpr duration or_zero(time_span span, const char* argument) {
  return (std::max)(span.get(argument), duration::zero());
}

inline duration not_negative(time_span span, const char* argument) {
  if (span.get(argument) < duration::zero())
    throw std::invalid_argument(std::string("takt: ") + argument + " must not be negative");
  return span.get();
}

inline duration positive(time_span span, const char* argument) {
  if (span.get(argument) <= duration::zero())
    throw std::invalid_argument(std::string("takt: ") + argument + " must be positive");
  return span.get();
}

} // namespace takt::detail
