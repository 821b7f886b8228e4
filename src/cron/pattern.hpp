#pragma once

#include "cron/value_set.hpp"

#include <array>
#include <vector>

namespace takt::detail {

/// The clock readings that a cron expression matches. It knows nothing of dialects or time zones.
struct cron_pattern {
  value_set seconds;
  value_set minutes;
  value_set hours;
  value_set months;
  std::vector<unsigned> years; // sorted; empty for every year

  // The day-of-month field.
  value_set days;
  value_set days_before_last;     // L-n, with L as 0
  value_set workdays_near;        // nW
  value_set workdays_before_last; // L-nW, with LW as 0

  // The weekday field. Sunday is 0.
  value_set weekdays;
  value_set last_weekdays;               // dL
  std::array<value_set, 5> nth_weekdays; // d#n, at index n - 1

  /// A day must match both day fields, and not just one.
  bool both_day_fields = false;

  /// nW matches nothing in a month whose last day is day n and a Sunday.
  bool workday_skips_final_sunday = false;

  /// The job is meant for certain times of day, and not to run all through an hour or a day. It is
  /// neither lost nor doubled when the clocks change.
  bool fixed_time = false;
};

} // namespace takt::detail
