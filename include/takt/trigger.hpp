#pragma once

#include <chrono>
#include <concepts>
#include <optional>

namespace takt {

/// Names instants of the wall clock, such as `takt::cron`. `next_after` returns the first one that
/// is strictly later than its argument, or nothing if there is none.
template <class T>
concept trigger = std::move_constructible<T> && requires(T& source, std::chrono::sys_seconds time) {
  { source.next_after(time) } -> std::convertible_to<std::optional<std::chrono::sys_seconds>>;
};

} // namespace takt
