#pragma once

#include <takt/detail/task/start_task.hpp>
#include <takt/detail/watchdog/watchdog_wheel.hpp>

#include <cstdint>
#include <utility>

namespace takt::detail {

class watchdog_state;

/// Ties a watchdog to the task that runs its callback. Needs the lock.
struct watchdog_run {
  engine& eng;
  watchdog_state* watchdog; ///< Null once that has been destroyed.
  basic_task* task = nullptr;
  bool must_retry = false; ///< Memory ran out before the task could be accepted.
};

/// A watchdog, apart from its callback. When it fires, that runs as an ordinary one-shot task, and
/// so follows the rules for executors, owners, scopes and failures.
class watchdog_state : public watchdog_node {
public:
  // These may take the lock.

  BOOST_FORCEINLINE void restart(duration timeout) {
    const duration most_late = tolerance(timeout);
    const epoch_clock::estimate next = !traits.has_own_tolerance || most_late > timeout / 100
                                           ? wheel().clock.after(timeout)
                                           : deadline_after(get_engine().clock().now(), timeout);
    // An old deadline will do if the wheel then still has time to look at `wanted`.
    const time_point too_late = next.earliest + (std::min)(most_late / 2, never - next.earliest);
    if (load_deadline() >= too_late) [[unlikely]]
      return restart_with_lock(timeout);
    if (wanted.load() == next.packed) // As it is for a second restart in one epoch.
      return;
    wanted = next.packed;
    if (load_deadline() >= too_late) [[unlikely]]
      finish_restart();
  }

  BOOST_FORCEINLINE bool stop() noexcept {
    if (wanted.exchange(stopped) == stopped)
      return false;
    if (traits.is_foreign || wheel().depends_on(*this)) [[unlikely]]
      update_with_lock();
    return true;
  }

  [[nodiscard]] bool is_armed() const noexcept { return wanted != stopped; }

  /// Must precede the destructor.
  void close() noexcept {
    engine_lock lock = get_engine().lock();
    if (scope_state* const scope = this->scope()) {
      static_cast<watchdog_node*>(scope->watchdogs.back())->index_in_scope = index_in_scope;
      scope->watchdogs[index_in_scope] = scope->watchdogs.back();
      scope->watchdogs.pop_back();
    }
    disarm(false);
    unlink();
    if (callback_in_task) {
      current_run().watchdog = nullptr;
      current_run().task->cancel_with(true, lock);
    }
  }

  ~watchdog_state() override {
    if (traits.has_options)
      intrusive_ptr_release(options_);
    else
      intrusive_ptr_release(engine_);
  }

  [[nodiscard]] duration tolerance(duration timeout) const noexcept final {
    if (!traits.has_own_tolerance) [[likely]]
      return duration{timeout.count() >> 7};
    return get_engine().clock().is_simulated() ? duration{} : *options_->slack();
  }

  // The rest needs the lock.

  /// For the run, as it starts: returns false if there has been a `restart` or a `stop` since.
  bool claim() noexcept {
    packed_deadline expected = expired;
    const bool is_claimed = wanted.compare_exchange_strong(expected, stopped) && may_arm();
    update_foreign_work();
    return is_claimed;
  }

  /// The run has given the callback back. One that never started was cancelled.
  void on_run_end(bool must_retry) noexcept {
    callback_in_task = false;
    if (packed_deadline expected = expired; !must_retry)
      wanted.compare_exchange_strong(expected, stopped);
    update(get_engine().clock().now());
  }

  void on_broadcast(broadcast& /*event*/) noexcept final { disarm(true); }

protected:
  /// `options` may be null. `open` must follow, once the whole object has been made.
  watchdog_state(engine& eng, options_ptr options) noexcept {
    set_deadline(never);
    traits.has_options = options != nullptr;
    traits.has_own_tolerance = eng.clock().is_simulated() || (options && options->slack());
    if (options)
      options_ = options.detach();
    else
      engine_ = engine_ptr{&eng}.detach();
  }

  /// Takes the lock. Gets all that `restart` will need, and registers with the scope.
  void open(strand_maker make_strand) {
    engine& eng = get_engine();
    const engine_lock lock = eng.lock();
    eng.prepare_timer();
    eng.ensure_thread();
    eng.get_or_make<watchdog_wheel>(eng.watchdogs);
    traits.is_foreign =
        traits.has_options && options_->resolve_executor(make_strand) && options_->is_foreign();
    if (scope_state* const scope = this->scope()) {
      index_in_scope = static_cast<std::uint32_t>(scope->watchdogs.size());
      scope->watchdogs.push_back(this);
    }
  }

