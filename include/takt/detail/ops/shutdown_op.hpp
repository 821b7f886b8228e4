#pragma once

#include <takt/detail/engine/drain.hpp>
#include <takt/detail/ops/timed_op.hpp>

#include <chrono>
#include <tuple>

namespace takt::detail {

/// Begins the drain, waits for its end, and calls `shutdown_now` when the grace has run out.
class shutdown_op : public waiter_op {
public:
  /// Takes the lock.
  shutdown_op(engine& eng, duration grace)
      : waiter_op(eng), now_(eng.clock().now()), grace_(grace) {
    engine_lock lock = eng.lock();
    drain::begin(eng, lock);
  }

  /// The drain must not wait for a `cancel_after` that is waiting for the drain.
  template <class Handler>
  static auto prepare(Handler& handler) noexcept -> decltype(handler.exempt_from_drain()) {
    handler.exempt_from_drain();
  }

  [[nodiscard]] auto take_result() const noexcept { return std::tuple{error()}; }

  void start() noexcept {
    if (engine_->is_drained())
      return wake();
    engine_->waiters.add(*this, &engine_->drain);
    wait_until(saturating_add(now_, grace_), now_, true);
    engine_->start_draining(); // It may have finished, and an operation have begun since.
    engine_->note_progress();
  }

private:
  void wake() noexcept final { complete(result_); }

  void expire(poll_pass& pass) final {
    if (!is_waiting_) // Its completion is being tried again.
      return timed_op::expire(pass);
    result_ = wait_result::timed_out;
    engine& eng = *engine_;
    // Cancels again each second until all runs end, as a composed operation can miss a
    // cancellation.
    wait_until(saturating_add(pass.now, std::chrono::seconds{1}), pass.now, true);
    const user_code_region region{eng, pass};
    eng.shut_down(pass.lock, broadcast_kind::cancel);
  }

  time_point now_;
  duration grace_;
};

} // namespace takt::detail
