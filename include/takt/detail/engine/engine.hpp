#pragma once

#include <takt/detail/engine/context_users.hpp>
#include <takt/detail/engine/counters.hpp>
#include <takt/detail/engine/hooks.hpp>
#include <takt/detail/engine/job_registry.hpp>
#include <takt/detail/engine/task_allocator.hpp>
#include <takt/detail/engine/timer_driver.hpp>
#include <takt/detail/engine/waiter_set.hpp>
#include <takt/detail/engine/wall_offset.hpp>
#include <takt/detail/exec/context_shutdown.hpp>
#include <takt/detail/support/jitter_source.hpp>
#include <takt/errors.hpp>
#include <takt/options.hpp>

#include <boost/smart_ptr/intrusive_ptr.hpp>

#include <atomic>
#include <cstddef>
#include <cstdint>
#include <limits>
#include <memory>
#include <optional>
#include <stdexcept>
#include <utility>

namespace takt::detail {

class engine;
using engine_ptr = boost::intrusive_ptr<engine>;

/// Follows a graceful shutdown. Called under the lock.
class drain_listener : public timer_entry {
public:
  virtual void on_accepted(bool is_series) noexcept = 0;
  /// The last work in flight, or the last run, may have ended.
  virtual void on_progress() noexcept = 0;
};

/// What a scheduler, its tasks and its handlers share: the `timer_driver`, plus limits, waiters,
/// shutdown and the ties to execution contexts.
///
/// Unless a comment says otherwise, members need the lock. See timer_entry.hpp for the rules.
class engine final : public timer_driver, public shutdown_listener {
public:
  /// Only ever moves forward. `shut_down` rejects new tasks, and `stopped` has also cancelled all.
  enum class mode : std::uint8_t { open, shut_down, stopped };

  /// Needs no lock.
  static engine_ptr create(asio::any_io_executor executor, clock_source clock,
                           scheduler_options options) {
    if (!executor)
      throw std::invalid_argument("takt: executor is empty");
    if (options.max_pending == std::size_t{0})
      throw std::invalid_argument("takt: max_pending must be at least 1");
    const auto self =
        make_opaque_shared(new engine(std::move(executor), std::move(clock), std::move(options)));
    self->self_ = self;
    engine_ptr user{self.get()};
    auto lock = self->lock();
    if (!self->subscribe_context_shutdown(*self->context_))
      self->on_own_context_shutdown();
    return user;
  }

  /// These need no lock.
  [[nodiscard]] std::weak_ptr<engine> weak() const noexcept { return self_; }
  [[nodiscard]] const asio::execution_context* context() const noexcept { return context_; }
  [[nodiscard]] bool is_on_strand() const noexcept { return on_strand_; }

  counters counts;
  task_allocator memory;
  jitter_source random;
  waiter_set waiters;
  context_users users;
  job_registry jobs;
  wall_offset wall_times;
  /// Made by the first task that follows the wall clock.
  std::unique_ptr<timer_entry> wall_clock;
  /// Made by the first `async_shutdown`.
  std::unique_ptr<drain_listener> drain;
  /// Made by the first `takt::timer`, and by the first watchdog.
  std::unique_ptr<timer_entry> aborted_waits;
  std::unique_ptr<timer_entry> watchdogs;

  /// One of those parts, as its real type.
  template <class Part, class Base>
  Part& get_or_make(std::unique_ptr<Base>& part) {
    if (!part)
      part = std::make_unique<Part>(*this);
    return static_cast<Part&>(*part);
  }

  /// Null once the scheduler is destroyed.
  [[nodiscard]] const hooks_ptr& hooks() const noexcept { return hooks_; }
  [[nodiscard]] bool observes_runs() const noexcept { return observes_runs_ && hooks_; }
  [[nodiscard]] hooks_ptr take_hooks() noexcept { return std::move(hooks_); }

  /// Takes the lock.
  void report(const task_info& task, const std::exception_ptr& error) const noexcept {
    hooks_ptr shared;
    if (const engine_lock held = lock(); hooks_)
      shared = hooks_;
    detail::report(shared, task, error);
  }

  /// For a task: `intrusive_ptr_add_ref` and `intrusive_ptr_release`, but under the lock, where
  /// they can draw on a reserve and need no atomic write. The caller has another reference.
  void add_ref_from_reserve() noexcept {
    if (reserved_refs_ == 0) [[unlikely]] {
      reserved_refs_ = mode_ == mode::stopped ? 1 : 1024;
      ref_count_ += reserved_refs_;
    }
    --reserved_refs_;
  }
  void release_to_reserve() noexcept {
    if (mode_ == mode::stopped)
      --ref_count_;
    else
      ++reserved_refs_;
  }

  // Admission and shutdown

