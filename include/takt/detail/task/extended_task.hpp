#pragma once

#include <takt/detail/task/basic_task.hpp>
#include <takt/detail/task/resolved_options.hpp>

#include <chrono>
#include <cstdint>
#include <exception>
#include <optional>
#include <stop_token>
#include <utility>

namespace takt::detail {

/// A dispatch to a task's executor that is in progress on this thread. It pins the task, in case
/// the executor throws.
struct handover {
  task_ptr pinned;
  time_point& now;
  bool arrived = false;
};

/// A task with options, a scope, a stop token or a strand. While it runs, `deadline()` is the run's
/// timeout or, once it has been asked to stop, the time to follow that up.
class extended_task : public basic_task, public scope_member {
public:
  /// Takes the lock. Only a run that asks for a token pays for one.
  std::stop_token stop_token() {
    engine_lock lock = engine_->lock();
    check_timeout(lock);
    if (!stop_source_.stop_possible()) {
      stop_source_ = std::stop_source{};
      if (stop_ != stop_reason::none)
        stop_source_.request_stop(); // It has no callbacks yet.
    }
    return stop_source_.get_token();
  }

  /// Whether the run in progress has been asked to stop, and why. Takes the lock.
  stop_reason stop_requested() noexcept {
    engine_lock lock = engine_->lock();
    check_timeout(lock);
    return stop_;
  }

  [[nodiscard]] const asio::any_io_executor& executor() const noexcept override {
    return setup_->context ? setup_->executor : engine_->executor();
  }

  // A scope's strand is usually allocated just before it.
  void prefetch_parts() const noexcept final {
    prefetch(setup_.get(), is_periodic() ? 16 : -112, 112);
  }

  void expire(poll_pass& current) override {
    if (phase_ == phase::running)
      return expire_in_run(current);
    if (phase_ != phase::queued)
      return expire_when_done(current);
    engine_->prefetch_upcoming();
    engine_->ensure_backup_wakeup(current, is_periodic());
    if (setup_->context)
      return hand_over(current);
    const blocking_region busy{engine_->pool()};
    begin(current.now, current.lock);
  }

protected:
  explicit extended_task(options_ptr setup) noexcept
      : basic_task(setup->get_engine()),
        setup_(std::move(setup)),
        has_jitter_(setup_->jitter() != duration{}) {}

  /// Null unless the task needs a strand.
  [[nodiscard]] virtual resolved_options::strand_maker strand_maker() const noexcept {
    return nullptr;
  }
  /// Returns false if the task is not due after all, and has been dealt with.
  virtual bool confirm_due(time_point /*now*/, engine_lock& /*lock*/) noexcept { return true; }
  [[nodiscard]] virtual bool is_extra_run_wanted() const noexcept { return false; }
  /// Fills in what is particular to this kind of task. Returns when the run should have begun.
  virtual time_point open_run(run& record) noexcept {
    record.scheduled = std::min(due_, deadline());
    return deadline();
  }
  /// Repeats what `ask_to_stop` had to leave for later. Keeps the lock.
  virtual void follow_up_stop() noexcept {}

  /// Makes the next regular run due at `due`.
  virtual void set_due(time_point due, duration wait, time_point now) noexcept {
    due_ = due;
    if (is_between_runs(phase_))
      place(with_jitter(due), wait, now);
  }

  /// Likewise, for a time that stands for one on the wall clock. `release` includes the jitter.
  virtual void retarget(time_point due, time_point release, time_point now) noexcept {
    due_ = due;
    move_in_order(release, now);
  }

  /// Like `place`, but calls that give the same deadline keep their order.
  void move_in_order(time_point deadline, time_point now) noexcept {
    if (phase_ == phase::paused)
      set_deadline(deadline);
    else if (is_between_runs(phase_))
      requeue(deadline, time_until(deadline, now), now);
  }

  [[nodiscard]] std::string_view name() const noexcept override { return setup_->name(); }
  [[nodiscard]] std::uint64_t runs() const noexcept override { return runs_; }

  [[nodiscard]] const asio::execution_context* context() const noexcept override {
    return setup_->context ? setup_->context : engine_->context();
  }

