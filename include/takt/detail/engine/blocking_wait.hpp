#pragma once

#include <takt/detail/engine/timer_entry.hpp>

#include <boost/system/errc.hpp>
#include <boost/system/system_error.hpp>

#include <chrono>
#include <condition_variable>

namespace takt::detail {

/// Wakes a blocked thread. Several may share one signal.
class blocked_thread final : public waiter {
public:
  explicit blocked_thread(std::condition_variable_any& signal) noexcept : signal_(signal) {}
  void wake() noexcept override { signal_.notify_one(); }

private:
  std::condition_variable_any& signal_;
};

/// Blocking waits use real time, whatever clock the scheduler has.
inline time_point real_deadline(time_span timeout) {
  return saturating_add(time_point{std::chrono::steady_clock::now()}, or_zero(timeout, "timeout"));
}

template <class Predicate>
bool block_until(std::condition_variable_any& signal, engine_lock& lock, time_point deadline,
                 Predicate ready) {
  if (deadline != never)
    return signal.wait_until(lock, deadline, ready);
  signal.wait(lock, ready);
  return true;
}

[[noreturn]] inline void throw_deadlock(const char* what) {
  throw boost::system::system_error(
      make_error_code(boost::system::errc::resource_deadlock_would_occur), what);
}

} // namespace takt::detail
