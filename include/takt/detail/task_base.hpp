#pragma once

// The life of a task, and all there is to a plain one-shot. With 8 bytes of captures that takes 56
// bytes; what other tasks need is added by the classes that derive from this one.
//
// The engine holds a reference from admission until the outcome is published. So `*this` may be
// gone when a function that can publish returns, unless the caller has a reference of its own.

#include <takt/detail/blocking_wait.hpp>
#include <takt/detail/engine.hpp>
#include <takt/detail/run.hpp>
#include <takt/detail/task_status.hpp>

#include <exception>
#include <optional>
#include <string_view>
#include <utility>
#include <vector>

namespace takt::detail {

class task_base : public entry {
public:
  static constexpr bool needs_strand = false;

  // For handles. These take the lock.

  /// Accepts or rejects a new task. If this throws, nothing has been scheduled.
  void admit(time_point due, duration wait, time_point now) {
    guard lock = engine_->lock();
    std::optional<rejection> refusal = engine_->refusal();
    try {
      if (!refusal && accept(due, wait, now))
        return;
    } catch (...) {
      withdraw(lock);
      throw;
    }
    engine_->counts.rejected();
    const hooks_ptr hooks = engine_->hooks();
    withdraw(lock);
    const rejection why = refusal.value_or(rejection::shut_down);
    if (!hooks || !hooks->on_rejected)
      throw rejected_error{why};
    hooks->on_rejected(rejected_error{why});
  }

  bool cancel() noexcept {
    remains buried{nullptr, nullptr};
    boost::intrusive_ptr<task_base> pinned;
    guard lock = engine_->lock();
    if (!is_inert_) // A capture's destructor or a stop callback may destroy the caller's handle.
      pinned = this;
    if (phase_ == phase::running)
      return cancel_run(lock);
    if (phase_ == phase::doomed)
      reap(lock);
    if (!is_between_runs(phase_))
      return false;
    if (phase_ == phase::queued && engine_->is_large()) {
      status_.add_reference();
      buried = engine_->bury({this, [](entry* self) { static_cast<task_base*>(self)->release(); }});
    } else {
      leave();
    }
    end_between_runs({task_state::cancelled}, lock);
    return true;
  }

  bool reschedule(duration delay) noexcept {
    const time_point now = engine_->clock().now();
    const guard lock = engine_->lock();
    return engine_->current_mode() != engine::mode::stopped &&
           move_to(saturating_add(now, delay), delay, now);
  }

  bool run_now() noexcept {
    const time_point now = engine_->clock().now();
    const guard lock = engine_->lock();
    return bring_forward(now);
  }

  bool pause() noexcept {
    const guard lock = engine_->lock();
    return engine_->current_mode() == engine::mode::open && suspend();
  }

  bool resume() noexcept {
    const time_point now = engine_->clock().now();
    const guard lock = engine_->lock();
    return unsuspend(now);
  }

  [[nodiscard]] task_state state() const noexcept {
    const guard lock = engine_->lock();
    return phase_ == phase::done ? status_.outcome() : public_state(phase_);
  }

  [[nodiscard]] duration delay() const noexcept {
    const time_point now = engine_->clock().now();
    const guard lock = engine_->lock();
    return is_between_runs(phase_) ? time_until(deadline(), now) : duration{};
  }

  bool wait_until(time_point end) {
    if (is_done())
      return true;
    const boost::intrusive_ptr<task_base> pinned{this};
    guard lock = engine_->lock();
    if (phase_ == phase::doomed) // The sweep that doomed it may be waiting for this very thread.
      reap(lock);
    refuse_hopeless_wait();
    std::condition_variable signal;
    blocked_thread self{signal};
    add_waiter(self);
    return block_until(signal, lock, end, [this] { return is_done(); });
  }

  // These need no lock.

  [[nodiscard]] engine& get_engine() const noexcept { return *engine_; }
  [[nodiscard]] bool is_done() const noexcept { return status_.is_done(); }
  [[nodiscard]] task_state outcome() const noexcept { return status_.outcome(); }
  [[nodiscard]] virtual bool is_periodic() const noexcept { return false; }

  /// For a task that is done: null if it completed. A failure now counts as seen.
  [[nodiscard]] std::exception_ptr read_error() noexcept {
    if (outcome() == task_state::cancelled)
      return capture_error([] { return cancelled_error{}; });
    if (outcome() == task_state::failed)
      status_.mark_failure_seen();
    return stored_error();
  }

  /// The `result_slot` of the task's result type.
  [[nodiscard]] virtual void* result() noexcept = 0;

  friend void intrusive_ptr_add_ref(task_base* self) noexcept { self->status_.add_reference(); }
  friend void intrusive_ptr_release(task_base* self) noexcept { self->release(); }

  // These need the lock.

  [[nodiscard]] virtual const asio::any_io_executor& executor() const noexcept {
    return engine_->executor();
  }

