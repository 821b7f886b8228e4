#include "zoned_search.hpp"

#include "cron_search.hpp"

#include <algorithm>

namespace takt::detail {
namespace {

namespace chrono = std::chrono;
using namespace std::chrono_literals;
using chrono::local_seconds;
using chrono::sys_seconds;
using civil_lookup = cctz::time_zone::civil_lookup;

// Two days of margin, because no clock is that far from UTC.
constexpr sys_seconds earliest = chrono::sys_days{first_cron_year / 1 / 1} - 48h;
constexpr sys_seconds latest = chrono::sys_days{last_cron_year / 12 / 31} + 48h;
constexpr local_seconds first_reading = chrono::local_days{first_cron_year / 1 / 1};

// Dates and weekdays repeat after this long, and a zone's rule with them.
constexpr chrono::years gregorian_cycle{400};

local_seconds reading_at(const cctz::time_zone& zone, sys_seconds instant) {
  return local_seconds{instant.time_since_epoch()} + chrono::seconds{zone.lookup(instant).offset};
}

civil_lookup instants_of(const cctz::time_zone& zone, local_seconds reading) {
  const auto midnight = chrono::floor<chrono::days>(reading);
  const chrono::year_month_day date{midnight};
  const chrono::hh_mm_ss time{reading - midnight};
  return zone.lookup(cctz::civil_second{int{date.year()}, unsigned{date.month()},
                                        unsigned{date.day()}, time.hours().count(),
                                        time.minutes().count(), time.seconds().count()});
}

// Walks through the matching readings from `from` on, until one of them fires later than `after`.
std::optional<sys_seconds> first_firing(const cron_pattern& pattern, const cctz::time_zone& zone,
                                        local_seconds from, sys_seconds after) {
  // A pattern may match nothing but the hour that is skipped every year.
  const local_seconds give_up = from + gregorian_cycle;
  for (auto match = first_match(pattern, from); match && *match < give_up;
       match = first_match(pattern, from)) {
    const civil_lookup instants = instants_of(zone, *match);
    if (instants.kind == civil_lookup::SKIPPED) {
      if (pattern.fixed_time)
        return instants.trans;
      from = reading_at(zone, instants.trans); // the end of the gap
    } else if (instants.pre > after) {
      return instants.pre; // the only pass, or the first of two
    } else if (!pattern.fixed_time) {
      return instants.post; // the second pass
    } else {
      from = *match + (instants.trans - instants.pre); // the end of the repeated hour
    }
  }
  return std::nullopt;
}

} // namespace

std::optional<sys_seconds> next_occurrence(const cron_pattern& pattern, const cctz::time_zone& zone,
                                           sys_seconds after) {
  after = std::clamp(after, earliest, latest);
  const local_seconds now = reading_at(zone, after);
  const auto next = first_firing(pattern, zone, std::max(now + 1s, first_reading), after);
  if (pattern.fixed_time)
    return next;

  // In the first pass of a repeated hour, the readings before `now` are still to come again.
  const civil_lookup here = instants_of(zone, now);
  const bool in_first_pass = here.kind == civil_lookup::REPEATED && after < here.trans;
  if (in_first_pass && (!next || *next >= here.trans))
    return first_firing(pattern, zone, reading_at(zone, here.trans), here.trans - 1s);
  return next;
}

} // namespace takt::detail