  [[nodiscard]] mode current_mode() const noexcept { return mode_; }
  [[nodiscard]] bool is_terminated() const noexcept {
    return mode_ != mode::open && counts.pending() == 0;
  }
  /// Stays true even while a watchdog's callback runs afterwards.
  [[nodiscard]] bool has_terminated() const noexcept { return has_terminated_; }

  [[nodiscard]] std::optional<rejection> rejection_reason() const noexcept {
    if (mode_ != mode::open)
      return rejection::shut_down;
    return counts.pending() < max_pending_ ? std::nullopt : std::optional{rejection::full};
  }

  /// Whether a series or a one-shot may wait for a deadline to come.
  [[nodiscard]] bool may_keep_waiting(bool periodic) const noexcept {
    return mode_ == mode::open ||
           (mode_ == mode::shut_down && (periodic ? keep_periodic_ : keep_delayed_));
  }

  void task_accepted(activity kind) noexcept {
    counts.accepted(kind);
    memory.on_count_increased(counts.pending());
    if (is_draining()) [[unlikely]]
      drain->on_accepted(kind == activity::series);
  }

  BOOST_FORCEINLINE void task_ended(activity kind, task_state outcome) noexcept {
    counts.ended(kind, outcome);
    memory.on_count_decreased(counts.pending());
    if (mode_ != mode::open || is_draining()) [[unlikely]]
      note_progress();
    work_finished();
  }

  void shut_down(engine_lock& lock, broadcast_kind how) noexcept {
    if (how != broadcast_kind::shutdown)
      stop();
    else if (mode_ == mode::open)
      mode_ = mode::shut_down;
    else
      return wake_if_terminated();
    notify_all(lock, how);
    if (how == broadcast_kind::pool_closing && counts.pending() != 0) {
      no_slack_.set_deadline(clock().now());
      enqueue(no_slack_, no_slack_.deadline());
    }
    wake_if_terminated();
  }

  void notify_all(engine_lock& lock, broadcast_kind kind,
                  const asio::execution_context* closing = nullptr) noexcept {
    broadcast event{kind, clock().now(), closing};
    for_each_entry([&](timer_entry& item) { item.on_broadcast(event); });
    run_deferred(event, lock);
  }

  /// Whether `event` is the one that puts the engine in the mode `stopped`.
  [[nodiscard]] bool is_stopped_by(const broadcast& event) const noexcept {
    return event.kind == broadcast_kind::cancel || event.kind == broadcast_kind::pool_closing ||
           (event.kind == broadcast_kind::context_shutdown && event.context == context_);
  }

  /// Counts what closing threads must finish first. They stop when the count returns to zero.
  void add_stop_blocker() noexcept { ++stop_blockers_; }
  void remove_stop_blocker() noexcept {
    if (--stop_blockers_ == 0 && pool())
      pool()->stop();
  }

  // The graceful shutdown

  /// Needs no lock.
  [[nodiscard]] bool is_draining() const noexcept { return is_draining_; }
  void start_draining() noexcept { is_draining_ = mode_ != mode::stopped; }

  /// For a task that may have stopped being in flight.
  void check_drain() noexcept {
    if (is_draining()) [[unlikely]]
      drain->on_progress();
  }

  /// For a task or an operation that has ended.
  BOOST_NOINLINE void note_progress() noexcept {
    wake_if_terminated();
    check_drain();
  }

  /// What `async_shutdown` waits for. Its waiters' key is `&drain`.
  [[nodiscard]] bool is_drained() const noexcept {
    return is_terminated() && (mode_ == mode::stopped || !counts.any(op_kind::in_flight));
  }

  [[nodiscard]] bool has_work_in_flight() const noexcept {
    return counts.any(op_kind::in_flight) || counts.any(activity::active) ||
           (keep_delayed_ && counts.any(activity::waiting));
  }

  /// Also counts one-shots that may be due, though no pass has reached them.
  [[nodiscard]] bool may_have_work_in_flight() const noexcept {
    return has_work_in_flight() || counts.any(activity::waiting);
  }

  /// May take the lock.
  void operation_ended(op_kind kind, bool was_outstanding) noexcept {
    counts.ended_without_lock(kind);
    if (!is_draining() && !was_outstanding)
      return;
    const engine_lock held = lock();
    if (was_outstanding)
      work_finished();
    note_progress();
  }

  // Deadlocks

  /// Whether blocking this thread keeps the engine from making any further pass.
  [[nodiscard]] bool blocking_stalls_the_driver() const noexcept {
    return (pool() && pool()->is_only_this_thread()) ||
           (on_strand_ && is_inside_strand(executor()));
  }

  /// Whether blocking this thread keeps some unfinished task from ending.
  [[nodiscard]] bool blocking_stalls_a_task() const noexcept {
    return (counts.pending() != 0 && blocking_stalls_the_driver()) || users.is_inside_used_strand();
  }

  // Contexts

