#include "zoned_search.hpp"

#include "cron/search.hpp"

#include <algorithm>

namespace takt::detail {
namespace {

namespace chrono = std::chrono;
using namespace std::chrono_literals;
using chrono::local_seconds;
using chrono::sys_seconds;

// No two offsets differ by this much.
constexpr chrono::hours max_shift = 2 * offset_limit;

constexpr sys_seconds earliest = chrono::sys_days{first_cron_year / 1 / 1} - max_shift;
constexpr sys_seconds latest = chrono::sys_days{last_cron_year / 12 / 31} + max_shift;
constexpr local_seconds first_reading = chrono::local_days{first_cron_year / 1 / 1};

// The first reading that can make the job fire at `from` or later in `period`. Most jobs fire
// whenever the clocks show a match. A fixed-time job fires when they first reach or pass one, so
// the readings that a transition skips count for it, and those that it repeats do not.
local_seconds first_candidate(const cron_pattern& pattern, const zone_period& period,
                              sys_seconds from) {
  if (!pattern.fixed_time)
    return period.reading_at(from);
  if (from == period.begin)
    return period.first_new_reading;
  return std::max(period.reading_at(from), period.first_new_reading);
}

} // namespace

std::optional<sys_seconds> next_occurrence(const cron_pattern& pattern, const zone_rules& zone,
                                           sys_seconds after) {
  for (sys_seconds from = std::clamp(after, earliest, latest) + 1s; from < latest;) {
    const zone_period period = zone.period_at(from);
    const auto match =
        first_match(pattern, std::max(first_candidate(pattern, period, from), first_reading));
    const sys_seconds instant =
        match ? std::max(period.instant_of(*match), from) : sys_seconds::max();
    if (instant < period.end)
      return instant;
    // Go on close to the match, unless the clocks may be put back to readings not yet tried.
    const bool may_rewind = period.end < from + max_shift;
    from = may_rewind ? period.end : std::max(period.end, instant - max_shift);
  }
  return std::nullopt;
}

} // namespace takt::detail
