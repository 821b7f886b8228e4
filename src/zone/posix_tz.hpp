#pragma once

#include <chrono>
#include <optional>
#include <string>
#include <string_view>
#include <variant>

namespace takt::detail {

/// Every offset from UTC is smaller than this, east or west.
inline constexpr std::chrono::hours offset_limit{24};

/// What a zone's clocks show for a time, such as one hour east of Greenwich as "CET".
struct local_time_type {
  std::chrono::seconds offset;
  std::string abbreviation;
};

/// When the clocks change in every year, as read on them just before the change.
struct yearly_change {
  std::variant<std::chrono::month_weekday, std::chrono::month_weekday_last, std::chrono::month_day,
               std::chrono::days> // since 1 January
      date;
  std::chrono::seconds time; // may be negative, or longer than a day

  [[nodiscard]] std::chrono::local_seconds in(std::chrono::year year) const;
};

/// A rule in the syntax of POSIX's `TZ`, such as "CET-1CEST,M3.5.0,M10.5.0/3". Each zone file ends
/// with one, for the years that it does not list.
struct posix_tz {
  struct daylight_saving {
    local_time_type type;
    yearly_change start;
    yearly_change end;
  };

  local_time_type standard;
  std::optional<daylight_saving> daylight;
};

/// Reads the whole of `rule`, with the extensions of RFC 8536.
std::optional<posix_tz> parse_posix_tz(std::string_view rule);

/// Whether `name` has only the characters that POSIX allows in an abbreviation.
bool is_abbreviation(std::string_view name);

} // namespace takt::detail
