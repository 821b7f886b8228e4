#pragma once

// The engine holds a reference to a task from admission until the outcome is published. So `*this`
// may be gone when a function that can publish returns, unless the caller has a reference too.

#include <takt/detail/engine/engine.hpp>
#include <takt/detail/task/run_record.hpp>
#include <takt/detail/task/task_status.hpp>

#include <boost/config.hpp>

#include <chrono>
#include <cstdint>
#include <exception>
#include <new>
#include <string>
#include <string_view>
#include <utility>
#include <vector>

namespace takt::detail {

/// What is known of a task, and how it ends exactly once: its callable is destroyed, then its
/// outcome is published, then its waiters are woken.
class task_record : public timer_entry {
public:
  /// Makes a `Task` in the memory of `owner`.
  template <class Task, class... Args>
  static Task* create(engine& owner, Args&&... args) {
    const task_allocator::block block = owner.memory.allocate<Task>();
    try {
      Task* const task = ::new (block.address) Task(std::forward<Args>(args)...);
      if (block.is_pooled)
        static_cast<task_record*>(task)->is_pooled_ = true;
      return task;
    } catch (...) {
      owner.memory.deallocate<Task>(block);
      throw;
    }
  }

  /// Takes the lock.
  [[nodiscard]] task_state state() const noexcept {
    const engine_lock lock = engine_->lock();
    return phase_ == phase::done ? status_.outcome() : public_state(phase_);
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
    if (outcome() != task_state::failed)
      return nullptr;
    status_.mark_failure_seen();
    return stored_error();
  }

  /// Somebody will read the outcome, so a failure is not reported however long that takes.
  void expect_read() noexcept { status_.add_reader(); }

  /// Undoes `expect_read`, whether or not the outcome was read. May take the lock.
  void stop_expecting_read() noexcept {
    status_.remove_readers();
    if (status_.has_unseen_failure()) [[unlikely]] {
      const engine_lock lock = engine_->lock();
      await_read();
    }
  }

  /// The `result_slot` of the task's result type.
  [[nodiscard]] virtual void* result() noexcept = 0;

  friend void intrusive_ptr_add_ref(task_record* self) noexcept { self->status_.add_reference(); }
  friend void intrusive_ptr_release(task_record* self) noexcept { self->release(); }

  // These need the lock.

  void add_waiter(waiter& item) noexcept {
    has_waiters_ = true;
    engine_->add_waiter(item, this);
  }

  void collect_info(std::vector<task_info>& tasks, bool only_between_runs) const override {
    if (is_between_runs(phase_) || (phase_ == phase::running && !only_between_runs))
      tasks.push_back({std::string{name()}, public_state(phase_),
                       is_between_runs(phase_) ? deadline() : never, runs(), is_periodic()});
  }

protected:
  explicit task_record(engine& owner) noexcept : engine_(&owner) {}

  /// Destroys the callable, and takes the error of a failure in its place. Called at most once.
  virtual void discard(run_result& result) noexcept = 0;
  /// Only for a task that has failed.
  [[nodiscard]] virtual std::exception_ptr stored_error() const noexcept = 0;
  /// Calls `dispose`.
  virtual void free() noexcept = 0;

  /// Undoes `create`.
  template <class Task>
  static void dispose(Task* task) noexcept {
    task_record& self = *task;
    const engine_ptr owner = std::move(self.engine_);
    const task_allocator::block block{task, self.is_pooled_};
    task->~Task();
    owner->memory.deallocate<Task>(block);
  }

  [[nodiscard]] virtual std::string_view name() const noexcept { return {}; }
  [[nodiscard]] virtual std::uint64_t runs() const noexcept {
    return phase_ == phase::running || outcome() == task_state::failed ? 1 : 0;
  }
  /// Gives up what an unfinished task holds. Returns the scope that this leaves empty, if any.
  virtual const void* retire() noexcept { return nullptr; }

  /// Every change of phase from admission on, but the last.
  BOOST_FORCEINLINE void set_phase(phase next) noexcept {
    engine_->task_moved(is_series_, std::exchange(phase_, next), next);
  }

  /// Ends the task after a run. Called unlocked, and returns locked.
  void conclude(run& record, run_result result, engine_lock& lock) noexcept {
    if (result.error) [[unlikely]]
      report_as_asked(result.outcome, result);
    discard(result);
    record.owner.reset();
    lock.lock();
    unlink();
    publish(result.outcome, lock);
  }

  BOOST_FORCEINLINE void cancel_between_runs(engine_lock& lock) noexcept {
    if (is_inert_) // There is nothing to discard.
      publish(task_state::cancelled, lock);
    else
      end_between_runs({task_state::cancelled}, lock);
  }

  BOOST_NOINLINE void end_between_runs(run_result result, engine_lock& lock) noexcept {
    set_phase(phase::discarding);
    lock.unlock();
    {
      const task_call_stack frame{this, *engine_};
      if (result.error)
        report(result.outcome, result.error);
      discard(result);
    }
    lock.lock();
    publish(result.outcome, lock);
  }

