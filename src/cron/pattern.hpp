#pragma once

#include <array>
#include <bit>
#include <cstdint>
#include <optional>

namespace takt::detail {

/// A set of numbers below 64. Every argument must be below 64 too.
class value_set {
public:
  void insert(unsigned value) { bits_ |= std::uint64_t{1} << value; }

  [[nodiscard]] bool contains(unsigned value) const { return (bits_ >> value & 1U) != 0; }

  /// The smallest member that is not below `value`.
  [[nodiscard]] std::optional<unsigned> first_from(unsigned value) const {
    const std::uint64_t rest = bits_ >> value;
    if (rest == 0)
      return std::nullopt;
    return value + static_cast<unsigned>(std::countr_zero(rest));
  }

private:
  std::uint64_t bits_ = 0;
};

/// The clock readings that a cron expression matches. It knows nothing of time zones.
struct cron_pattern {
  value_set seconds;
  value_set minutes;
  value_set hours;
  value_set months;

  // The day-of-month field.
  value_set days;
  value_set days_before_last; // L-n, with L as 0
  value_set workdays_near;    // nW
  bool last_workday = false;  // LW

  // The weekday field. Sunday is 0, never 7.
  value_set weekdays;
  value_set last_weekdays;               // dL
  std::array<value_set, 5> nth_weekdays; // d#n, at index n - 1

  /// A day must match both day fields, and not just one.
  bool both_day_fields = false;

  /// Neither the minute nor the hour field starts with `*`. Such a job is neither lost nor
  /// doubled when the clocks change.
  bool fixed_time = false;
};

} // namespace takt::detail
