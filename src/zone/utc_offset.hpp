#pragma once

#include "zone/posix_tz.hpp"

#include <chrono>
#include <optional>
#include <string>
#include <string_view>

// Fixed offsets as people write them. Plus is east of Greenwich, as in ISO 8601 and Java.
namespace takt::detail {

/// Whether `name` starts as an offset does: with a sign or a digit, alone or after "UTC", "GMT"
/// or "UT".
bool looks_like_offset(std::string_view name);

/// Whether `name` is one such as "Etc/GMT+8", whose plus is west of Greenwich.
bool has_posix_sign(std::string_view name);

/// Reads "UTC+8", "GMT -03:30" or "+0800", up to 18 hours.
std::optional<std::chrono::minutes> parse_offset(std::string_view name);

/// "UTC+05:30".
std::string offset_name(std::chrono::minutes offset);

/// The offset with the abbreviation that the database would give it: "+08" or "+0530".
local_time_type offset_type(std::chrono::minutes offset);

} // namespace takt::detail
