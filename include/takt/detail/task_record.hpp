#pragma once

// The engine holds a reference to a task from admission until the outcome is published. So `*this`
// may be gone when a function that can publish returns, unless the caller has a reference too.

#include <takt/detail/engine.hpp>
#include <takt/detail/run.hpp>
#include <takt/detail/task_status.hpp>

#include <cstdint>
#include <exception>
#include <memory>
#include <string>
#include <string_view>
#include <tuple>
#include <utility>
#include <vector>

namespace takt::detail {

/// What is known of a task, and how it ends exactly once: its callable is destroyed, then its
/// outcome is published, then its waiters are woken.
class task_record : public entry {
public:
  /// Makes a `Task`, in a block of the engine's pool if that pays.
  template <class Task, class F>
  static Task* create(engine& owner, F&& body) {
    if constexpr (sizeof(Task) <= block_pool::block_size) {
      if (owner.blocks.is_in_use()) {
        auto give_back = [&owner](void* block) { owner.blocks.deallocate(block); };
        std::unique_ptr<void, decltype(give_back)> block{owner.blocks.allocate(), give_back};
        Task* const task = ::new (block.get()) Task(std::forward<F>(body), owner);
        std::ignore = block.release();
        static_cast<task_record*>(task)->is_pooled_ = true;
        return task;
      }
    }
    return new Task(std::forward<F>(body), owner);
  }

  /// Takes the lock.
  [[nodiscard]] task_state state() const noexcept {
    const guard lock = engine_->lock();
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
    if (outcome() == task_state::failed)
      status_.mark_failure_seen();
    return stored_error();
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

  void list(std::vector<task_info>& tasks, bool only_between_runs) const override {
    if (is_between_runs(phase_) || (phase_ == phase::running && !only_between_runs))
      tasks.push_back({std::string{name()}, public_state(phase_),
                       is_between_runs(phase_) ? deadline() : never, runs(), is_periodic()});
  }

protected:
  explicit task_record(engine& owner) noexcept : engine_(&owner) {}

  /// Destroys the callable, and keeps `error` in its place. Called exactly once.
  virtual void discard(std::exception_ptr error) noexcept = 0;
  [[nodiscard]] virtual std::exception_ptr stored_error() const noexcept = 0;

  [[nodiscard]] virtual std::string_view name() const noexcept { return {}; }
  [[nodiscard]] virtual std::uint64_t runs() const noexcept { return has_run_ ? 1 : 0; }
  /// Gives up what an unfinished task holds. Returns the scope that this leaves empty, if any.
  virtual const void* retire() noexcept { return nullptr; }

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

  /// Ends a task that nobody else has seen. Returns unlocked.
  void withdraw(guard& lock) noexcept {
    lock.unlock();
    discard(nullptr);
    phase_ = phase::done;
    (void)status_.publish(task_state::cancelled);
  }

  /// Ends a doomed task.
  void reap(guard& lock) noexcept {
    leave();
    end_between_runs({task_state::cancelled}, lock);
  }

  // Declared first, to fill the padding of the base.
  phase phase_ = phase::queued;
  stop_reason stop_ : 2 = stop_reason::none;
  bool is_inert_ : 1 = false;    ///< Destroying it runs no user code, unless it has failed.
  bool is_launched_ : 1 = false; ///< Its run is a coroutine that may be suspended.
  bool has_run_ : 1 = false;
  bool has_waiters_ : 1 = false;
  bool delays_stop_ : 1 = false;
  bool is_pooled_ : 1 = false;
  task_status status_;
  engine_ptr engine_;

private:
  void publish(task_state outcome, guard& lock) noexcept {
    engine& owner = *engine_; // The caller keeps it alive.
    phase_ = phase::done;
    const void* const emptied = retire();
    stop_delaying_threads();
    const bool inert = is_inert_ && outcome != task_state::failed;
    const bool has_waiters = has_waiters_;
    const void* const subject = this;
    const bool last = status_.publish(outcome);
    if (has_waiters)
      owner.wake_waiters(subject);
    if (emptied)
      owner.wake_waiters(emptied);
    owner.task_ended(outcome);
    if (last && inert) {
      free();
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
    free();
  }

  void free() noexcept {
    if (!is_pooled_) {
      delete this;
      return;
    }
    const engine_ptr owner = std::move(engine_);
    void* const block = this;
    std::destroy_at(this);
    owner->blocks.deallocate(block);
  }
};

} // namespace takt::detail
