#pragma once

#include "cron/pattern.hpp"

#include <string>

namespace takt::detail {

/// The pattern in English, such as "at 12:00 on the first Monday of each month". It is made from
/// what was understood and has none of the expression's text, so it shows a misreading.
std::string describe(const cron_pattern& pattern);

} // namespace takt::detail
