#pragma once

// Tasks that follow the wall clock. They wait on the steady clock like any other, and the
// `wall_clock` moves them when the clocks part.

#include <takt/detail/engine/wall_clock.hpp>
#include <takt/detail/task/series.hpp>
#include <takt/trigger.hpp>

#include <algorithm>
#include <chrono>
#include <optional>
#include <stdexcept>
#include <type_traits>
#include <utility>

namespace takt::detail {

/// Binds the next regular run of `Base` to a time on the wall clock.
template <class Base>
class wall_bound : public Base, public wall_follower {
public:
  void on_clock_step(time_point now, const std::optional<step_back>& /*back*/) noexcept override {
    // One that is due, and may not wait again, is left for `confirm_due`.
    if (target_ && this->engine_->may_keep_waiting(this->is_periodic()))
      aim(now);
  }

protected:
  wall_bound(options_ptr setup, wall_time_point target) noexcept
      : Base(std::move(setup)), target_(target) {}

  bool enlist(time_point /*due*/, duration /*wait*/) override {
    watch_ = &wall_clock::of(*this->engine_);
    if (!this->attach())
      return false;
    const time_point now = watch_->refresh(this->engine_->clock().now());
    jitter_ = this->draw_jitter();
    this->due_ = watch_->to_steady(*target_);
    const time_point release = watch_->to_steady(release_time());
    this->set_deadline(release, this->engine_->slack_for(time_until(release, now)));
    if constexpr (std::is_same_v<Base, series>)
      this->release_ = release;
    watch_->add(*this, now);
    return true;
  }

  const void* retire() noexcept override {
    watch_->remove(*this);
    return Base::retire();
  }

  bool confirm_due(time_point now, engine_lock& lock) noexcept override {
    if (!Base::confirm_due(now, lock))
      return false;
    if (!target_ || this->is_extra_run_wanted() ||
        this->engine_->clock().wall_now() >= release_time())
      return true;
    if (!this->engine_->may_keep_waiting(this->is_periodic())) {
      this->cancel_between_runs(lock);
      return false;
    }
    now = watch_->refresh(now, release_time());
    if (!this->timer_node::is_linked()) // The step had been seen already.
      aim(now);
    return false;
  }

  time_point open_run(run& record) noexcept override {
    const time_point due = Base::open_run(record);
    if (!record.is_extra)
      record.wall_scheduled = std::exchange(target_, std::nullopt);
    return due;
  }

  bool move_to(time_point due, duration wait, time_point now) noexcept override {
    if (!Base::move_to(due, wait, now))
      return false;
    target_.reset();
    return true;
  }

  bool bring_forward(time_point now) noexcept override {
    if (!Base::bring_forward(now))
      return false;
    if (!this->is_periodic())
      target_.reset();
    return true;
  }

  /// Makes `target` the time of the next regular run, with a jitter of its own.
  void set_target(wall_time_point target, time_point now) noexcept {
    now = watch_->refresh(now);
    target_ = target;
    jitter_ = this->draw_jitter();
    watch_->add(*this, now);
    if (watch_->to_steady(release_time()) < now) // It passed during the run, and so is due now.
      this->retarget(now, now, now);
    else
      aim(now);
  }

  std::optional<wall_time_point> target_; ///< Empty during its run, and after `reschedule`.

private:
  [[nodiscard]] wall_time_point release_time() const noexcept {
    return saturating_add(*target_, jitter_);
  }

  void aim(time_point now) noexcept {
    this->retarget(watch_->to_steady(*target_), watch_->to_steady(release_time()), now);
  }

  wall_clock* watch_ = nullptr;
  duration jitter_{};
};

/// A series that runs at the instants of a trigger.
template <trigger Trigger>
class trigger_series : public wall_bound<series> {
public:
  using seconds = std::chrono::sys_seconds;

  /// @throws std::logic_error if the trigger does not advance.
  static std::optional<seconds> occurrence_after(Trigger& source, seconds time) {
    const std::optional<seconds> next = source.next_after(time);
    if (next && *next <= time)
      throw std::logic_error("takt: the trigger's next_after did not advance");
    return next;
  }

  /// For a trigger that has no first occurrence to give. Takes the lock.
  void end_at_once(run_result result) noexcept {
    engine_lock lock = engine_->lock();
    if (!is_between_runs(phase_))
      return;
    this->timer_node::unlink();
    end_between_runs(std::move(result), lock);
  }

