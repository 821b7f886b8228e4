#pragma once

#include "cron_pattern.hpp"

#include <cctz/time_zone.h>

#include <chrono>
#include <optional>

namespace takt::detail {

/// The first instant later than `after` at which `pattern` fires in `zone`. This is where the
/// daylight-saving rule lives. Any `after` is safe.
std::optional<std::chrono::sys_seconds> next_occurrence(const cron_pattern& pattern,
                                                        const cctz::time_zone& zone,
                                                        std::chrono::sys_seconds after);

} // namespace takt::detail
