#pragma once

#include "zone/rules.hpp"

#include <stdexcept>
#include <string_view>

// Reading zone files (TZif, RFC 8536). This is not left to cctz, because before version 2.4 it
// infers a zone's future from the last two transitions listed. In "slim" files those may be under
// older rules, and cctz then gives wrong offsets or fails to load the zone.
namespace takt::detail {

/// What every zone file starts with.
inline constexpr std::string_view tzif_magic = "TZif";

/// Says why a zone file cannot be used, in words that can follow "the file".
class bad_zone_file : public std::runtime_error {
public:
  using std::runtime_error::runtime_error;
};

/// Throws `bad_zone_file` unless `contents` give the right offset for all time to come.
zone_rules parse_tzif(std::string_view contents);

} // namespace takt::detail
