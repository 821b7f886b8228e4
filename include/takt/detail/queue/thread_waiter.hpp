#pragma once

#include <takt/detail/support/intrusive_list.hpp>
#include <takt/detail/support/spin.hpp>
#include <takt/detail/support/time_math.hpp>

#include <atomic>
#include <chrono>
#include <condition_variable>
#include <cstdint>
#include <memory>
#include <mutex>
#include <stop_token>

namespace takt::detail::queue {

/// Ends one sleep of one thread. It is shared so that it can be rung after the queue's lock has
/// been released, by when the sleeper may have left and the queue be gone.
class bell {
public:
  void ring() noexcept {
    std::unique_lock lock{mutex_};
    rung_ = true;
    lock.unlock();
    changed_.notify_one();
  }

  void wait_until(time_point time) {
    std::unique_lock lock{mutex_};
    if (time == never)
      changed_.wait(lock, [this] { return rung_; });
    else
      changed_.wait_until(lock, time, [this] { return rung_; });
  }

private:
  std::mutex mutex_;
  std::condition_variable changed_;
  bool rung_ = false;
};

/// A blocked thread. A signal only asks it to look at the queue again.
class thread_waiter : public list_hook<thread_waiter> {
public:
  std::uint64_t ticket = 0; ///< Its order of arrival among threads and asynchronous calls.

  /// Call it with the queue's lock held, before each `sleep`.
  void prepare(time_point wake_at) noexcept {
    wake_at_ = wake_at;
    state_.store(state::awake, std::memory_order_relaxed);
  }

  [[nodiscard]] bool signalled() const noexcept {
    return state_.load(std::memory_order_relaxed) == state::signalled;
  }

  /// When it will look again without a signal.
  [[nodiscard]] time_point wake_at() const noexcept { return wake_at_; }

  /// Call it with the queue's lock held. Sets `to_ring` if the thread has gone to sleep.
  void signal(std::shared_ptr<bell>& to_ring) noexcept {
    if (!signalled() && state_.exchange(state::signalled) == state::asleep)
      to_ring = bell_;
  }

  /// Call it without the lock. Returns whether the signal came soon enough to save the sleep.
  bool sleep(bool spin_first, const std::stop_token& stop) {
    if (spin_first && spin(spin_time, [this] { return signalled(); }))
      return true;
    bell_ = std::make_shared<bell>();
    const std::stop_callback interruption{stop, [this] { bell_->ring(); }};
    if (state expected = state::awake; state_.compare_exchange_strong(expected, state::asleep))
      bell_->wait_until(wake_at_);
    return false;
  }

private:
  enum class state : std::uint8_t { awake, asleep, signalled };

  std::atomic<state> state_{state::awake};
  time_point wake_at_ = never;
  std::shared_ptr<bell> bell_;
};

} // namespace takt::detail::queue
