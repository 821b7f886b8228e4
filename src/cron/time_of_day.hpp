#pragma once

#include <string>
#include <string_view>

namespace takt::detail {

/// The cron expression that fires every day at a 24-hour or 12-hour time: "30 20 * * *" for
/// "8:30 pm". Throws `std::invalid_argument` for any other text.
std::string daily_expression(std::string_view time);

} // namespace takt::detail
