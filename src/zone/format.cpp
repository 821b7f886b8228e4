#include "zone/format.hpp"

#include <cctz/time_zone.h>

#include <algorithm>

namespace takt::detail {

std::string format_time(std::string_view format, std::chrono::sys_seconds instant,
                        const zone_rules& zone) {
  const zone_period period = zone.period_at(instant);
  // cctz is given only the offset, so %Z is filled in first. No abbreviation has a % in it. Flags
  // on %Z and %z are dropped, or cctz would leave them to strftime, which uses the process's zone.
  std::string filled;
  while (!format.empty()) {
    const auto last = format.starts_with('%') ? format.find_first_not_of("_-^#EO0123456789", 1) : 0;
    const std::string_view piece = format.substr(0, std::min(last, format.size()) + 1);
    if (last > 0 && piece.ends_with('Z'))
      filled += period.abbreviation;
    else
      filled += last > 0 && piece.ends_with('z') && piece != "%Ez" ? "%z" : piece;
    format.remove_prefix(piece.size());
  }
  return cctz::format(filled, instant, cctz::fixed_time_zone(period.offset));
}

} // namespace takt::detail
