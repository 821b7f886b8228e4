#pragma once

// A task's life as a state machine, with no Asio, lock or clock. Nothing else writes its phase.
// docs/architecture.md has the diagram.

#include <takt/task_info.hpp>

#include <cstdint>

namespace takt::detail {

enum class phase : std::uint8_t {
  queued,     ///< In the timer wheel.
  dispatched, ///< Due, and given to its executor. That handler does nothing if the phase changes.
  paused,
  running,
  completing,     ///< It will not run again, and its callable is being destroyed.
  cancel_pending, ///< Cancelled by a broadcast, which has yet to destroy its callable.
  cancelling,     ///< Cancelled before a run, and its callable is being destroyed.
  done
};

/// Why a run was asked to stop.
enum class stop_reason : std::uint8_t { none, timeout, cancel };

/// What the caller of an event must do next.
enum class action : std::uint8_t {
  refuse,       ///< Nothing: the event had no effect.
  none,         ///< Nothing now: the event has been noted.
  enqueue,      ///< Put the task in the wheel.
  park,         ///< Keep the task out of the wheel.
  request_stop, ///< Ask the run in progress to stop.
  finish        ///< Destroy the callable, and then call `on_done`.
};

class task_fsm {
public:
  constexpr explicit task_fsm(bool is_series) noexcept : is_series_(is_series) {}

  [[nodiscard]] constexpr phase current() const noexcept { return phase_; }
  [[nodiscard]] constexpr stop_reason stop() const noexcept { return stop_; }
  [[nodiscard]] constexpr bool is_series() const noexcept { return is_series_; }
  [[nodiscard]] constexpr bool is_running() const noexcept { return phase_ == phase::running; }
  /// Whether it is waiting for a run, paused or not.
  [[nodiscard]] constexpr bool awaits_run() const noexcept { return phase_ <= phase::paused; }
  /// Whether `run_now` has asked a series for a run that is not on its schedule.
  [[nodiscard]] constexpr bool wants_extra_run() const noexcept { return wants_extra_run_; }
  /// Whether `reschedule` has set the next run during this one.
  [[nodiscard]] constexpr bool was_rescheduled() const noexcept { return was_rescheduled_; }
  /// Whether a pool that is closing must wait for it.
  [[nodiscard]] constexpr bool blocks_pool_stop() const noexcept { return blocks_pool_stop_; }

  /// Whether there is a run to cancel, move or pause.
  [[nodiscard]] constexpr bool has_next_run() const noexcept {
    return awaits_run() || (is_running() && is_series_ && !is_last_run_);
  }

  /// What users see of a task that is not done.
  [[nodiscard]] constexpr task_state visible_state() const noexcept {
    if (is_running() || phase_ == phase::completing)
      return task_state::running;
    return phase_ == phase::paused ? task_state::paused : task_state::waiting;
  }

  /// How a task ends whose last run had `outcome`, with `has_next` as given to `on_run_end`.
  [[nodiscard]] constexpr task_state final_outcome(task_state outcome,
                                                   bool has_next) const noexcept {
    return is_series_ && (has_next || was_cancelled_) ? task_state::cancelled : outcome;
  }

  // From the engine.

  /// It is due, and has an executor of its own.
  constexpr action on_dispatch() noexcept {
    return phase_ == phase::queued ? enter(phase::dispatched, action::park) : action::refuse;
  }

  /// It came up, but cannot start yet.
  constexpr action on_not_due() noexcept {
    return may_start() ? enter(phase::queued, action::enqueue) : action::refuse;
  }

  constexpr action on_start() noexcept {
    if (!may_start())
      return action::refuse;
    wants_extra_run_ = false;
    return enter(phase::running, action::park);
  }

  constexpr action on_timeout() noexcept {
    if (!is_running() || stop_ != stop_reason::none)
      return action::refuse;
    stop_ = stop_reason::timeout;
    return action::request_stop;
  }

  /// Its run is a coroutine, and has been suspended.
  constexpr action on_suspend() noexcept {
    if (!is_running())
      return action::refuse;
    blocks_pool_stop_ = false;
    return stop_ == stop_reason::none ? action::none : action::request_stop;
  }

  /// Only for a task that may run again. `has_next` says whether a run is wanted.
  constexpr action on_run_end(bool has_next) noexcept {
    if (!is_running())
      return action::refuse;
    if (!has_next || is_last_run_)
      return enter(phase::completing, action::finish);
    const bool pauses = wants_pause_;
    stop_ = stop_reason::none;
    wants_pause_ = was_rescheduled_ = false;
    return pauses ? enter(phase::paused, action::park) : enter(phase::queued, action::enqueue);
  }

