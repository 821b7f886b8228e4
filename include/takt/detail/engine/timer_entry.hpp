#pragma once

// The seams of the engine. Every feature is built from these, and the engine knows no other.
//
// Concurrency rules:
//  - One mutex per engine guards its entries, waiters, attachments and crew.
//  - A function that takes a `engine_lock&` may release it for a while, and returns with it held.
//    Anything may have changed by then.
//  - User code runs only while it is released. That includes destructors of captures and results.
//  - Executors are copied, posted to and destroyed while it is held, because another thread may be
//    destroying their context, and `on_context_shutdown` takes the same lock.

#include <takt/detail/config.hpp>
#include <takt/detail/support/adaptive_mutex.hpp>
#include <takt/detail/wheel/timer_node.hpp>
#include <takt/task_info.hpp>

#include <boost/asio/any_io_executor.hpp>
#include <boost/intrusive/set_hook.hpp>

#include <cstddef>
#include <cstdint>
#include <memory>
#include <vector>

namespace takt::detail {

/// One visit of an executor thread to the deadline queue.
struct poll_pass {
  engine_lock& lock;
  time_point now;            ///< Refreshed by whoever runs user code.
  bool backup_armed = false; ///< Whether another turn has been arranged, in case this one blocks.
};

enum class broadcast_kind : std::uint8_t {
  shutdown,
  drain_began,  ///< Triggers end.
  drain_quiet,  ///< No work is in flight, so all series end.
  cancel,       ///< `shutdown_now`.
  scope_cancel, ///< As `cancel`, for the tasks of one scope.
  pool_closing, ///< As `cancel`, but one-shots that are due on owned threads still run.
  context_shutdown
};

/// An event that concerns many entries at once.
struct broadcast : list_hook<broadcast> {
  broadcast(broadcast_kind cause, time_point time,
            const asio::execution_context* closing = nullptr) noexcept
      : kind(cause), now(time), context(closing) {}

  broadcast_kind kind;
  time_point now;
  const asio::execution_context* context; ///< The one that is closing.
  node_list deferred;                     ///< Entries that want `finish_broadcast` to be called.
};

/// Anything that waits: a task, a sleep, a timeout. While it does, it is in the deadline queue,
/// parked in the engine, or among a sweep's chores.
class timer_entry : public timer_node {
public:
  timer_entry() = default;
  timer_entry(const timer_entry&) = delete;
  virtual ~timer_entry() = default;

  /// Its deadline has come, and it is in no list.
  virtual void expire(poll_pass& current) = 0;

  /// Starts loading the other objects that `expire` will touch.
  virtual void prefetch_parts() const noexcept {}

  /// May call `join`, and must move no other entry.
  virtual void on_broadcast(broadcast& /*current*/) noexcept {}

  /// The rest of `on_broadcast`. The entry is in no list.
  virtual void finish_broadcast(const broadcast& /*current*/, engine_lock& /*lock*/) noexcept {}

  /// Adds itself, if it is a task.
  virtual void collect_info(std::vector<task_info>& /*tasks*/, bool /*only_between_runs*/) const {}

protected:
  void defer(broadcast& current) noexcept {
    unlink();
    current.deferred.push_back(*this);
  }
};

/// Follows a graceful shutdown. Called under the lock, which it must keep.
class drain_listener : public timer_entry {
public:
  virtual void on_accepted(bool is_series) noexcept = 0;
  /// The last work in flight, or the last run, may have ended.
  virtual void on_progress() noexcept = 0;
};

/// A reference to a finished entry, with the function that drops it.
using entry_ref = std::unique_ptr<timer_entry, void (*)(timer_entry*)>;

/// Waits for a task to be done, a scope to be empty or an engine to terminate.
class waiter : public boost::intrusive::set_base_hook<
                   boost::intrusive::link_mode<boost::intrusive::auto_unlink>,
                   boost::intrusive::optimize_size<true>> {
public:
  /// Called once, under the lock, which it must keep.
  virtual void wake() noexcept = 0;

  void stop_waiting() noexcept { unlink(); }

  const void* key = nullptr;

protected:
  ~waiter() = default;
};

/// An executor that a task or scope keeps, and that the engine takes away if its context closes.
struct executor_registration : list_hook<executor_registration> {
  asio::any_io_executor executor;
  asio::execution_context* context = nullptr;  ///< Stays set, to tell "taken away" from "none".
  std::unique_ptr<asio::any_io_executor> work; ///< On a context other than the engine's.
  std::uint32_t unfinished = 0;                ///< Tasks that use it.
};

/// The threads that an engine owns. Called under its lock.
class pool_interface {
public:
  /// A task or operation is about to be accepted. Throws if there is no thread and none starts.
  virtual void ensure_thread() = 0;
  /// Work may now arrive unseen. Throws likewise.
  virtual void on_executor_exposed() = 0;
  /// Keeps a thread free for the deadline queue, if it can.
  virtual void ensure_idle_thread() noexcept = 0;
  /// This thread is about to run user code. If this returns true, `leave_blocking` must follow.
  virtual bool enter_blocking() noexcept = 0;
  virtual void leave_blocking() noexcept = 0;
  /// Starts the thread that serves the `timeout_queue`, if need be. Returns false once stopped.
  virtual bool start_timeout_thread() = 0;
  /// Nothing is left that the threads must finish.
  virtual void stop() noexcept = 0;

  [[nodiscard]] virtual std::size_t size() const noexcept = 0;
  [[nodiscard]] virtual std::size_t max_size() const noexcept = 0;
  /// Whether the caller is the only thread there can be.
  [[nodiscard]] virtual bool is_only_this_thread() const noexcept = 0;

protected:
  ~pool_interface() = default;
};

/// Marks an owned thread as busy with user code. Made and destroyed under the lock.
class blocking_region {
public:
  explicit blocking_region(pool_interface* threads) noexcept
      : threads_(threads && threads->enter_blocking() ? threads : nullptr) {}
  blocking_region(const blocking_region&) = delete;
  ~blocking_region() {
    if (threads_)
      threads_->leave_blocking();
  }

private:
  pool_interface* threads_;
};

} // namespace takt::detail
