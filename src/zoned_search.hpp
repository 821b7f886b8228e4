#pragma once

#include "cron/pattern.hpp"
#include "zone/rules.hpp"

#include <chrono>
#include <optional>

namespace takt::detail {

/// The first instant later than `after` at which `pattern` fires in `zone`. This is where the
/// daylight-saving rule lives. Any `after` is safe.
std::optional<std::chrono::sys_seconds> next_occurrence(const cron_pattern& pattern,
                                                        const zone_rules& zone,
                                                        std::chrono::sys_seconds after);

} // namespace takt::detail