  void add_waiter(waiter& item) noexcept {
    has_waiters_ = true;
    engine_->add_waiter(item, this);
  }

  void refuse_hopeless_wait() const {
    const bool needs_turn = phase_ == phase::queued || phase_ == phase::paused;
    if (phase_ != phase::done && (task_frame::is_inside(this) || is_blocked_by_this_thread() ||
                                  (needs_turn && engine_->depends_on_this_thread())))
      throw_deadlock("takt: the task cannot end while this thread waits for it");
  }

  void expire(turn& current) override {
    if (phase_ != phase::queued) // Cancelled, and left in the queue.
      return;
    engine_->cover(current);
    engine_->park(*this);
    run record;
    record.scheduled = deadline();
    perform(record, deadline(), current.now, current.lock);
  }

  void notice(sweep& current) noexcept override {
    if (!is_between_runs(phase_) && phase_ != phase::running)
      return;
    if (spares(current))
      return;
    if (phase_ == phase::running) // At once, as the run may end before `settle`.
      mark_cancelled();
    else
      phase_ = phase::doomed;
    join(current);
  }

  void settle(const sweep& /*current*/, guard& lock) noexcept override {
    if (phase_ == phase::doomed)
      reap(lock);
    else
      cancel_run(lock);
  }

  void list(std::vector<task_info>& tasks, bool only_between_runs) const override {
    if (is_between_runs(phase_) || (phase_ == phase::running && !only_between_runs))
      tasks.push_back({std::string{name()}, public_state(phase_),
                       is_between_runs(phase_) ? deadline() : never, runs(), is_periodic()});
  }

protected:
  explicit task_base(engine& owner) noexcept : engine_(&owner) {}

  // What the class that holds the callable provides.

  /// Runs the body, and then `end_run`. Called unlocked, and returns locked.
  virtual void execute(run& record, guard& lock) noexcept = 0;
  /// Destroys the callable, and keeps `error` in its place. Called exactly once.
  virtual void discard(std::exception_ptr error) noexcept = 0;
  [[nodiscard]] virtual std::exception_ptr stored_error() const noexcept = 0;

  /// Destroys user objects other than the callable. Hidden, like `end_run`, rather than overridden.
  void discard_plan() noexcept {}

  // What other kinds of task refine. All but `name` need the lock.

  [[nodiscard]] virtual std::string_view name() const noexcept { return {}; }
  [[nodiscard]] virtual std::uint64_t runs() const noexcept { return has_run_ ? 1 : 0; }
  [[nodiscard]] virtual bool is_blocked_by_this_thread() const noexcept { return false; }
  /// The context it runs on.
  [[nodiscard]] virtual const asio::execution_context* context() const noexcept {
    return engine_->context();
  }
  /// Takes what an unfinished task holds, and sets the first deadline. False rejects the task.
  virtual bool enlist(time_point due, duration wait) {
    set_deadline(due, engine_->slack_for(wait));
    return true;
  }
  /// Undoes `enlist`.
  virtual void retire() noexcept {}

  /// For a running task. Returns whether that decides its outcome.
  virtual bool mark_cancelled() noexcept {
    stop_ = stop_reason::cancel;
    return false;
  }
  /// Tells the run in progress about `stop_`. `*this` may be gone on return.
  virtual void ask_to_stop(guard& /*lock*/) noexcept {}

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
    phase_ = phase::queued;
    set_alarm(deadline, wait, now);
  }

  void set_alarm(time_point deadline, duration wait, time_point now) noexcept {
    leave();
    set_deadline(deadline, engine_->slack_for(wait));
    engine_->enqueue(*this, now);
  }

  void repark(phase next) noexcept {
    leave();
    phase_ = next;
    engine_->park(*this);
  }

  /// Runs the task, which was due at `due`, and moves `now` on.
  void perform(run& record, time_point due, time_point& now, guard& lock) noexcept {
    phase_ = phase::running;
    has_run_ = true;
    record.started = record.ended = now;
    record.lateness = time_until(now, due);
    engine_->counts.run_began(record.lateness);
    if (engine_->observes_runs())
      record.observers = engine_->hooks();
    const busy_scope busy{*engine_};
    const task_frame frame{this, engine_.get()};
    lock.unlock();
    if (record.observers && record.observers->before_run)
      call_hook("before_run", record.observers->before_run,
                run_info{name_for_hook(name()), record.lateness});
    execute(record, lock);
    now = record.ended;
  }

  /// The first step after a body. Called unlocked.
  verdict review(run& record, std::exception_ptr error) noexcept {
    record.ended = engine_->clock().now();
    if (const hooks_ptr hooks = std::move(record.observers); hooks && hooks->after_run)
      call_hook(
          "after_run", hooks->after_run,
          run_info{name_for_hook(name()), record.lateness, record.ended - record.started, error});
    if (!error)
      return {};
    guard lock = engine_->lock();
    const stop_reason reason = stop_;
    const bool shut_down = engine_->current_mode() != engine::mode::open;
    lock.unlock();
    return judge(std::move(error), reason, shut_down);
  }

