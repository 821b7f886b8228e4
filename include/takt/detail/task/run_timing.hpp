#pragma once

#include <takt/detail/engine/wall_clock.hpp>
#include <takt/detail/task/recurrence.hpp>

#include <memory>

namespace takt::detail {

/// When a task's next regular run is due, on the steady clock. If that stands for a time on the
/// wall clock, `wall` has it. Members need the lock.
struct run_timing {
  /// `jitter` is what was drawn for this run.
  void set(const next_run& next, duration jitter, time_point now) noexcept {
    BOOST_ASSERT(wall || !next.wall_time);
    if (!next.wall_time) {
      if (wall)
        wall->time.reset();
      due = next.due;
      jittered_due = saturating_add(due, jitter);
    } else if (wall->time != next.wall_time) { // The same time keeps its jitter and its order.
      wall->clock.add(*wall, now);
      wall->time = next.wall_time;
      wall->jitter = jitter;
      follow_wall_clock();
    }
  }

  [[nodiscard]] bool is_on_wall_clock() const noexcept { return wall && wall->time; }
  [[nodiscard]] bool needs_replan() const noexcept {
    return is_on_wall_clock() && wall->needs_replan;
  }

  void follow_wall_clock() noexcept {
    due = wall->clock.to_steady(*wall->time);
    jittered_due = wall->clock.to_steady(wall->jittered_time());
  }

  time_point due;
  time_point jittered_due;
  std::unique_ptr<wall_follower> wall;
};

} // namespace takt::detail