  void on_clock_step(time_point now, const std::optional<step_back>& back) noexcept final {
    if (back) {
      const seconds since = to_seconds(back->since);
      if (back->is_correction)
        done_until_ = std::min(done_until_, since);
      if (const seconds from = std::max(since, done_until_); from < asked_after_)
        replan_after_ = std::min(replan_after_.value_or(from), from);
    }
    wall_bound::on_clock_step(now, back);
  }

protected:
  /// `first` is the occurrence that follows `after`.
  trigger_series(options_ptr setup, Trigger&& source, seconds after, seconds first)
      : wall_bound(std::move(setup), to_time_point(first)),
        source_(std::move(source)),
        asked_after_(after),
        pending_(first),
        upcoming_(first) {}

  void discard_plan() noexcept { source_.reset(); }

  [[nodiscard]] bool runs_during_drain() const noexcept final { return false; }
  [[nodiscard]] bool needs_replanning() const noexcept final { return replan_after_ && target_; }

  bool confirm_due(time_point now, engine_lock& lock) noexcept final {
    if (!needs_replanning() || is_extra_run_wanted())
      return wall_bound::confirm_due(now, lock);
    replan(now, lock);
    return false;
  }

  bool move_to(time_point due, duration wait, time_point now) noexcept final {
    const bool moved = wall_bound::move_to(due, wait, now);
    has_rescheduled_run_ |= moved;
    return moved;
  }

  time_point open_run(run& record) noexcept override {
    const time_point due = wall_bound::open_run(record);
    is_rescheduled_ = record.is_extra && has_rescheduled_run_;
    if (!record.is_extra) {
      asked_after_ = done_until_ = last_covered();
      pending_.reset();
      has_rescheduled_run_ = false;
    }
    return due;
  }

  std::optional<next_run> following(const run& record) final {
    if (!record.is_extra) {
      upcoming_ = occurrence_after(*source_, asked_after_);
      if (pending_ && (!upcoming_ || pending_ < upcoming_)) // It has not run, so it stays.
        upcoming_ = pending_;
    }
    return upcoming_ || is_rescheduled_ ? std::optional{next_run{record.regular_due}}
                                        : std::nullopt;
  }

  void adopt(const run& record, const next_run& /*next*/) noexcept final {
    if (!record.is_extra && std::exchange(pending_, upcoming_) != upcoming_)
      set_target(to_time_point(*pending_), record.ended);
  }

private:
  static seconds to_seconds(wall_time_point time) noexcept {
    return std::chrono::floor<std::chrono::seconds>(time);
  }

  // The last instant that the regular run which begins now stands for. Occurrences that only its
  // jitter has let pass get runs of their own.
  seconds last_covered() noexcept {
    const wall_time_point now = engine_->clock().wall_now();
    if (std::exchange(replan_after_, std::nullopt)) // It was rescheduled, and `pending_` is stale.
      return std::max(done_until_, to_seconds(now));
    const seconds own = pending_.value_or(done_until_);
    const seconds past_jitter = to_seconds(saturating_add(now, -setup_->jitter()));
    return past_jitter > own + std::chrono::seconds{1} ? to_seconds(now)
                                                       : std::max(own, past_jitter);
  }

  // Asks the trigger again, from the earlier time. That is user code, so the task counts as
  // running.
  void replan(time_point now, engine_lock& lock) noexcept {
    asked_after_ = *std::exchange(replan_after_, std::nullopt);
    run record{now};
    record.started = record.ended = now;
    repark(phase::running);
    const task_call_stack frame{static_cast<task_record*>(this), *engine_};
    lock.unlock();
    plan_next(record, {}, lock);
  }

  std::optional<Trigger> source_;
  seconds done_until_ = seconds::min(); // Occurrences up to this one have run.
  seconds asked_after_;                 // The argument that gave `upcoming_`.
  std::optional<seconds> replan_after_; // Set when a step back may have uncovered earlier ones.
  std::optional<seconds> pending_;      // The occurrence of the next regular run.
  std::optional<seconds> upcoming_;     // The trigger's last answer.
  bool has_rescheduled_run_ = false;    // `reschedule` has replaced the next regular run.
  bool is_rescheduled_ = false;         // Its value when this extra run began.
};

} // namespace takt::detail
