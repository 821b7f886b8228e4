#pragma once

#include <takt/detail/task/extended_task.hpp>
#include <takt/detail/task/next_run.hpp>

#include <algorithm>
#include <optional>
#include <utility>

namespace takt::detail {

/// A periodic task. It is armed again only when a run has ended, so runs never overlap.
class series : public extended_task {
public:
  static constexpr bool needs_strand = true;

  [[nodiscard]] bool is_periodic() const noexcept final { return true; }

  void on_broadcast(broadcast& current) noexcept override {
    if (!is_ended_by(current))
      extended_task::on_broadcast(current);
    else if (is_between_runs(phase_))
      doom(current);
    else
      ending_ = std::max(ending_, ending::shut_down);
  }

protected:
  explicit series(options_ptr setup) noexcept : extended_task(std::move(setup)) {
    is_series_ = true;
  }

  /// Whether a graceful shutdown lets it run while work is in flight.
  [[nodiscard]] virtual bool runs_during_drain() const noexcept { return true; }
  /// Whether it must come up at once, though not for a run.
  [[nodiscard]] virtual bool needs_replanning() const noexcept { return false; }

  /// The regular run that follows `record`, or nothing to end the series. Called unlocked.
  virtual std::optional<next_run> following(const run& record) = 0;
  /// Takes on what `following` returned.
  virtual void adopt(const run& record, const next_run& next) noexcept {
    missed_ = (record.is_extra ? missed_ : 0) + next.missed;
    set_due(next.due, next.wait, record.ended);
  }
  /// The one run that stands for all those that came due during a pause.
  virtual next_run resumed(time_point /*now*/) noexcept { return {due_}; }
  /// For the statistics.
  [[nodiscard]] virtual bool has_overrun(const run& /*record*/) const noexcept { return false; }

  bool enlist(time_point due, duration wait) override {
    const bool accepted = extended_task::enlist(due, wait);
    release_ = deadline();
    return accepted;
  }

  bool confirm_due(time_point /*now*/, engine_lock& lock) noexcept override {
    if (!engine_->is_draining() || (runs_during_drain() && engine_->may_have_work_in_flight()))
      return true;
    cancel_between_runs(lock);
    return false;
  }

  [[nodiscard]] bool is_extra_run_wanted() const noexcept final { return extra_wanted_; }

  time_point open_run(run& record) noexcept override {
    record.is_extra = std::exchange(extra_wanted_, false);
    record.scheduled = record.is_extra ? deadline() : due_;
    record.missed = record.is_extra ? 0 : missed_;
    record.regular_due = due_;
    return record.is_extra ? deadline() : release_;
  }

  void set_due(time_point due, duration wait, time_point now) noexcept final {
    due_ = due;
    release_ = with_jitter(due);
    if (is_between_runs(phase_) && !extra_wanted_)
      place(std::max(release_, now), wait, now);
  }

  void retarget(time_point due, time_point release, time_point now) noexcept final {
    due_ = due;
    release_ = release;
    if (!extra_wanted_)
      move_in_order(needs_replanning() && phase_ != phase::paused ? now : release, now);
  }

  bool move_to(time_point due, duration wait, time_point now) noexcept override {
    if (!will_run_again())
      return false;
    was_moved_ = phase_ == phase::running;
    missed_ = 0;
    set_due(due, wait, now);
    return true;
  }

  bool bring_forward(time_point now) noexcept override {
    if (!will_run_again())
      return false;
    extra_wanted_ = true;
    basic_task::bring_forward(now);
    return true;
  }

  bool suspend() noexcept final {
    if (phase_ == phase::running)
      return will_run_again() && !std::exchange(pause_wanted_, true);
    return extended_task::suspend();
  }

  bool unsuspend(time_point now) noexcept final {
    if (phase_ == phase::running)
      return will_run_again() && std::exchange(pause_wanted_, false);
    if (phase_ != phase::paused)
      return false;
    if (release_ <= now) {
      const next_run next = resumed(now);
      due_ = next.due;
      release_ = now;
      missed_ += setup_->missed == missed_runs::skip ? next.missed : 0;
      extra_wanted_ = false; // One run is enough for both.
    }
    arm(now);
    return true;
  }

