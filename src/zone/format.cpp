#include "zone/format.hpp"

#include <cctz/time_zone.h>

#include <algorithm>
#include <array>
#include <utility>

namespace takt::detail {
namespace {

// MinGW's strftime lacks these shorthands, and gives no text at all for a format that has one.
std::string_view spelled_out(std::string_view piece) {
  constexpr auto shorthands =
      std::to_array<std::pair<std::string_view, std::string_view>>({{"%F", "%Y-%m-%d"},
                                                                    {"%T", "%H:%M:%S"},
                                                                    {"%R", "%H:%M"},
                                                                    {"%D", "%m/%d/%y"},
                                                                    {"%h", "%b"},
                                                                    {"%n", "\n"},
                                                                    {"%t", "\t"}});
  for (const auto& [shorthand, meaning] : shorthands) {
    if (piece == shorthand)
      return meaning;
  }
  return piece;
}

} // namespace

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
      filled += last > 0 && piece.ends_with('z') && piece != "%Ez" ? "%z" : spelled_out(piece);
    format.remove_prefix(piece.size());
  }
  return cctz::format(filled, instant, cctz::fixed_time_zone(period.offset));
}

} // namespace takt::detail