  /// Its callable has been destroyed. A task that is still `queued` was never accepted.
  constexpr action on_done() noexcept {
    const bool may_end = phase_ == phase::queued || is_running() || phase_ == phase::completing ||
                         phase_ == phase::cancelling;
    return may_end ? enter(phase::done, action::none) : action::refuse;
  }

  // From a handle.

  constexpr action on_cancel() noexcept {
    if (awaits_run() || phase_ == phase::cancel_pending)
      return enter(phase::cancelling, action::finish);
    if (!is_running())
      return action::refuse;
    was_cancelled_ = was_cancelled_ || has_next_run();
    is_last_run_ = true;
    stop_ = stop_reason::cancel;
    return action::request_stop;
  }

  constexpr action on_reschedule() noexcept {
    if (!has_next_run())
      return action::refuse;
    was_rescheduled_ = is_running();
    return is_running() || wants_extra_run_ ? action::none : move_deadline();
  }

  constexpr action on_run_now(bool is_due) noexcept {
    if (!has_next_run())
      return action::refuse;
    wants_extra_run_ = is_series_;
    return is_running() || is_due ? action::none : move_deadline();
  }

  constexpr action on_pause() noexcept {
    if (!has_next_run() || is_paused())
      return action::refuse;
    wants_pause_ = is_running();
    return is_running() ? action::none : enter(phase::paused, action::park);
  }

  /// If the regular run `is_due`, it also serves as the extra one.
  constexpr action on_resume(bool is_due) noexcept {
    if (!has_next_run() || !is_paused())
      return action::refuse;
    wants_pause_ = false;
    if (is_running())
      return action::none;
    wants_extra_run_ = wants_extra_run_ && !is_due;
    return enter(phase::queued, action::enqueue);
  }

  // For many tasks at once. The caller of these carries out `finish` and `request_stop` later, by
  // `on_cancel`, once it has visited every task.

  /// `shutdown_now`, a scope's `cancel`, or the destruction of its context.
  constexpr action on_cancel_all() noexcept {
    if (awaits_run())
      return enter(phase::cancel_pending, action::finish);
    return is_running() ? on_cancel() : action::refuse;
  }

  /// No further run may begin. One in progress is left alone.
  constexpr action on_no_more_runs() noexcept {
    if (!is_running())
      return on_cancel_all();
    is_last_run_ = true;
    return action::none;
  }

  /// `shutdown`. `may_wait` is what the scheduler's options say of this kind of task.
  constexpr action on_shutdown(bool is_due, bool may_wait) noexcept {
    const bool survives = may_wait || (!is_series_ && (is_due || is_running()));
    return survives && !is_paused() ? action::refuse : on_no_more_runs();
  }

  /// The destructor of the pool that it runs on. A one-shot that is due still runs, asked to stop.
  constexpr action on_pool_closing(bool is_due) noexcept {
    const bool still_runs = may_start() && is_due && !is_series_;
    blocks_pool_stop_ = blocks_pool_stop_ || still_runs || is_running();
    if (!still_runs)
      return on_cancel_all();
    is_last_run_ = true;
    stop_ = stop_reason::cancel;
    return action::none;
  }

  friend constexpr bool operator==(task_fsm, task_fsm) = default;

private:
  [[nodiscard]] constexpr bool may_start() const noexcept { return phase_ <= phase::dispatched; }
  [[nodiscard]] constexpr bool is_paused() const noexcept {
    return phase_ == phase::paused || wants_pause_;
  }

  constexpr action enter(phase next, action result) noexcept {
    phase_ = next;
    return result;
  }

  constexpr action move_deadline() noexcept {
    return phase_ == phase::paused ? action::park : enter(phase::queued, action::enqueue);
  }

  phase phase_ : 4 = phase::queued;
  stop_reason stop_ : 4 = stop_reason::none;
  bool is_series_ : 1;
  bool is_last_run_ : 1 = false;
  bool was_cancelled_ : 1 = false; // In mid-run, by a `cancel` that returned true.
  bool wants_extra_run_ : 1 = false;
  bool wants_pause_ : 1 = false; // When the run in progress ends.
  bool was_rescheduled_ : 1 = false;
  bool blocks_pool_stop_ : 1 = false;
};

} // namespace takt::detail
