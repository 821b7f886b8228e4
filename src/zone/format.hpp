#pragma once

#include "zone/rules.hpp"

#include <chrono>
#include <string>
#include <string_view>

namespace takt::detail {

/// What the zone's clocks show at `instant`, in a `strftime` format.
std::string format_time(std::string_view format, std::chrono::sys_seconds instant,
                        const zone_rules& zone);

} // namespace takt::detail