  bool mark_cancelled() noexcept final {
    extended_task::mark_cancelled();
    const bool first = ending_ == ending::no;
    if (first)
      ending_ = ending::cancelled;
    return first;
  }

  /// Called unlocked, and returns locked.
  void end_run(run& record, std::exception_ptr error, engine_lock& lock) noexcept {
    run_result result = review(record, std::move(error));
    if (result.error && result.report == reporting::if_unread)
      result.report = reporting::at_once;
    if (result.error && setup_->failure == on_failure::keep_going)
      report_as_asked(task_state::running, std::exchange(result, {}));
    plan_next(record, std::move(result), lock);
  }

  /// Waits for the run that follows `record`, or ends. Called unlocked, and returns locked.
  void plan_next(run& record, run_result result, engine_lock& lock) noexcept {
    std::optional<next_run> next;
    const bool wants_more = result.outcome == task_state::completed && !record.is_last;
    try {
      if (wants_more)
        next = following(record);
    } catch (...) {
      result = {task_state::failed, std::current_exception(), reporting::at_once};
    }
    record.owner.reset();

    lock.lock();
    if (has_overrun(record))
      engine_->counts.on_overrun();
    if (wants_more && !result.error && (next || was_moved_ || extra_wanted_)) {
      if (ending_ == ending::no && !has_lost_owner())
        return go_on(record, next);
      result.outcome = task_state::cancelled;
    }
    if (ending_ == ending::cancelled) // `cancel` has promised it.
      result.outcome = task_state::cancelled;
    repark(phase::concluding);
    lock.unlock();
    conclude(record, std::move(result), lock);
  }

  time_point release_; ///< `due_` with its jitter.

private:
  enum class ending : std::uint8_t { no, shut_down, cancelled };

  // Whether the sweep allows no further run, while it leaves one in progress alone.
  [[nodiscard]] bool is_ended_by(const broadcast& current) const noexcept {
    if (current.kind == broadcast_kind::shutdown)
      return pause_wanted_ || !engine_->may_keep_waiting(true);
    return current.kind == broadcast_kind::drain_quiet ||
           (current.kind == broadcast_kind::drain_began && !runs_during_drain());
  }

  [[nodiscard]] bool will_run_again() const noexcept {
    return is_between_runs(phase_) || (phase_ == phase::running && ending_ == ending::no);
  }

  void go_on(const run& record, const std::optional<next_run>& next) noexcept {
    clear_stop();
    if (!std::exchange(was_moved_, false) && next)
      adopt(record, *next);
    if (!std::exchange(pause_wanted_, false))
      return arm(record.ended);
    repark(phase::paused);
    set_deadline(release_);
  }

  // An overdue run is filed under `now`, and so goes behind those that are due by then.
  void arm(time_point now) noexcept {
    if (extra_wanted_ || release_ <= now || needs_replanning())
      requeue(now, {}, now);
    else
      requeue(release_, release_ - now, now);
  }

  std::uint64_t missed_ = 0;
  ending ending_ = ending::no;
  bool extra_wanted_ = false;
  bool pause_wanted_ = false;
  bool was_moved_ = false; // By `reschedule`, during this run.
};

class fixed_rate_series : public series {
protected:
  fixed_rate_series(options_ptr setup, duration period) noexcept
      : series(std::move(setup)), period_(period) {}

  std::optional<next_run> following(const run& record) final {
    const time_point due = record.regular_due;
    return next_fixed_rate_run(
        record.is_extra ? due : saturating_add(due, period_), period_, setup_->missed,
        record.is_extra && due <= record.started ? due : record.ended, setup_->jitter());
  }

  next_run resumed(time_point now) noexcept final {
    return after_pause(due_, period_, setup_->missed, now);
  }

  [[nodiscard]] bool has_overrun(const run& record) const noexcept final {
    return record.ended - record.started > period_;
  }

private:
  duration period_;
};

class fixed_delay_series : public series {
protected:
  fixed_delay_series(options_ptr setup, duration delay) noexcept
      : series(std::move(setup)), delay_(delay) {}

  std::optional<next_run> following(const run& record) final {
    return next_run{saturating_add(record.ended, delay_), delay_};
  }

private:
  duration delay_;
};

} // namespace takt::detail
