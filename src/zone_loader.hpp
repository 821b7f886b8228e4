#pragma once

#include <cctz/time_zone.h>

#include <string>
#include <string_view>

namespace takt::detail {

struct named_zone {
  std::string name; // as the database spells it, or "local"
  cctz::time_zone rules;
};

/// Loads an IANA zone or "local", in any letter case. Throws `std::invalid_argument` wherever
/// cctz would fall back to UTC, and for a name that could lead outside the database.
named_zone load_zone(std::string_view name);

} // namespace takt::detail
