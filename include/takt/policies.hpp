#pragma once

#include <takt/count_limit.hpp>
#include <takt/time_span.hpp>

#include <chrono>
#include <cstdint>
#include <exception>
#include <functional>
#include <optional>

namespace takt {

/// What a fixed-rate task does about the runs that came due while it was late.
enum class missed_runs : std::uint8_t {
  catch_up, ///< Runs them back to back.
  skip,     ///< Waits for the next point on the grid, and counts them in `run_context::missed`.
  shift     ///< Runs once now, and moves the grid.
};

/// What a series does after a run has thrown.
enum class on_failure : std::uint8_t { stop, keep_going };

/// The waits of `retry`. Each is drawn from the upper half of a ceiling that doubles from `first`
/// up to `max`.
struct backoff {
  time_span first = std::chrono::milliseconds{100}; ///< The first ceiling. Not negative.
  time_span max = std::chrono::seconds{30};         ///< The highest ceiling. Not negative.
  count_limit attempts = 8;                         ///< At least 1, as the first counts too.
  /// Given the exception of an attempt that has failed, says whether to make another. By default,
  /// always. It is called on that attempt's thread, with no lock held. To throw is to say no.
  std::optional<std::function<bool(std::exception_ptr)>> retry_if{};
};

} // namespace takt
