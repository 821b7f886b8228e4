#pragma once

#include <takt/detail/support/utf8.hpp>
#include <takt/job_record.hpp>

#include <cstddef>
#include <optional>
#include <string>
#include <string_view>

namespace takt::detail::durable {

/// Whether `text` is not empty, and can be stored as it is: every store takes UTF-8 without NUL.
bool is_storable(std::string_view text, std::size_t limit);

/// @throws std::invalid_argument unless `is_storable`, naming `subject`.
void check_storable(std::string_view subject, std::string_view text, std::size_t limit);

/// The first time that a record cannot hold.
inline constexpr store_time end_of_time = std::chrono::sys_days{std::chrono::year{10000} / 1 / 1};

/// "2030-07-01 18:00:00" in UTC, with six more digits if there is a fraction.
std::string format_time(store_time time);

/// Reads what `format_time` writes, also with a shorter fraction, a `T` or a final `Z`.
std::optional<store_time> parse_time(std::string_view text);

} // namespace takt::detail::durable
