#pragma once

#include <takt/detail/engine/engine.hpp>

#include <chrono>
#include <memory>
#include <optional>
#include <utility>

namespace takt::detail {

class wall_clock;

/// A task's tie to the wall clock. `timer_entry::on_clock_step` tells the task when that is set.
struct wall_follower : list_hook<wall_follower> {
  wall_follower(wall_clock& source, timer_entry& entry) noexcept : clock(source), task(entry) {}

  /// What the wall clock must show before the next regular run.
  [[nodiscard]] wall_time_point jittered_time() const noexcept {
    return time ? saturating_add(*time, jitter) : (wall_time_point::min)();
  }

  wall_clock& clock;
  timer_entry& task;
  /// Of the next regular run. Empty during that run, and after `reschedule`.
  std::optional<wall_time_point> time;
  duration jitter{};
  bool needs_replan = false; ///< Whether a step back may have uncovered an earlier time.
};

/// Turns wall times into steady ones, for all the tasks of an engine. They share one offset between
/// the clocks, and so keep their order. It is measured again whenever a task needs it, and once a
/// minute. Members need the lock.
class wall_clock final : public timer_entry {
public:
  explicit wall_clock(engine& eng) noexcept : engine_(eng) {}

  /// For a task that is new or has a new time, which puts it behind its ties.
  void add(wall_follower& task, time_point now) noexcept {
    now = refresh(now);
    if (followers_.empty())
      arm(now);
    task.unlink();
    followers_.push_back(task);
  }

  void remove(wall_follower& task) noexcept {
    task.unlink();
    if (followers_.empty())
      unlink();
  }

  [[nodiscard]] time_point to_steady(wall_time_point time) const noexcept {
    return time_point{saturating_add(time, -offset_).time_since_epoch()};
  }

  /// Reads both clocks, and tells the tasks of a step. `earlier` is any steady time that has
  /// passed. If `awaited` has come by the offset but not by the wall clock, even a small step
  /// counts.
  time_point refresh(time_point earlier,
                     wall_time_point awaited = (wall_time_point::max)()) noexcept {
    const wall_time_point wall_now = engine_.clock().wall_now();
    const time_point now = engine_.clock().now();
    const duration least = offset_at(wall_now, now);
    const duration most = offset_at(wall_now, earlier);
    const time_point last_reading = std::exchange(last_reading_, now);
    if (followers_.empty())
      offset_ = least;
    else if (least - tolerance > offset_ || most + tolerance < offset_)
      step_to(least, last_reading);
    else if (wall_now < awaited && to_steady(awaited) <= now)
      // The margin keeps clocks that drift apart from moving every task at every deadline.
      step_to(least - (engine_.clock().is_simulated() ? duration{} : tolerance / 2), last_reading);
    return now;
  }

  void expire(poll_pass& pass) override {
    arm(pass.now);
    refresh(engine_.clock().now());
  }

private:
  static constexpr duration interval = std::chrono::minutes{1};
  static constexpr duration tolerance = std::chrono::milliseconds{1};
  static constexpr duration longest_step = std::chrono::hours{3};

  void step_to(duration offset, time_point last_reading) noexcept {
    std::optional<step_back> back;
    if (offset < offset_) {
      const wall_time_point reading{last_reading.time_since_epoch()};
      const wall_time_point since = saturating_add(reading, offset);
      const duration size = time_until(saturating_add(reading, offset_), since);
      back = step_back{since, size > longest_step + tolerance};
    }
    offset_ = offset;
    for (wall_follower& follower : followers_)
      follower.task.on_clock_step(last_reading_, back ? &*back : nullptr);
  }

  void arm(time_point now) noexcept {
    set_deadline(saturating_add(now, interval));
    engine_.enqueue(*this, now);
  }

  engine& engine_;
  list_of<wall_follower> followers_; // In the order in which they got their times.
  duration offset_{}; // Of the wall clock from the steady one. It errs on the low side.
  time_point last_reading_;
};

} // namespace takt::detail
