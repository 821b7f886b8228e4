#pragma once

#include "zone/rules.hpp"

#include <memory>
#include <string>
#include <string_view>

namespace takt::detail {

struct named_zone {
  std::string name; // as the database spells it, "local", or an offset such as "UTC+08:00"
  std::shared_ptr<const zone_rules> rules;
};

/// Loads an IANA zone, a fixed offset or "local", in any letter case. Throws
/// `std::invalid_argument` for anything else, and for a name that could lead outside the database.
named_zone load_zone(std::string_view name);

/// The zone's name for people to read, with its true offset if the name suggests another.
std::string describe(const named_zone& zone);

} // namespace takt::detail
