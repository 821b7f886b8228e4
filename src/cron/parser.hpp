#pragma once

#include "cron/pattern.hpp"

#include <string_view>

namespace takt::detail {

/// What messages call the text that `parse_cron` reads.
inline constexpr std::string_view cron_subject = "cron expression";

/// Throws `std::invalid_argument` unless the text is well formed and matches some date.
cron_pattern parse_cron(std::string_view expression);

} // namespace takt::detail
