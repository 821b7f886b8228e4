#pragma once

#include <takt/detail/support/time_math.hpp>

#include <algorithm>
#include <condition_variable>
#include <cstddef>
#include <cstdint>
#include <memory>
#include <mutex>
#include <utility>

namespace takt::detail {

/// Counts the work that schedulers on one virtual time have on foreign contexts, so that the clock
/// need not move while another thread is busy with it. Thread-safe. Its lock may be taken under an
/// engine's.
class handoffs {
public:
  /// A handler has been posted there, or has returned.
  void count_handlers(int change) noexcept { count(handlers_, change); }
  /// A task's coroutine has been suspended there, or has ended.
  void count_coroutines(int change) noexcept { count(coroutines_, change); }
  /// One of takt's operations has begun to wait for a handler there, or has stopped. A coroutine
  /// that awaits it can do nothing until the clock moves.
  void count_waits(int change) noexcept { count(coroutines_, -change); }

  struct status {
    bool is_busy;
    std::uint64_t changes; ///< So far. It tells whether anything has happened between two calls.
  };

  [[nodiscard]] status look() noexcept {
    const std::lock_guard lock{mutex_};
    // While a handler runs, the count of coroutines may be in mid-change.
    return {handlers_.is_busy() || coroutines_.is_busy(), changes_};
  }

  /// Blocks until something has happened since `seen`, for at most `limit`.
  void wait(status seen, duration limit) {
    std::unique_lock lock{mutex_};
    changed_.wait_for(lock, limit, [&] { return changes_ != seen.changes; });
  }

  /// The present work no longer counts as busy.
  void give_up() noexcept {
    const std::lock_guard lock{mutex_};
    for (tally* each : {&handlers_, &coroutines_})
      each->given_up = (std::max<std::ptrdiff_t>)(each->value, 0);
  }

private:
  struct tally {
    bool is_busy() noexcept {
      given_up = std::clamp<std::ptrdiff_t>(value, 0, given_up);
      return value > given_up;
    }

    std::ptrdiff_t value = 0;
    std::ptrdiff_t given_up = 0;
  };

  void count(tally& which, int change) noexcept {
    const std::lock_guard lock{mutex_};
    which.value += change;
    ++changes_;
    changed_.notify_one();
  }

  std::mutex mutex_;
  std::condition_variable changed_;
  tally handlers_;
  tally coroutines_;
  std::uint64_t changes_ = 0;
};

/// Counts one handler in `handoffs` for as long as it lives. `counts` may be null.
class handoff {
public:
  explicit handoff(std::shared_ptr<handoffs> counts) noexcept : counts_(std::move(counts)) {
    if (counts_) [[unlikely]]
      counts_->count_handlers(+1);
  }
  handoff(handoff&&) noexcept = default;
  ~handoff() {
    if (counts_) [[unlikely]]
      counts_->count_handlers(-1);
  }

private:
  std::shared_ptr<handoffs> counts_;
};

} // namespace takt::detail