  [[nodiscard]] bool is_blocked_by_this_thread() const noexcept override {
    if (!is_between_runs(phase_) && phase_ != phase::running)
      return false;
    return (setup_->is_on_strand && is_inside_strand(setup_->executor)) ||
           (context() == engine_->context() && engine_->pool() &&
            engine_->pool()->is_only_this_thread());
  }

  bool enlist(time_point due, duration wait) override {
    due_ = due;
    return attach() && basic_task::enlist(with_jitter(due), wait);
  }

  /// The part of `enlist` that takes the executor and joins the scope.
  bool attach() {
    engine_->prepare_timer();
    if (!setup_->attach(strand_maker()))
      return false;
    setup_->add_task(*this);
    if (resolved_options* scope = setup_->scope())
      scope->members.push_back(*this);
    return true;
  }

  void refuse() noexcept final { setup_->drop_unattached_executor(); }

  const void* retire() noexcept override {
    setup_->remove_task(*this);
    scope_member::unlink();
    const resolved_options* const scope = setup_->scope();
    return scope && scope->members.empty() ? scope : nullptr;
  }

  bool move_to(time_point due, duration wait, time_point now) noexcept override {
    if (!is_between_runs(phase_))
      return false;
    set_due(due, wait, now);
    return true;
  }

  [[nodiscard]] duration draw_jitter() const noexcept {
    return has_jitter_ ? engine_->random.up_to(setup_->jitter()) : duration{};
  }

  [[nodiscard]] time_point with_jitter(time_point due) const noexcept {
    return saturating_add(due, draw_jitter());
  }

  void ask_to_stop(bool /*by_scope*/, engine_lock& lock) noexcept override {
    if (timeout_ == timeout_state::unreported)
      follow_up_later();
    if (!stop_source_.stop_possible())
      return;
    std::stop_source source = stop_source_;
    const unlock_guard unlocked{lock};
    source.request_stop();
  }

  /// For a run that has been asked to stop: has `expire` called again, unless it ends promptly.
  void follow_up_later() noexcept {
    arm_timeout(engine_->clock().now(), std::chrono::milliseconds{100});
  }

  /// The first step after a body: decides how its run has ended. Called unlocked.
  run_result review(run& record, std::exception_ptr error) noexcept {
    close_run(record, error);
    if (setup_->timeout() == duration{})
      return judge(std::exchange(error, nullptr));
    engine_lock lock = engine_->lock();
    if (stop_ == stop_reason::none && record.ended >= deadline()) // No thread was free to notice.
      note_timeout();
    repark(phase::running);
    const timeout_state timeout = std::exchange(timeout_, timeout_state::none);
    const bool was_cancelled = stop_ == stop_reason::cancel;
    lock.unlock();
    if (timeout == timeout_state::none)
      return judge(std::exchange(error, nullptr));

    const reporting when =
        timeout == timeout_state::unreported ? reporting::at_once : reporting::done;
    const error_kind kind = classify(error);
    if (kind == error_kind::timed_out || (kind == error_kind::aborted && !was_cancelled))
      return {task_state::failed, capture_error(timeout_error), when};
    if (when == reporting::at_once)
      report(task_state::running, capture_error(timeout_error));
    return judge(std::exchange(error, nullptr));
  }

  /// Called unlocked, and returns locked.
  void end_run(run& record, std::exception_ptr error, engine_lock& lock) noexcept {
    conclude(record, review(record, std::move(error)), lock);
  }

  /// Readies a task that will run again. Each run has a stop token of its own.
  void clear_stop() noexcept {
    stop_source_ = std::stop_source{std::nostopstate};
    stop_ = stop_reason::none;
  }

  [[nodiscard]] bool has_lost_owner() const noexcept {
    return setup_->has_owner && setup_->owner.expired();
  }

  options_ptr setup_;
  time_point due_; ///< Without jitter.

private:
  // A timeout is reported when its run ends, so that the run is not done before that. A run that
  // does not end promptly is reported by the follow-up.
  enum class timeout_state : std::uint8_t { none, unreported, reported };