  /// Called unlocked, by whoever is running or ending the task.
  void report(task_state state, const std::exception_ptr& error) noexcept {
    if (state == task_state::failed)
      status_.mark_failure_seen();
    engine_->report(info_for_hook(state), error);
  }

  /// Likewise, for the error of `result`.
  void report_as_asked(task_state state, const run_result& result) noexcept {
    if (result.report == reporting::at_once)
      report(state, result.error);
    else if (result.report == reporting::done && state == task_state::failed)
      status_.mark_failure_seen();
  }

  [[nodiscard]] task_info info_for_hook(task_state state) const noexcept {
    return {name_for_hook(name()), state, never, runs(), is_periodic()};
  }

  /// Reports on a task that may be destroyed as soon as the lock is released.
  void report_from_turn(task_state state, std::exception_ptr error, poll_pass& current) noexcept {
    engine& owner = *engine_;
    const task_info info = info_for_hook(state);
    owner.ensure_backup_wakeup(current, false);
    const blocking_region busy{owner.pool()};
    const unlock_guard unlocked{current.lock};
    owner.report(info, std::exchange(error, nullptr));
    current.now = owner.clock().now();
  }

  /// `expire` for a task that is done. One that was cancelled has merely been left in the queue.
  BOOST_NOINLINE void expire_when_done(poll_pass& current) noexcept {
    if (outcome() != task_state::failed)
      return;
    engine_->background_entry_gone();
    if (!status_.has_reader() && status_.mark_failure_seen())
      report_from_turn(task_state::failed, stored_error(), current);
  }

  void stop_delaying_threads() noexcept {
    if (delays_stop_) {
      delays_stop_ = false;
      engine_->remove_stop_blocker();
    }
  }

  /// Ends a task that nobody else has seen. Returns unlocked.
  void withdraw(engine_lock& lock) noexcept {
    lock.unlock();
    run_result result{task_state::cancelled};
    discard(result);
    phase_ = phase::done;
    (void)status_.publish(task_state::cancelled);
  }

  /// Ends a doomed task.
  void reap(engine_lock& lock) noexcept {
    unlink();
    cancel_between_runs(lock);
  }

  // Declared first, to fill the padding of the base.
  phase phase_ = phase::queued;
  stop_reason stop_ : 2 = stop_reason::none;
  bool is_inert_ : 1 = false;    ///< Destroying it runs no user code, unless it has failed.
  bool is_launched_ : 1 = false; ///< Its run is a coroutine that may be suspended.
  bool is_series_ : 1 = false;
  bool has_waiters_ : 1 = false;
  bool delays_stop_ : 1 = false;
  bool is_pooled_ : 1 = false;
  task_status status_;
  engine_ptr engine_;

private:
  BOOST_FORCEINLINE void publish(task_state outcome, engine_lock& lock) noexcept {
    engine& owner = *engine_; // The caller keeps it alive.
    const phase from = std::exchange(phase_, phase::done);
    const bool is_series = is_series_;
    const void* const emptied = is_inert_ ? nullptr : retire();
    stop_delaying_threads();
    const bool inert = is_inert_ && outcome != task_state::failed;
    const bool has_waiters = has_waiters_;
    const void* const key = this;
    const bool last = status_.publish(outcome);
    // If the last handle goes meanwhile, the destruction of a failed task waits for the lock.
    if (outcome == task_state::failed && !last) [[unlikely]]
      await_read();
    if (has_waiters)
      owner.wake_waiters(key);
    if (emptied)
      owner.wake_waiters(emptied);
    owner.task_ended(is_series, from, outcome);
    if (last && inert) {
      free();
    } else if (last) {
      lock.unlock();
      destroy();
      lock.lock();
    }
  }

  BOOST_FORCEINLINE void release() noexcept {
    if (status_.drop_reference())
      destroy();
  }

  BOOST_FORCEINLINE void destroy() noexcept {
    if (outcome() == task_state::failed) [[unlikely]]
      report_if_unread();
    free();
  }

  // A failed task waits in the queue, with no reference, until its failure has gone unread for long
  // enough to be reported.
  BOOST_NOINLINE void await_read() noexcept {
    if (is_linked() || !status_.has_unseen_failure() || status_.has_reader())
      return;
    const time_point now = engine_->clock().now();
    set_deadline(saturating_add(now, time_to_read));
    engine_->enqueue_in_background(*this, now);
  }

  BOOST_NOINLINE void report_if_unread() noexcept {
    if (const engine_lock lock = engine_->lock(); is_linked()) {
      unlink();
      engine_->background_entry_gone();
    }
    if (status_.mark_failure_seen())
      report(task_state::failed, stored_error());
  }

  static constexpr duration time_to_read = std::chrono::seconds{1};
};

} // namespace takt::detail
