#pragma once

#include <takt/detail/engine/engine_index.hpp>
#include <takt/time_span.hpp>

#include <atomic>
#include <chrono>
#include <memory>
#include <utility>

namespace takt::detail {

/// The time that a `virtual_time` shares with its schedulers.
struct simulated_time {
  /// A year in, so that a test can name a time in the past.
  std::atomic<time_point> now{time_point{std::chrono::days{365}}};
  /// 2000-01-01T00:00:00Z.
  std::atomic<wall_time_point> wall_now{wall_time_point{std::chrono::seconds{946'684'800}}};
  /// The end of the `advance` in progress.
  std::atomic<time_point> end{never};
};

/// Real or simulated time, chosen at run time so that no user code needs a clock template.
class clock_source {
public:
  clock_source() = default;
  clock_source(std::shared_ptr<const simulated_time> time,
               std::shared_ptr<engine_index::member> place)
      : time_(std::move(time)), place_(std::move(place)) {}

  [[nodiscard]] bool is_simulated() const noexcept { return time_ != nullptr; }

  [[nodiscard]] time_point now() const noexcept {
    return time_ ? time_->now.load() : time_point{std::chrono::steady_clock::now()};
  }

  /// For a caller that has just read the real clock.
  [[nodiscard]] time_point now(time_point real) const noexcept {
    return time_ ? time_->now.load() : real;
  }

  [[nodiscard]] wall_time_point wall_now() const noexcept {
    return time_ ? time_->wall_now.load() : wall_time_point{std::chrono::system_clock::now()};
  }

  /// Whether nothing may start, because a slow body has carried the clock past an `advance`.
  [[nodiscard]] bool is_past_advance_limit() const noexcept {
    return time_ && time_->now.load() > time_->end.load();
  }

  /// Simulated time looks only at the engines that have told it of a new deadline.
  void deadline_added() const noexcept {
    if (place_) [[unlikely]]
      place_->invalidate();
  }

private:
  std::shared_ptr<const simulated_time> time_;
  std::shared_ptr<engine_index::member> place_;
};

} // namespace takt::detail
