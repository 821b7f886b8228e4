#pragma once

// What the engine knows of the things that wait in it.
//
// The rules for the engine's lock, which hold in every layer from here up:
//  - One mutex per engine guards its entries, waiters, executors and pool.
//  - A function that takes an `engine_lock&` or a `poll_pass&` is called with the lock held, may
//    release it for a while, and returns with it held. Anything may have changed by then. No other
//    function releases a lock that its caller holds.
//  - User code runs only while it is released. That includes destructors of captures and results.
//  - Executors are posted to and destroyed while it is held, because another thread may be
//    destroying their context, and `engine::on_context_shutdown` takes the same lock. Only
//    a dispatch that may run a body at once releases it first: see executor_dispatch.hpp.

#include <takt/detail/config.hpp>
#include <takt/detail/support/adaptive_mutex.hpp>
#include <takt/detail/wheel/timer_node.hpp>
#include <takt/task_info.hpp>

#include <boost/asio/execution_context.hpp>

#include <cstdint>
#include <memory>
#include <vector>

namespace takt::detail {

/// One visit of a thread to the timer wheel, in which it expires the entries that are due.
struct poll_pass {
  engine_lock& lock;
  time_point now;            ///< Refreshed by whoever runs user code.
  bool backup_armed = false; ///< Whether another pass has been arranged, in case this one blocks.
};

enum class broadcast_kind : std::uint8_t {
  shutdown,
  drain_began,  ///< Triggers end.
  drain_quiet,  ///< No work is in flight, so all series end.
  cancel,       ///< `shutdown_now`, or the end of a scope's `run_while`.
  scope_cancel, ///< A scope's `cancel`, after which its user may destroy what the tasks used.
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

/// Anything that waits: a task, a sleep, a timeout. While it does, it is in a timer wheel, parked
/// in the engine, or in the `deferred` list of a broadcast.
class timer_entry : public timer_node {
public:
  timer_entry() = default;
  timer_entry(const timer_entry&) = delete;
  virtual ~timer_entry() = default;

  /// Its deadline has come, and it is in no list.
  virtual void expire(poll_pass& pass) = 0;

  /// Starts loading the other objects that `expire` will touch.
  virtual void prefetch_parts() const noexcept {}

  /// May call `defer`, and must move no other entry.
  virtual void on_broadcast(broadcast& /*event*/) noexcept {}

  /// The rest of `on_broadcast`. The entry is in no list.
  virtual void finish_broadcast(const broadcast& /*event*/, engine_lock& /*lock*/) noexcept {}

  /// Only for a `wall_follower`. `back` is null for a step forward.
  virtual void on_clock_step(time_point /*now*/, const step_back* /*back*/) noexcept {}

  /// Adds itself, if it is a task.
  virtual void collect_info(std::vector<task_info>& /*tasks*/, bool /*only_pending*/) const {}

protected:
  void defer(broadcast& event) noexcept {
    unlink();
    event.deferred.push_back(*this);
  }
};

/// A reference to a finished entry, with the function that drops it.
using entry_ref = std::unique_ptr<timer_entry, void (*)(timer_entry*)>;

} // namespace takt::detail
