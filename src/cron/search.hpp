#pragma once

#include "cron/pattern.hpp"

#include <chrono>
#include <optional>

namespace takt::detail {

/// The years in which occurrences lie.
inline constexpr std::chrono::year first_cron_year{1};
inline constexpr std::chrono::year last_cron_year{9999};

/// Whether any date, past or future, matches the day, month and year fields.
bool matches_some_date(const cron_pattern& pattern);

/// The first matching clock reading at or after `from`, up to the end of `last_cron_year`.
/// The year of `from` must be positive, and fit `std::chrono::year`.
std::optional<std::chrono::local_seconds> first_match(const cron_pattern& pattern,
                                                      std::chrono::local_seconds from);

} // namespace takt::detail
