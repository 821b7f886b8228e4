#pragma once

#include <takt/detail/engine/engine.hpp>
#include <takt/detail/support/block_until.hpp>

#include <boost/system/errc.hpp>
#include <boost/system/system_error.hpp>

#include <chrono>
#include <condition_variable>

namespace takt::detail {

/// Blocking waits use real time, whatever clock the scheduler has.
inline time_point real_deadline(time_span timeout) {
  return saturating_add(time_point{std::chrono::steady_clock::now()}, or_zero(timeout, "timeout"));
}

/// Blocks until `ready()` or `end`, and returns `ready()`. That is tested when the waiters of `key`
/// are woken.
template <class Predicate>
bool block_on(engine& eng, const void* key, engine_lock& lock, time_point end, Predicate ready) {
  struct blocked_thread final : waiter {
    void wake() noexcept override { signal.notify_one(); }
    std::condition_variable_any signal;
  } self;
  const blocking_region busy{eng.pool()};
  eng.waiters.add(self, key);
  return block_until(self.signal, lock, end, ready);
}

[[noreturn]] inline void throw_deadlock(const char* what) {
  throw boost::system::system_error(
      make_error_code(boost::system::errc::resource_deadlock_would_occur), what);
}

} // namespace takt::detail
