#pragma once

#include <optional>
#include <span>
#include <string>
#include <string_view>
#include <vector>

// What to write in place of a zone name that is refused.
namespace takt::detail {

/// For an abbreviation such as "EST" or a name such as "Pacific Time": a zone and an offset for
/// each place that uses it.
std::optional<std::string> zones_for_abbreviation(std::string_view name);

/// Up to three of `names` that `typed` is most likely to have meant. Empty if none is close.
std::vector<std::string> nearest_zones(std::string_view typed, std::span<const std::string> names);

} // namespace takt::detail
