#pragma once

#include <takt/time_span.hpp>

#include <algorithm>
#include <optional>
#include <utility>

namespace takt::detail::durable {

/// Measures for how long a value in the store has stayed the same, on this process's steady clock.
/// No other clock plays a part, so setting one cannot cut a lease short.
template <class Value>
class unchanged_timer {
public:
  /// A gap between two sightings counts as `max_gap` at most. Whatever kept this process from the
  /// store may have kept the others away too, and they must have time to write once it is over.
  void observe(Value value, time_point now, duration max_gap) {
    elapsed_ = value == value_ ? elapsed_ + std::min(now - last_seen_, max_gap) : duration{};
    value_ = std::move(value);
    last_seen_ = now;
  }

  [[nodiscard]] duration elapsed() const noexcept { return elapsed_; }

private:
  std::optional<Value> value_;
  time_point last_seen_{};
  duration elapsed_{};
};

} // namespace takt::detail::durable
