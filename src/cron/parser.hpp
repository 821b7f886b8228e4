#pragma once

#include "cron/dialects.hpp"
#include "cron/expression.hpp"
#include "cron/pattern.hpp"

namespace takt::detail {

/// Throws `std::invalid_argument` unless the expression is well formed in the dialect, and matches
/// some date.
cron_pattern parse_cron(const cron_expression& expression, const dialect_rules& dialect);

} // namespace takt::detail
