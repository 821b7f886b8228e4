#include "zone/format.hpp"

#include <cctz/time_zone.h>

namespace takt::detail {

std::string format_time(std::string_view format, std::chrono::sys_seconds instant,
                        const zone_rules& zone) {
  const zone_period period = zone.period_at(instant);
  // cctz is given only the offset, so %Z is filled in first. No abbreviation has a % in it.
  std::string filled;
  while (!format.empty()) {
    const std::string_view piece = format.substr(0, format.starts_with('%') ? 2 : 1);
    filled += piece == "%Z" ? period.abbreviation : piece;
    format.remove_prefix(piece.size());
  }
  return cctz::format(filled, instant, cctz::fixed_time_zone(period.offset));
}

} // namespace takt::detail
