#pragma once

#include <takt/detail/config.hpp>

#include <chrono>
#include <concepts>
#include <optional>
#include <string>

namespace takt {

/// Names instants of the wall clock, such as `takt::cron`. `next_after` returns the first one that
/// is strictly later than its argument, or nothing if there is none.
template <class T>
concept trigger = std::move_constructible<T> && requires(T& source, std::chrono::sys_seconds time) {
  { source.next_after(time) } -> std::convertible_to<std::optional<std::chrono::sys_seconds>>;
};

/// A trigger that a durable job can have. Its `id()` is text that names the schedule: the same in
/// every process and release of the program, and different once the occurrences are.
template <class T>
concept durable_trigger = trigger<T> && requires(T& source) { std::string{source.id()}; };

} // namespace takt
