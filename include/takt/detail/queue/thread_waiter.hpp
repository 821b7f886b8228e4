#pragma once

#include <takt/detail/support/adaptive_mutex.hpp>
#include <takt/detail/support/block_until.hpp>
#include <takt/detail/support/intrusive_list.hpp>

#include <atomic>
#include <condition_variable>
#include <cstdint>
#include <memory>
#include <mutex>
#include <stop_token>

namespace takt::detail::queue {

/// Ends one sleep of one thread. It is notified after the queue's lock has been released, or the
/// thread might preempt the holder. It is shared because the thread may have left by then.
class wakeup_event {
public:
  void notify() noexcept {
    std::unique_lock lock{mutex_};
    notified_ = true;
    lock.unlock();
    changed_.notify_one();
  }

  void wait_until(time_point time) {
    std::unique_lock lock{mutex_};
    block_until(changed_, lock, time, [this] { return notified_; });
  }

private:
  std::mutex mutex_;
  std::condition_variable changed_;
  bool notified_ = false;
};

/// A blocked thread. A notification only asks it to look at the queue again.
class thread_waiter : public list_hook<thread_waiter> {
public:
  std::uint64_t sequence = 0; ///< Its order of arrival among threads and asynchronous operations.
  time_point wake_at = never; ///< When it will look again without a notification.

  /// Call it with the queue's lock held, before each `wait`.
  void prepare(time_point time) noexcept {
    wake_at = time;
    state_.store(state::awake, std::memory_order_relaxed);
  }

  [[nodiscard]] bool is_notified() const noexcept {
    return state_.load(std::memory_order_relaxed) == state::notified;
  }

  /// Call it with the queue's lock held. Sets `to_wake` if the thread has gone to sleep.
  void notify(std::shared_ptr<wakeup_event>& to_wake) noexcept {
    if (!is_notified() && state_.exchange(state::notified) == state::asleep)
      to_wake = event_;
  }

  /// Call it without the lock. Returns whether spinning was enough.
  bool wait(bool spin_first, const std::stop_token& stop) {
    if (spin_first && spin(spin_time, [this] { return is_notified(); }))
      return true;
    event_ = std::make_shared<wakeup_event>();
    const std::stop_callback on_stop{stop, [this] { event_->notify(); }};
    if (state expected = state::awake; state_.compare_exchange_strong(expected, state::asleep))
      event_->wait_until(wake_at);
    return false;
  }

private:
  enum class state : std::uint8_t { awake, asleep, notified };

  std::atomic<state> state_{state::awake};
  std::shared_ptr<wakeup_event> event_;
};

} // namespace takt::detail::queue
