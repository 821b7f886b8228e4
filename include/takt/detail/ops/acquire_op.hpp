#pragma once

// The waits of a `rate_limiter`.

#include <takt/detail/ops/timed_op.hpp>
#include <takt/detail/support/token_bucket.hpp>

#include <algorithm>
#include <chrono>
#include <cstdint>
#include <tuple>
#include <utility>

namespace takt::detail {

class acquire_queue;

/// `async_acquire`. It is parked in the engine, and its second hook is for its limiter's queue.
class acquire_op : public timed_op, public list_hook<acquire_op> {
public:
  acquire_op(engine& eng, std::uint64_t count) noexcept : timed_op(eng), count_(count) {}

  [[nodiscard]] auto take_result() const noexcept { return std::tuple{error()}; }

  /// Takes the lock, and ownership of the operation.
  inline void start(acquire_queue& queue);

private:
  friend acquire_queue;

  [[nodiscard]] bool is_aborted_by_stop() const noexcept final { return true; }
  inline void withdraw() noexcept final;

  acquire_queue* queue_ = nullptr; // While it is in that queue.
  const std::uint64_t count_;
};

/// A token bucket and its waiters, in order. However many they are, only this entry is in the timer
/// wheel, for the time when the first has its tokens.
///
/// Tokens are taken in a pass, just before the handler is called, even if they were there at the
/// call. That keeps the handlers in order, and one that is cancelled has taken nothing. Members
/// need the lock.
class acquire_queue final : public timer_entry {
public:
  acquire_queue(engine& eng, const token_bucket& bucket, duration max_wait) noexcept
      : engine_(eng), bucket_(bucket), max_wait_(max_wait) {}

  /// Needs no lock.
  [[nodiscard]] std::uint64_t burst() const noexcept { return bucket_.burst(); }

  /// Takes only tokens that no waiter needs.
  bool try_take(std::uint64_t count, time_point now) noexcept {
    if (!ops_.empty() && (is_behind_ || wanted_ > burst() - count))
      return false;
    if (bucket_.ready_at(wanted_ + count) > now)
      return false;
    take(count, now);
    return true;
  }

  /// Whether a new waiter would have its tokens within the limiter's `max_wait`.
  [[nodiscard]] bool has_room_for(std::uint64_t count) const noexcept {
    return max_wait_ == (duration::max)() ||
           bucket_.time_for(static_cast<double>(wanted_ + count), engine_.clock().now()) <
               max_wait_ + duration{1};
  }

  void add(acquire_op& op) noexcept {
    const bool is_first = ops_.empty();
    op.queue_ = this;
    ops_.push_back(op);
    wanted_ += op.count_;
    if (is_first)
      wait_for_first();
  }

  void remove(acquire_op& op) noexcept {
    const bool was_first = &op == &ops_.front();
    op.queue_ = nullptr;
    op.list_hook<acquire_op>::unlink();
    wanted_ -= op.count_;
    if (was_first)
      wait_for_first();
  }

  /// For the limiter's destructor.
  void abort_all() noexcept {
    while (!ops_.empty())
      ops_.front().complete(wait_result::aborted);
    unlink();
  }

  void expire(poll_pass& pass) override {
    if (ops_.empty() || is_stopped())
      return;
    acquire_op& op = ops_.front();
    const time_point ready = bucket_.ready_at(op.count_);
    if (ready > pass.now) // The pass has not read the clock if it has only posted completions.
      pass.now = engine_.clock().now();
    if (ready > pass.now)
      return wait_for_first();
    if (is_behind_) {
      const duration late = pass.now - ready + duration{1}; // `ready` was rounded up.
      catch_up_ = late < (std::max)(bucket_.interval(), longest_hiccup) ? late : duration{};
    }
    take(op.count_, pass.now);
    op.expire(pass); // Its handler may destroy this object.
  }

private:
  // A wake-up is always a little late, and the rate would fall short if the tokens of that time
  // were dropped. After a longer stall they are, so that the backlog does not leave all at once.
  static constexpr duration longest_hiccup = std::chrono::milliseconds{20};

  // Then a broadcast is ending every waiter, and no entry may be moved under it.
  [[nodiscard]] bool is_stopped() const noexcept {
    return engine_.current_mode() == engine::mode::stopped;
  }

  void take(std::uint64_t count, time_point now) noexcept {
    if (bucket_.take(count, now, catch_up_))
      catch_up_ = {};
  }

  // Waiters whose tokens come close together share a wake-up, as tasks do, but no more than a
  // burst.
  [[nodiscard]] time_point shared_wakeup(time_point first_ready) const noexcept {
    const time_span backlog = bucket_.interval() * static_cast<double>(wanted_);
    const duration slack = engine_.slack_for(backlog.get());
    if (slack < bucket_.interval())
      return first_ready;
    return (std::min)(saturating_add(first_ready, slack),
                      bucket_.ready_at((std::min)(wanted_, burst())));
  }

  void wait_for_first() noexcept {
    if (is_stopped())
      return;
    unlink();
    if (ops_.empty()) {
      is_behind_ = false;
      return;
    }
    const time_point ready = bucket_.ready_at(ops_.front().count_);
    const time_point last_pass = engine_.last_pass().time;
    const time_point now = ready <= last_pass ? last_pass : engine_.clock().now();
    if (ready <= now)
      return engine_.enqueue_soon(*this);
    is_behind_ = true;
    set_deadline(shared_wakeup(ready), engine_.slack_for(ready - now));
    engine_.enqueue(*this, now);
  }

  engine& engine_;
  token_bucket bucket_;
  const duration max_wait_;
  list_of<acquire_op> ops_;
  std::uint64_t wanted_ = 0; // By all the waiters.
  duration catch_up_{};      // How late the last waiter was served, if that is to be made up for.
  bool is_behind_ = false;   // Whether the tokens have run out since the queue was last empty.
};

inline void acquire_op::start(acquire_queue& queue) {
  launch(op_kind::in_flight, [&] {
    if (engine_->current_mode() == engine::mode::stopped)
      return complete(wait_result::aborted);
    if (!queue.has_room_for(count_))
      return complete(wait_result::timed_out);
    engine_->park(*this);
    queue.add(*this);
  });
}

inline void acquire_op::withdraw() noexcept {
  timed_op::withdraw();
  if (queue_)
    queue_->remove(*this);
}

} // namespace takt::detail