  /// Called unlocked, and returns locked.
  void end_run(run& record, std::exception_ptr error, guard& lock) noexcept {
    conclude(record, review(record, std::move(error)), lock);
  }

  /// Ends the task after a run. Called unlocked, and returns locked.
  void conclude(run& record, verdict result, guard& lock) noexcept {
    discard(std::move(result.error));
    record.owner.reset();
    lock.lock();
    leave();
    publish(result.outcome, lock);
  }

  void end_between_runs(verdict result, guard& lock) noexcept {
    phase_ = phase::discarding;
    if (is_inert_) {
      discard(std::move(result.error));
    } else {
      lock.unlock();
      {
        const task_frame frame{this, engine_.get()};
        if (result.error)
          report(result.outcome, result.error);
        discard(std::move(result.error));
      }
      lock.lock();
    }
    publish(result.outcome, lock);
  }

  /// Called unlocked, by whoever is running or ending the task.
  void report(task_state state, const std::exception_ptr& error) noexcept {
    if (state == task_state::failed)
      status_.mark_failure_seen();
    engine_->report({name_for_hook(name()), state, never, runs(), is_periodic()}, error);
  }

  void stop_delaying_threads() noexcept {
    if (delays_stop_) {
      delays_stop_ = false;
      engine_->allow_stop();
    }
  }

  // Declared first, to fill the padding of the base.
  phase phase_ = phase::queued;
  stop_reason stop_ : 2 = stop_reason::none;
  bool is_inert_ : 1 = false;    ///< Destroying it runs no user code, unless it has failed.
  bool is_launched_ : 1 = false; ///< Its run is a coroutine that may be suspended.
  bool has_run_ : 1 = false;
  bool has_waiters_ : 1 = false;
  bool delays_stop_ : 1 = false;
  task_status status_;
  engine_ptr engine_;

private:
  bool accept(time_point due, duration wait, time_point now) {
    if (engine_->threads())
      engine_->threads()->work_arrived();
    if (!enlist(due, wait))
      return false;
    engine_->hold();
    if (!engine_->enqueue(*this, now)) {
      leave();
      retire();
      engine_->let_go();
      throw std::bad_alloc{};
    }
    engine_->counts.accepted();
    return true;
  }

  // Ends a task that nobody else has seen. Returns unlocked.
  void withdraw(guard& lock) noexcept {
    lock.unlock();
    discard(nullptr);
    phase_ = phase::done;
    (void)status_.publish(task_state::cancelled);
  }

  bool cancel_run(guard& lock) noexcept {
    const bool decided = mark_cancelled();
    repark(phase::running); // Its timeout no longer matters.
    ask_to_stop(lock);
    return decided;
  }

  void reap(guard& lock) noexcept {
    leave();
    end_between_runs({task_state::cancelled}, lock);
  }

  bool spares(const sweep& current) noexcept {
    const bool running = phase_ == phase::running;
    const bool due_one_shot =
        phase_ != phase::paused && !is_periodic() && deadline() <= current.now;
    switch (current.what) {
    case sweep::event::shutdown:
      return running ||
             (phase_ != phase::paused && (due_one_shot || engine_->lets_wait(is_periodic())));
    case sweep::event::cancel:
      return false;
    case sweep::event::threads_closing:
      if (context() != engine_->context() || is_launched_ || !(running || due_one_shot))
        return false;
      delays_stop_ = true;
      engine_->delay_stop();
      if (!running)
        stop_ = stop_reason::cancel;
      return !running;
    case sweep::event::context_closing:
      return current.context != engine_->context() && current.context != context();
    case sweep::event::wall_clock_stepped:
      break;
    }
    return true;
  }

  void publish(task_state outcome, guard& lock) noexcept {
    engine& owner = *engine_; // The caller keeps it alive.
    phase_ = phase::done;
    retire();
    stop_delaying_threads();
    const bool inert = is_inert_ && outcome != task_state::failed;
    const bool has_waiters = has_waiters_;
    const void* const subject = this;
    const bool last = status_.publish(outcome);
    if (has_waiters)
      owner.wake_waiters(subject);
    owner.task_ended(outcome);
    if (last && inert) {
      delete this;
    } else if (last) {
      lock.unlock();
      destroy();
      lock.lock();
    }
  }

  void release() noexcept {
    if (status_.drop_reference())
      destroy();
  }

  void destroy() noexcept {
    if (status_.has_unseen_failure())
      report(task_state::failed, stored_error());
    delete this;
  }
};

using task_ptr = boost::intrusive_ptr<task_base>;

} // namespace takt::detail