  struct arrival {
    void operator()() {
      extended_task& self = static_cast<extended_task&>(*task);
      handover*& dispatching = self.engine_->this_thread().dispatching;
      const bool direct = dispatching && dispatching->pinned == task;
      handover* const origin = direct ? std::exchange(dispatching, nullptr) : nullptr;
      const engine_ptr keep = direct ? nullptr : self.engine_;
      time_point now = direct ? origin->now : self.engine_->clock().now();
      engine_lock lock = self.engine_->lock();
      if (self.phase_ != phase::handed_over)
        return;
      task.reset(); // The engine's reference is enough now, and the last handle should be the last.
      if (origin)
        origin->pinned.reset();
      self.timer_node::unlink();
      self.begin(now, lock);
      if (origin) {
        origin->now = now;
        origin->arrived = true;
      }
    }

    task_ptr task;
  };

  void hand_over(poll_pass& current) noexcept {
    repark(phase::handed_over);
    try {
      if (!setup_->may_run_inline)
        return post_to(setup_->executor, arrival{this});
    } catch (...) {
      return requeue(deadline(), {}, current.now);
    }
    if (setup_->is_io_strand)
      dispatch(*setup_->executor.target<io_strand>(), current);
    else
      dispatch(setup_->executor, current);
  }

  // Takes a copy of the executor, because the task may be gone before `execute` returns.
  template <class Executor>
  void dispatch(const Executor& executor, poll_pass& current) noexcept {
    engine& owner = *engine_;
    const blocking_region busy{owner.pool()};
    handover here{this, current.now};
    handover*& dispatching = owner.this_thread().dispatching;
    handover* const outer = std::exchange(dispatching, &here);
    try {
      const Executor target = executor; // NOLINT(performance-unnecessary-copy-initialization)
      current.lock.unlock();
      target.execute(arrival{here.pinned});
    } catch (...) {
      if (!current.lock)
        current.lock.lock();
      if (here.pinned && phase_ == phase::handed_over)
        requeue(deadline(), {}, current.now);
      current.lock.unlock();
    }
    dispatching = outer;
    here.pinned.reset();
    if (!here.arrived)
      current.now = owner.clock().now();
    current.lock.lock();
  }

  void begin(time_point& now, engine_lock& lock) noexcept {
    // A handler that read the clock before it got the lock may find a later deadline due.
    now = std::max(now, deadline());
    if (engine_->clock().is_past_advance_limit())
      return requeue(deadline(), {}, now);
    if (!confirm_due(now, lock))
      return;
    run record{now};
    if (setup_->has_owner) {
      record.owner = setup_->owner.lock();
      if (record.owner.use_count() == 0)
        return cancel_between_runs(lock);
    }
    record.index = runs_++;
    const time_point due = open_run(record);
    if (const duration timeout = setup_->timeout();
        timeout != duration{} && stop_ == stop_reason::none) {
      now = engine_->clock().now(); // The last reading predates the previous task's destructors.
      arm_timeout(now, timeout);
    } else {
      engine_->park(*this);
    }
    perform(record, due, now, lock);
  }

  void arm_timeout(time_point now, duration wait) noexcept {
    this->timer_node::unlink();
    set_deadline(saturating_add(now, wait), engine_->slack_for(wait));
    engine_->enqueue_timeout(*this, now);
  }

  void note_timeout() noexcept {
    stop_ = stop_reason::timeout;
    timeout_ = timeout_state::unreported;
    engine_->counts.timed_out();
  }

  // For the body, which may hold the only thread that could have noticed.
  void check_timeout(engine_lock& lock) noexcept {
    if (stop_ != stop_reason::none || setup_->timeout() == duration{} ||
        engine_->clock().now() < deadline())
      return;
    note_timeout();
    ask_to_stop(false, lock);
  }

  void expire_in_run(poll_pass& current) noexcept {
    engine& owner = *engine_; // The task may end while the lock is released.
    owner.park(*this);
    if (stop_ == stop_reason::none) {
      owner.ensure_backup_wakeup(current, false);
      const blocking_region busy{owner.pool()}; // Stop callbacks are user code.
      note_timeout();
      ask_to_stop(false, current.lock);
      current.now = owner.clock().now();
      return;
    }
    follow_up_stop();
    if (timeout_ == timeout_state::unreported) {
      timeout_ = timeout_state::reported;
      report_from_turn(task_state::running, capture_error(timeout_error), current);
    }
  }

  std::stop_source stop_source_{std::nostopstate};
  std::uint64_t runs_ = 0;
  const bool has_jitter_; // Saves `reschedule` a cache miss.
  timeout_state timeout_ = timeout_state::none;
};

} // namespace takt::detail
