#pragma once

// Blocking a thread until a time on the real steady clock, however far off.

#include <takt/detail/support/time_math.hpp>

#include <algorithm>
#include <chrono>
#include <thread>

namespace takt::detail {

/// A later time may overflow the system's own type, such as a 32-bit `time_t`. Such a wait would
/// return at once, and its caller would spin.
inline time_point within_a_day(time_point time) noexcept {
  return (std::min)(time, time_point{std::chrono::steady_clock::now()} + std::chrono::days{1});
}

/// `signal.wait_until`, for any `deadline` up to `never`.
bool block_until(auto& signal, auto& lock, time_point deadline, auto ready) {
  for (;;) {
    const time_point step = within_a_day(deadline);
    if (const bool is_ready = signal.wait_until(lock, step, ready); is_ready || step == deadline)
      return is_ready;
  }
}

inline void sleep_until(time_point time) {
  while (std::chrono::steady_clock::now() < time)
    std::this_thread::sleep_until(within_a_day(time));
}

} // namespace takt::detail
