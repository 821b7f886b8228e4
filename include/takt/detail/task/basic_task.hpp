#pragma once

#include <takt/detail/engine/blocking_wait.hpp>
#include <takt/detail/task/task_record.hpp>

#include <exception>
#include <utility>

namespace takt::detail {

/// How a task is moved, cancelled and run. A plain one-shot is this and its callable: 56
/// bytes with 8 of captures. What other tasks need is added by the classes that derive from it.
class basic_task : public task_record {
public:
  static constexpr bool needs_strand = false;

  // For handles. These take the lock.

  bool cancel() noexcept {
    engine_lock lock = engine_->lock();
    if (phase_ != phase::queued || !is_inert_ || engine_->should_defer_unlink())
      return cancel_any(lock);
    unlink(); // The usual case, kept apart so that it pays for no other.
    cancel_between_runs(lock);
    return true;
  }

  bool reschedule(duration delay) noexcept {
    // A clock read waits for earlier loads. So the task is only asked for, and arrives meanwhile.
    prefetch(this, 0, 96);
    const time_point real = std::chrono::steady_clock::now();
    const time_point now = engine_->clock().now(real);
    const engine_lock lock = engine_->lock();
    return engine_->current_mode() != engine::mode::stopped &&
           move_to(saturating_add(now, delay), delay, now);
  }

  bool run_now() noexcept {
    const time_point now = engine_->clock().now();
    const engine_lock lock = engine_->lock();
    return bring_forward(now);
  }

  bool pause() noexcept {
    const engine_lock lock = engine_->lock();
    return engine_->current_mode() == engine::mode::open && suspend();
  }

  bool resume() noexcept {
    const time_point now = engine_->clock().now();
    const engine_lock lock = engine_->lock();
    return unsuspend(now);
  }

  [[nodiscard]] duration delay() const noexcept {
    const time_point now = engine_->clock().now();
    const engine_lock lock = engine_->lock();
    return is_between_runs(phase_) ? time_until(deadline(), now) : duration{};
  }

  bool wait_until(time_point end) {
    if (is_done())
      return true;
    const boost::intrusive_ptr<basic_task> pinned{this};
    engine_lock lock = engine_->lock();
    if (phase_ == phase::doomed) // The sweep that doomed it may be waiting for this very thread.
      reap(lock);
    throw_if_deadlock();
    const blocking_region busy{engine_->pool()};
    std::condition_variable_any signal;
    blocked_thread self{signal};
    add_waiter(self);
    return block_until(signal, lock, end, [this] { return is_done(); });
  }

  // These need the lock.

  [[nodiscard]] virtual const asio::any_io_executor& executor() const noexcept {
    return engine_->executor();
  }

  void throw_if_deadlock() const {
    const bool needs_turn = phase_ == phase::queued || phase_ == phase::paused;
    if (phase_ != phase::done &&
        (task_call_stack::is_inside(this, *engine_) || is_blocked_by_this_thread() ||
         (needs_turn && engine_->blocking_stalls_the_driver())))
      throw_deadlock("takt: the task cannot end while this thread waits for it");
  }

  void expire(poll_pass& current) override {
    if (phase_ != phase::queued)
      return expire_when_done(current);
    engine_->ensure_backup_wakeup(current, false);
    engine_->park(*this);
    run record{deadline()};
    perform(record, deadline(), current.now, current.lock);
  }

  void on_broadcast(broadcast& current) noexcept override {
    if (!is_between_runs(phase_) && phase_ != phase::running)
      return;
    if (spares(current))
      return;
    if (phase_ != phase::running)
      return doom(current);
    mark_cancelled(); // At once, as the run may end before `finish_broadcast`.
    defer(current);
  }

  void finish_broadcast(const broadcast& current, engine_lock& lock) noexcept override {
    if (phase_ == phase::doomed)
      reap(lock);
    else
      cancel_run(current.kind == broadcast_kind::scope_cancel, lock);
  }

protected:
  explicit basic_task(engine& owner) noexcept : task_record(owner) {}

  // What the class that holds the callable provides.

  /// Runs the body, and then `end_run`. Called unlocked, and returns locked.
  virtual void execute(run& record, engine_lock& lock) noexcept = 0;
  /// Destroys user objects other than the callable. Hidden, like `end_run`, rather than overridden.
  void discard_plan() noexcept {}

  // What other kinds of task refine. They need the lock.

  [[nodiscard]] virtual bool is_blocked_by_this_thread() const noexcept { return false; }
  /// The context it runs on.
  [[nodiscard]] virtual const asio::execution_context* context() const noexcept {
    return engine_->context();
  }
  /// Takes what an unfinished task holds, and sets the first deadline. False rejects the task.
  virtual bool enlist(time_point due, duration wait) {
    if (wait != duration{})
      engine_->prepare_timer();
    set_deadline(due, engine_->slack_for(wait));
    return true;
  }
  /// It has not been accepted after all.
  virtual void refuse() noexcept {}

  /// For a running task. Returns whether that decides its outcome.
  virtual bool mark_cancelled() noexcept {
    stop_ = stop_reason::cancel;
    return false;
  }
  /// Tells the run in progress about `stop_`. `*this` may be gone on return.
  virtual void ask_to_stop(bool /*by_scope*/, engine_lock& /*lock*/) noexcept {}

  virtual bool move_to(time_point due, duration wait, time_point now) noexcept {
    if (!is_between_runs(phase_))
      return false;
    place(due, wait, now);
    return true;
  }

  virtual bool bring_forward(time_point now) noexcept {
    if (is_between_runs(phase_) && deadline() > now)
      place(now, {}, now);
    return is_between_runs(phase_);
  }

