#pragma once

#include <takt/detail/support/time_math.hpp>
#include <takt/time_span.hpp>

#include <chrono>
#include <cstddef>
#include <optional>
#include <stdexcept>

namespace takt {

/// The threads of a scheduler that owns its `io_context`.
class threads {
public:
  /// `count` threads, started one per arriving task, or all when the executor is handed out.
  /// @throws std::invalid_argument unless `count` is positive.
  static threads fixed(std::size_t count) { return {count, std::nullopt}; }

  /// One thread, which runs submissions in order.
  static threads single() { return fixed(1); }

  /// Adds a thread, up to `max`, whenever work may wait and all threads are busy, and retires one
  /// that has not been needed for `keep_alive`.
  /// @throws std::invalid_argument unless `max` is positive and `keep_alive` is not negative.
  static threads cached(std::size_t max = 256, time_span keep_alive = std::chrono::seconds{60}) {
    return {max, detail::not_negative(keep_alive, "keep_alive")};
  }

  /// The most threads that it may have.
  [[nodiscard]] std::size_t(max)() const noexcept { return max_; }
  /// Empty for a fixed pool.
  [[nodiscard]] std::optional<duration> keep_alive() const noexcept { return keep_alive_; }

private:
  threads(std::size_t max, std::optional<duration> keep_alive)
      : max_(max), keep_alive_(keep_alive) {
    if (static_cast<std::ptrdiff_t>(max) <= 0) // Or a negative number, converted.
      throw std::invalid_argument("takt: the number of threads must be at least 1");
  }

  std::size_t max_;
  std::optional<duration> keep_alive_;
};

} // namespace takt
