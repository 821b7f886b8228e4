#pragma once

#include <takt/detail/engine/timer_entry.hpp>
#include <takt/detail/support/block_until.hpp>
#include <takt/detail/wheel/timer_wheel.hpp>

#include <chrono>
#include <condition_variable>

namespace takt::detail {

/// The deadlines that must be met even while bodies hold every thread of a pool. A thread of their
/// own serves them, outside the `io_context`. Guarded by the engine's lock.
class timeout_queue {
public:
  void insert(timer_entry& item, time_point now) noexcept {
    if (wheel.insert(item, now) < wake_)
      interrupt();
  }

  /// Makes `serve_once` return.
  void interrupt() noexcept {
    wake_ = (time_point::min)();
    changed_.notify_one();
  }

  /// Expires one entry, or sleeps until there may be one.
  void serve_once(engine_lock& lock) {
    poll_pass pass{.lock = lock, .now = std::chrono::steady_clock::now(), .backup_armed = true};
    if (timer_node* const due = wheel.pop(pass.now))
      return static_cast<timer_entry*>(due)->expire(pass);
    if (wheel.advance(pass.now))
      return;
    wake_ = wheel.next_expiry().wake;
    block_until(changed_, lock, wake_, [this] { return wake_ == (time_point::min)(); });
    wake_ = (time_point::min)();
  }

  timer_wheel wheel;

private:
  time_point wake_ = (time_point::min)(); // The minimum, unless the thread is asleep.
  std::condition_variable_any changed_;
};

} // namespace takt::detail
