#pragma once

#include "cron/expression.hpp"
#include "cron/pattern.hpp"

namespace takt::detail {

/// Reads an expression whose dialect was not given. Throws `std::invalid_argument` as `parse_cron`
/// does, and also if the meaning depends on the dialect. The message then has each reading.
cron_pattern infer_cron(const cron_expression& expression);

} // namespace takt::detail