  virtual bool suspend() noexcept {
    if (phase_ != phase::queued && phase_ != phase::handed_over)
      return false;
    repark(phase::paused);
    return true;
  }

  virtual bool unsuspend(time_point now) noexcept {
    if (phase_ != phase::paused)
      return false;
    requeue(std::max(deadline(), now), time_until(deadline(), now), now);
    return true;
  }

  // The steps that those are made of.

  /// Gives a task that is between runs a new deadline. A paused one stays paused.
  void place(time_point deadline, duration wait, time_point now) noexcept {
    if (phase_ == phase::paused)
      set_deadline(deadline);
    else if (phase_ != phase::queued ||
             !engine_->postpone(*this, deadline, engine_->slack_for(wait)))
      requeue(deadline, wait, now);
  }

  void requeue(time_point deadline, duration wait, time_point now) noexcept {
    set_alarm(deadline, wait, now);
    set_phase(phase::queued);
  }

  void set_alarm(time_point deadline, duration wait, time_point now) noexcept {
    unlink();
    set_deadline(deadline, engine_->slack_for(wait));
    engine_->enqueue(*this, now);
  }

  void repark(phase next) noexcept {
    unlink();
    set_phase(next);
    engine_->park(*this);
  }

  /// For `on_broadcast`: has the sweep cancel a task that is between runs.
  void doom(broadcast& current) noexcept {
    set_phase(phase::doomed);
    defer(current);
  }

  /// Runs the task, which was due at `due`, and moves `now` on.
  void perform(run& record, time_point due, time_point& now, engine_lock& lock) noexcept {
    set_phase(phase::running);
    if (engine_->observes_runs()) { // The previous task's hook is not part of this run.
      record.observers = engine_->hooks();
      now = engine_->clock().now();
    }
    record.started = record.ended = now;
    record.lateness = time_until(now, due);
    engine_->counts.run_began(record.lateness);
    const blocking_region busy{engine_->pool()};
    const task_call_stack frame{this, *engine_};
    lock.unlock();
    if (record.observers && record.observers->before_run)
      call_hook("before_run", record.observers->before_run,
                run_info{name_for_hook(name()), record.lateness});
    execute(record, lock);
    now = record.ended;
  }

  /// The first step after a body. Called unlocked.
  void close_run(run& record, const std::exception_ptr& error) noexcept {
    record.ended = engine_->clock().now();
    if (const hooks_ptr hooks = std::move(record.observers); hooks && hooks->after_run)
      call_hook(
          "after_run", hooks->after_run,
          run_info{name_for_hook(name()), record.lateness, record.ended - record.started, error});
  }

  /// How a run that has not timed out ends. An abort is a failure unless this task was cancelled.
  run_result judge(std::exception_ptr error) const noexcept {
    if (!error)
      return {};
    if (classify(error) == error_kind::aborted)
      if (const engine_lock lock = engine_->lock(); stop_ == stop_reason::cancel)
        return {task_state::cancelled};
    return {task_state::failed, std::move(error)};
  }

  /// Called unlocked, and returns locked.
  void end_run(run& record, std::exception_ptr error, engine_lock& lock) noexcept {
    close_run(record, error);
    conclude(record, judge(std::exchange(error, nullptr)), lock);
  }

private:
  friend class admission;

  // Returns unlocked.
  BOOST_NOINLINE bool cancel_any(engine_lock& lock) noexcept {
    // A capture's destructor or a stop callback may destroy the caller's handle.
    const boost::intrusive_ptr<basic_task> pinned{is_inert_ ? nullptr : this};
    entry_ref deferred{nullptr, nullptr};
    if (phase_ == phase::doomed)
      reap(lock);
    bool decided = is_between_runs(phase_);
    if (decided) {
      if (phase_ == phase::queued && engine_->should_defer_unlink())
        deferred = engine_->defer_unlink(share());
      else
        unlink();
      cancel_between_runs(lock);
    } else if (phase_ == phase::running) {
      decided = cancel_run(false, lock);
    }
    lock.unlock();
    return decided;
  }

  entry_ref share() noexcept {
    status_.add_reference();
    return {this, [](timer_entry* self) { intrusive_ptr_release(static_cast<basic_task*>(self)); }};
  }

  bool cancel_run(bool by_scope, engine_lock& lock) noexcept {
    const bool decided = mark_cancelled();
    repark(phase::running); // Its timeout no longer matters.
    ask_to_stop(by_scope, lock);
    return decided;
  }

  bool spares(const broadcast& current) noexcept {
    const bool running = phase_ == phase::running;
    const bool due_one_shot =
        phase_ != phase::paused && !is_periodic() && deadline() <= current.now;
    switch (current.kind) {
    case broadcast_kind::shutdown:
      return running || (phase_ != phase::paused &&
                         (due_one_shot || engine_->may_keep_waiting(is_periodic())));
    case broadcast_kind::cancel:
    case broadcast_kind::scope_cancel:
      return false;
    case broadcast_kind::pool_closing:
      if (context() != engine_->context() || is_launched_ || !(running || due_one_shot))
        return false;
      delays_stop_ = true;
      engine_->add_stop_blocker();
      if (!running)
        stop_ = stop_reason::cancel;
      return !running;
    case broadcast_kind::context_shutdown:
      return current.context != engine_->context() && current.context != context();
    case broadcast_kind::drain_began:
    case broadcast_kind::drain_quiet:
      break;
    }
    return true;
  }
};

using task_ptr = boost::intrusive_ptr<basic_task>;

} // namespace takt::detail
