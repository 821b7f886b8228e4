#pragma once

#include <takt/detail/support/spin.hpp>
#include <takt/time_span.hpp>

#include <boost/assert.hpp>
#include <boost/config.hpp>

#include <algorithm>
#include <atomic>
#include <chrono>
#include <condition_variable>
#include <mutex>

namespace takt::detail {

/// A mutex for sections of a few nanoseconds. A thread that finds it locked backs off for a while
/// before it sleeps. That spares both sides a system call, and lets the holder get through a batch
/// of work while the data is in its cache.
///
/// `unlock` is a load and a plain store, which halves the cost of an uncontended pair. So it can
/// miss a thread that begins to sleep between the two, and every sleep has a time limit.
class adaptive_mutex {
public:
  // The previous holder may still be in `unlock_contended`.
  ~adaptive_mutex() { const std::lock_guard lock{sleepers_}; }

  BOOST_FORCEINLINE void lock() noexcept {
    if (!try_lock()) [[unlikely]]
      lock_contended();
  }

  BOOST_FORCEINLINE void unlock() noexcept {
    if (has_sleepers_.load(std::memory_order_relaxed)) [[unlikely]]
      unlock_contended();
    else
      is_locked_.store(false, std::memory_order_release);
  }

  /// For assertions: whether any thread holds it.
  [[nodiscard]] bool is_locked() const noexcept {
    return is_locked_.load(std::memory_order_relaxed);
  }

private:
  static constexpr duration shortest_pause{128};
  static constexpr duration longest_pause{8192};
  static constexpr duration shortest_sleep = std::chrono::microseconds{50};
  static constexpr duration longest_sleep = std::chrono::milliseconds{10};

  BOOST_FORCEINLINE bool try_lock() noexcept {
    return !is_locked_.exchange(true, std::memory_order_acquire);
  }

  bool try_lock_with_pauses() noexcept {
    for (duration pause = shortest_pause; pause <= longest_pause; pause *= 2) {
      spin(pause, [] { return false; });
      if (!is_locked() && try_lock())
        return true;
    }
    return false;
  }

  BOOST_NOINLINE void lock_contended() noexcept {
    const bool won = spinning_.worth_trying() && try_lock_with_pauses();
    spinning_.record(won);
    if (won)
      return;
    std::unique_lock lock{sleepers_};
    for (duration limit = shortest_sleep;; limit = (std::min)(2 * limit, longest_sleep)) {
      has_sleepers_ = true; // Also on success, as others may still be asleep.
      if (try_lock())
        return;
      released_.wait_for(lock, limit);
    }
  }

  BOOST_NOINLINE void unlock_contended() noexcept {
    const std::lock_guard lock{sleepers_};
    has_sleepers_.store(false, std::memory_order_relaxed);
    is_locked_.store(false, std::memory_order_release);
    released_.notify_one();
  }

  std::atomic<bool> is_locked_{false};
  std::atomic<bool> has_sleepers_{false};
  spin_heuristic spinning_;
  std::mutex sleepers_;
  std::condition_variable released_;
};

/// A `std::lock_guard` that an `unlock_guard` can release. Unlike `std::unique_lock`, it has no
/// checks to keep compilers from inlining it.
class engine_lock {
public:
  BOOST_FORCEINLINE explicit engine_lock(adaptive_mutex& mutex) noexcept : mutex_(mutex) { lock(); }
  engine_lock(const engine_lock&) = delete;
  BOOST_FORCEINLINE ~engine_lock() { unlock(); }

  /// Only for `unlock_guard` and condition variables.
  BOOST_FORCEINLINE void lock() noexcept { mutex_.lock(); }
  BOOST_FORCEINLINE void unlock() noexcept {
    BOOST_ASSERT(mutex_.is_locked());
    mutex_.unlock();
  }

private:
  adaptive_mutex& mutex_;
};

/// Releases a lock for a scope, and takes it again however that ends.
template <class Lock>
class unlock_guard {
public:
  explicit unlock_guard(Lock& lock) noexcept : lock_(lock) { lock.unlock(); }
  unlock_guard(const unlock_guard&) = delete;
  ~unlock_guard() { lock_.lock(); }

private:
  Lock& lock_;
};

} // namespace takt::detail