  /// Returns false if `context` is already closing.
  bool subscribe_context_shutdown(asio::execution_context& context) {
    return subscriptions_.subscribe(context, self_);
  }

  void on_context_shutdown(asio::execution_context& context) noexcept {
    auto lock = this->lock();
    subscriptions_.forget(context);
    if (&context == context_)
      on_own_context_shutdown();
    context_users::group leaving = users.extract(context);
    leaving.registrations.clear_and_dispose([](executor_registration* item) {
      item->work.reset();
      item->executor = nullptr;
    });
    if (&context == context_) {
      notify_all(lock, broadcast_kind::context_shutdown, &context);
      wake_if_terminated(); // Only now, as the waiters on this context have nowhere to run.
    } else {
      broadcast event{broadcast_kind::context_shutdown, clock().now(), &context};
      for (timer_entry* const item : leaving.entries)
        item->on_broadcast(event);
      run_deferred(event, lock);
    }
    on_pass_finished(lock);
  }

  // Deferred unlinking

  /// Whether `defer_unlink` pays, because the neighbours of a queued entry are unlikely to be in
  /// cache.
  [[nodiscard]] bool should_defer_unlink() const noexcept { return counts.pending() > 8192; }

  /// Leaves a finished entry in the wheel until the next call or the end of a pass, and loads
  /// its neighbours meanwhile. Returns the one before, whose reference is to be dropped unlocked.
  [[nodiscard]] entry_ref defer_unlink(entry_ref item) noexcept {
    if (item)
      item->prefetch_neighbours();
    if (deferred_unlink_)
      deferred_unlink_->unlink();
    return std::exchange(deferred_unlink_, std::move(item));
  }

private:
  engine(asio::any_io_executor executor, clock_source clock, scheduler_options options)
      : timer_driver(std::move(executor), std::move(clock),
                     not_negative(options.max_slack, "max_slack")),
        shutdown_listener(this),
        random(this->clock().is_simulated() ? 0 : entropy()),
        max_pending_(options.max_pending.value_or((std::numeric_limits<std::size_t>::max)())),
        keep_delayed_(options.run_delayed_after_shutdown),
        keep_periodic_(options.run_periodic_after_shutdown),
        observes_runs_(options.before_run || options.after_run),
        on_strand_(is_strand(this->executor())),
        context_(&context_of(this->executor())),
        hooks_(std::make_shared<const scheduler_options>(std::move(options))) {}

  // Jitter needs only to differ between schedulers, and `std::random_device` is slow to make.
  [[nodiscard]] std::uint64_t entropy() const noexcept {
    return static_cast<std::uint64_t>(clock().wall_now().time_since_epoch().count()) ^
           reinterpret_cast<std::uintptr_t>(this) << 16;
  }

  // Services are shut down newest first, so this subscribes again, after the timer's was made.
  bool subscribe_timer_shutdown() override {
    return timer_subscription_.subscribe<engine>(*context_, self_);
  }

  void stop() noexcept {
    mode_ = mode::stopped;
    ref_count_ -= std::exchange(reserved_refs_, 0); // If there are any, the scheduler has one too.
    is_draining_ = false;
  }

  void wake_if_terminated() noexcept {
    if (!is_terminated())
      return;
    has_terminated_ = true;
    waiters.wake(this);
    if (is_drained()) {
      is_draining_ = false;
      waiters.wake(&drain);
    }
  }

  void on_own_context_shutdown() noexcept {
    stop();
    release_executor();
  }

  // The timer goes under the lock, as its context may be closing on another thread.
  void on_last_release() noexcept override {
    const std::shared_ptr<engine> self = std::move(self_);
    const auto lock = this->lock();
    release_executor();
  }

  void on_pass_finished(engine_lock& lock) noexcept override {
    memory.on_pass_finished(counts.pending(), [this] { return is_pass_near(); });
    if (entry_ref last = defer_unlink(entry_ref{nullptr, nullptr})) {
      const unlock_guard unlocked{lock};
      last.reset();
    }
  }

  mode mode_ = mode::open;
  std::size_t reserved_refs_ = 0;
  std::atomic<bool> is_draining_{false};
  bool has_terminated_ = false;
  const std::uint64_t max_pending_;
  const bool keep_delayed_;
  const bool keep_periodic_;
  const bool observes_runs_;
  const bool on_strand_;
  asio::execution_context* const context_;
  hooks_ptr hooks_;
  // Being due, it ends the wait of tasks that are only held to share a later wake-up.
  struct : timer_entry {
    void expire(poll_pass& /*pass*/) override {}
  } no_slack_;
  entry_ref deferred_unlink_{nullptr, nullptr};
  std::size_t stop_blockers_ = 0;
  shutdown_subscriptions subscriptions_;
  shutdown_subscriptions timer_subscription_;
  std::shared_ptr<engine> self_; // Held for the intrusive users; contexts refer to it weakly.
};

} // namespace takt::detail