  [[nodiscard]] engine& get_engine() const noexcept {
    return traits.has_options ? options_->get_engine() : *engine_;
  }
  [[nodiscard]] resolved_options* options() const noexcept {
    return traits.has_options ? options_ : nullptr;
  }

  /// Moves the callback into a new task. If it throws, nothing has changed.
  virtual watchdog_run& make_run() = 0;
  [[nodiscard]] virtual watchdog_run& current_run() noexcept = 0;

private:
  [[nodiscard]] watchdog_wheel& wheel() const noexcept {
    return static_cast<watchdog_wheel&>(*get_engine().watchdogs);
  }
  [[nodiscard]] scope_state* scope() const noexcept {
    return options() ? options_->scope : nullptr;
  }

  [[nodiscard]] epoch_clock::estimate deadline_after(time_point now,
                                                     duration timeout) const noexcept {
    return get_engine().clock().is_simulated() ? epoch_clock::exact(saturating_add(now, timeout))
                                               : epoch_clock::by_clock(now, timeout);
  }

  // Like a sleep, it is refused neither by `shutdown` nor by `max_pending`.
  [[nodiscard]] bool may_arm() const noexcept {
    return get_engine().current_mode() != engine::mode::stopped &&
           (!options() || !options_->context || options_->executor) &&
           (!scope() || scope()->closers == 0);
  }

  BOOST_NOINLINE void restart_with_lock(duration timeout) {
    engine& eng = get_engine();
    const time_point now = eng.clock().now();
    const engine_lock lock = eng.lock();
    if (!may_arm())
      return;
    ensure_thread();
    wanted = deadline_after(now, timeout).packed;
    // A deadline that was shortened is likely to be shortened again. With the node at a quarter of
    // the timeout, those restarts need no lock.
    update(now, deadline() != never ? saturating_add(now, timeout / 4) : never);
  }

  // For a restart that found the node gone only after it had written `wanted`.
  BOOST_NOINLINE void finish_restart() {
    update_with_lock();
    const engine_lock lock = get_engine().lock();
    ensure_thread();
  }

  // A cached pool may have retired its last.
  void ensure_thread() {
    if (pool_interface* const pool = get_engine().pool(); pool && pool->size() == 0)
      pool->ensure_thread();
  }

  BOOST_NOINLINE void update_with_lock() noexcept {
    const time_point now = get_engine().clock().now();
    const engine_lock lock = get_engine().lock();
    update(now);
  }

  // While its callback is in a task, it is not linked again, so calls never overlap.
  void update(time_point now, time_point at_latest = never) noexcept {
    if (!may_arm())
      return disarm(false);
    if (!callback_in_task)
      wheel().relink(*this, now, at_latest);
    update_foreign_work();
  }

  void disarm(bool is_in_broadcast) noexcept {
    wheel().stop(*this, is_in_broadcast);
    if (has_foreign_work)
      options_->remove_task(*this);
    has_foreign_work = false;
  }

  // An armed watchdog also keeps the context of its executor running.
  void update_foreign_work() noexcept try {
    if (!traits.is_foreign || has_foreign_work == is_armed())
      return;
    if (has_foreign_work)
      options_->remove_task(*this);
    else
      options_->add_task(*this);
    has_foreign_work = !has_foreign_work;
  } catch (const std::bad_alloc&) {
    // Intended: it still fires, if that context is running.
  }

  // `*this` may be gone on return.
  void expire(poll_pass& pass) final {
    const task_start start{.now = pass.now, .first = {deadline()}, .is_exact = true};
    store_deadline(never);
    watchdog_run* run = nullptr;
    try {
      run = &make_run();
    } catch (const std::bad_alloc&) { // It is still `expired`, and so comes up again.
      return wheel().relink(*this, pass.now);
    }
    callback_in_task = true;
    task_ptr task{run->task, false};
    run->eng.add_ref_from_reserve();
    try {
      if (accept(*task, start))
        return;
    } catch (...) {
      run->must_retry = true;
    }
    task->abandon(pass.lock);
    const unlock_guard unlocked{pass.lock};
    task.reset();
  }

  union { // A reference to either.
    engine* engine_;
    resolved_options* options_;
  };
};

} // namespace takt::detail
