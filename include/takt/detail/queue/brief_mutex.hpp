#pragma once

#include <takt/time_span.hpp>

#include <atomic>
#include <chrono>

namespace takt::detail::queue {

/// Keeps the core busy until `done()` or for `limit`. The clock read doubles as the pause.
template <class Predicate>
bool spin(duration limit, Predicate done) noexcept {
  const auto end = std::chrono::steady_clock::now() + limit;
  while (!done())
    if (std::chrono::steady_clock::now() >= end)
      return false;
  return true;
}

/// A mutex for sections of a few nanoseconds. A thread that finds it taken stays away for a while
/// before it sleeps. That spares both sides a system call, and lets the holder get through a batch
/// of elements while the queue is in its cache.
class brief_mutex {
public:
  void lock() noexcept {
    if (!try_lock()) [[unlikely]]
      lock_contended();
  }

  // The next holder may destroy the mutex at once: a notification uses only its address.
  void unlock() noexcept {
    if (state_.exchange(free, std::memory_order_release) == awaited) [[unlikely]]
      state_.notify_one();
  }

private:
  static constexpr int free = 0;
  static constexpr int taken = 1;
  static constexpr int awaited = 2;

  static constexpr duration shortest_pause{128};
  static constexpr duration longest_pause{8192};

  bool try_lock() noexcept {
    int expected = free;
    return state_.compare_exchange_strong(expected, taken, std::memory_order_acquire,
                                          std::memory_order_relaxed);
  }

  void lock_contended() noexcept {
    for (duration pause = shortest_pause; pause <= longest_pause; pause *= 2) {
      spin(pause, [] { return false; });
      if (state_.load(std::memory_order_relaxed) == free && try_lock())
        return;
    }
    while (state_.exchange(awaited, std::memory_order_acquire) != free)
      state_.wait(awaited, std::memory_order_relaxed);
  }

  std::atomic<int> state_{free};
};

} // namespace takt::detail::queue
