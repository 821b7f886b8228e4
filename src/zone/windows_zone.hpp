#pragma once

// The zone that Windows is set to, which needs no database.

#ifdef _WIN32

#include "zone/rules.hpp"
#include "zone/utc_offset.hpp"

#include <chrono>
#include <memory>

#ifndef NOMINMAX
#define NOMINMAX
#endif
#include <windows.h>

namespace takt::detail {

/// Windows writes "the second Sunday" as day 2, and "the last" as day 5.
inline yearly_change windows_change(const SYSTEMTIME& when) {
  namespace chrono = std::chrono;
  const chrono::month month{when.wMonth};
  const chrono::weekday weekday{when.wDayOfWeek};
  // Midnight at the end of a day is written as 23:59:59.999.
  const auto time = chrono::ceil<chrono::seconds>(
      chrono::hours{when.wHour} + chrono::minutes{when.wMinute} + chrono::seconds{when.wSecond} +
      chrono::milliseconds{when.wMilliseconds});
  if (when.wYear != 0)
    return {month / chrono::day{when.wDay}, time};
  if (when.wDay == 5)
    return {month / weekday[chrono::last], time};
  return {month / weekday[when.wDay], time};
}

/// This year's rule, for every year. Null if Windows cannot give it.
inline std::shared_ptr<const zone_rules> windows_zone() {
  TIME_ZONE_INFORMATION zone{};
  if (::GetTimeZoneInformation(&zone) == TIME_ZONE_ID_INVALID)
    return nullptr;
  // A bias counts westwards. Windows has only long, translated names, so numbers stand for them.
  const auto type = [&](LONG bias) { return offset_type(-std::chrono::minutes{zone.Bias + bias}); };
  if (zone.StandardDate.wMonth == 0 || zone.DaylightDate.wMonth == 0)
    return std::make_shared<const zone_rules>(type(0));
  const posix_tz rule{.standard = type(zone.StandardBias),
                      .daylight = {{.type = type(zone.DaylightBias),
                                    .start = windows_change(zone.DaylightDate),
                                    .end = windows_change(zone.StandardDate)}}};
  return std::make_shared<const zone_rules>(rule.standard, std::span<const zone_transition>{},
                                            rule);
}

} // namespace takt::detail

#endif
