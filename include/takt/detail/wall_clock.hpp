#pragma once

// Tasks that follow the wall clock. They wait on the steady clock like any other. A step back is
// caught when one comes due; a step forward or a suspend, by one shared check a minute.

#include <takt/detail/series.hpp>
#include <takt/trigger.hpp>

#include <algorithm>
#include <chrono>
#include <memory>
#include <optional>
#include <stdexcept>
#include <utility>

namespace takt::detail {

class wall_watch final : public entry {
public:
  explicit wall_watch(engine& owner) noexcept : engine_(owner) {}

  static wall_watch& of(engine& owner) {
    if (!owner.wall_watch)
      owner.wall_watch = std::make_unique<wall_watch>(owner);
    return static_cast<wall_watch&>(*owner.wall_watch);
  }

  void add_task() noexcept {
    if (tasks_++ == 0)
      arm(engine_.clock().now());
  }

  void remove_task() noexcept {
    if (--tasks_ == 0) {
      leave();
      least_lead_ = duration::max();
    }
  }

  /// How long until `target`. The watch remembers on what terms the answer was given.
  duration wait_for(wall_time_point target, time_point now) noexcept {
    const wall_time_point wall_now = engine_.clock().wall_now();
    least_lead_ = std::min(least_lead_, lead(wall_now, now));
    return time_until(target, wall_now);
  }

  void expire(turn& current) override {
    arm(current.now);
    const wall_time_point wall_now = engine_.clock().wall_now();
    if (lead(wall_now, engine_.clock().now()) - tolerance > least_lead_) {
      least_lead_ = duration::max();
      engine_.broadcast(current.lock, sweep::event::wall_clock_stepped);
    }
  }

private:
  static constexpr duration interval = std::chrono::minutes{1};
  static constexpr duration tolerance = std::chrono::milliseconds{1};

  static duration lead(wall_time_point wall_now, time_point now) noexcept {
    return saturating_add(wall_now, -now.time_since_epoch()).time_since_epoch();
  }

  void arm(time_point now) noexcept {
    set_deadline(saturating_add(now, interval));
    engine_.enqueue(*this, now);
  }

  engine& engine_;
  std::size_t tasks_ = 0;
  duration least_lead_ = duration::max(); // Of the wall clock over the steady one.
};

/// Binds the next regular run of `Base` to a time on the wall clock.
template <class Base>
class wall_bound : public Base {
public:
  void notice(sweep& current) noexcept override {
    if (current.what != sweep::event::wall_clock_stepped)
      Base::notice(current);
    else if (target_ && (this->phase_ == phase::queued || this->phase_ == phase::paused))
      this->join(current);
    else if (target_ && this->phase_ == phase::running)
      aim(current.now); // It is not in the queue on this account, so nothing moves.
  }

  void settle(const sweep& current, guard& lock) noexcept override {
    if (current.what != sweep::event::wall_clock_stepped)
      return Base::settle(current, lock);
    if (this->phase_ == phase::paused)
      this->engine_->park(*this);
    else // Where it was, in case a `run_now` keeps it there.
      this->requeue(this->deadline(), {}, current.now);
    aim(current.now);
  }

protected:
  wall_bound(setup_ptr setup, std::optional<wall_time_point> target) noexcept
      : Base(std::move(setup)), target_(target) {}

  bool enlist(time_point due, duration wait) override {
    watch_ = &wall_watch::of(*this->engine_);
    if (target_) {
      const time_point now = this->engine_->clock().now();
      wait = watch_->wait_for(*target_, now);
      due = saturating_add(now, wait);
    }
    if (!Base::enlist(due, wait))
      return false;
    watch_->add_task();
    return true;
  }

  const void* retire() noexcept override {
    watch_->remove_task();
    return Base::retire();
  }

  bool confirm_due(time_point now, guard& lock) noexcept override {
    if (!target_ || this->is_extra_run_wanted() || this->engine_->clock().wall_now() >= *target_)
      return true;
    if (this->engine_->lets_wait(this->is_periodic())) {
      this->phase_ = phase::handed_over; // It is in no list, so it cannot be postponed in place.
      aim(now);
    } else {
      this->cancel_between_runs(lock);
    }
    return false;
  }

  time_point open_run(run& record) noexcept override {
    const time_point due = Base::open_run(record);
    if (!record.is_extra)
      record.wall_scheduled = target_;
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

  void aim(time_point now) noexcept {
    const duration wait = watch_->wait_for(*target_, now);
    this->set_due(saturating_add(now, wait), wait, now);
  }

  std::optional<wall_time_point> target_; ///< Empty after `reschedule`.

private:
  wall_watch* watch_ = nullptr;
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
  void end_at_once(verdict result) noexcept {
    guard lock = engine_->lock();
    if (!is_between_runs(phase_))
      return;
    leave();
    end_between_runs(std::move(result), lock);
  }

protected:
  trigger_series(setup_ptr setup, Trigger&& source, seconds first)
      : wall_bound(std::move(setup), to_time_point(first)),
        source_(std::move(source)),
        pending_(first),
        upcoming_(first) {}

  void discard_plan() noexcept { source_.reset(); }

  time_point open_run(run& record) noexcept override {
    const time_point due = wall_bound::open_run(record);
    is_rescheduled_ = record.is_extra && !target_;
    if (!record.is_extra) // This run stands for every occurrence up to now.
      pending_ =
          std::max(pending_, std::chrono::floor<std::chrono::seconds>(engine_->clock().wall_now()));
    return due;
  }

  std::optional<next_run> following(const run& record) final {
    if (!record.is_extra)
      upcoming_ = occurrence_after(*source_, pending_);
    return upcoming_ || is_rescheduled_ ? std::optional{next_run{record.regular_due}}
                                        : std::nullopt;
  }

  void adopt(const run& record, const next_run& /*next*/) noexcept final {
    if (record.is_extra)
      return;
    pending_ = *upcoming_;
    target_ = to_time_point(pending_);
    aim(engine_->clock().now());
  }

private:
  std::optional<Trigger> source_;
  seconds pending_; // The occurrence of the next regular run; during that, the last it covers.
  std::optional<seconds> upcoming_; // Empty once the trigger has run out.
  bool is_rescheduled_ = false;     // A run that `reschedule` asked for follows this extra one.
};

} // namespace takt::detail
