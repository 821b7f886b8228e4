#pragma once

#include <takt/detail/engine/clock.hpp>

#include <chrono>

namespace takt::detail {

/// Shows steady times on the wall clock, for reports. It reads that clock at most once a
/// millisecond, so that a run need not.
class wall_offset {
public:
  /// `now` is a recent reading of the steady clock.
  void refresh(const clock_source& clock, time_point now) noexcept {
    if (now < fresh_until_ && !clock.is_simulated()) [[likely]]
      return;
    const wall_time_point wall_now = clock.wall_now();
    now = clock.now();
    offset_ = offset_at(wall_now, now);
    fresh_until_ = saturating_add(now, std::chrono::milliseconds{1});
  }

  [[nodiscard]] wall_time_point to_wall_time(time_point time) const noexcept {
    return saturating_add(wall_time_point{time.time_since_epoch()}, offset_);
  }

private:
  duration offset_{};
  time_point fresh_until_ = (time_point::min)();
};

} // namespace takt::detail
