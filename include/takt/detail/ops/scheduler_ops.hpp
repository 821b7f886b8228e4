#pragma once

// The operations behind `async_sleep` and `async_shutdown`.

#include <takt/detail/engine/drain.hpp>
#include <takt/detail/ops/timed_op.hpp>

#include <chrono>
#include <tuple>

namespace takt::detail {

class sleep_op : public timed_op {
public:
  sleep_op(engine& owner, duration delay) noexcept
      : timed_op(owner), now_(owner.clock().now()), delay_(delay) {}

  [[nodiscard]] auto take_result() const noexcept { return std::tuple{result_}; }

private:
  void start() noexcept final {
    work_ = work_in_flight{*engine_};
    if (engine_->current_mode() == engine::mode::stopped)
      complete(asio::error::operation_aborted);
    else
      wait_until(now_, delay_);
  }

  [[nodiscard]] bool is_aborted_by_stop() const noexcept final { return true; }

  time_point now_;
  duration delay_;
};

/// Begins the drain, waits for its end, and calls `shutdown_now` when the grace has run out.
class shutdown_op : public timed_op {
public:
  /// Takes the lock.
  shutdown_op(engine& owner, duration grace) : timed_op(owner), now_(owner.clock().now()) {
    set_deadline(saturating_add(now_, grace), owner.slack_for(grace));
    engine_lock lock = owner.lock();
    drain::begin(owner, lock);
  }

  /// The drain must not wait for a `cancel_after` that is waiting for the drain.
  template <class Handler>
  static auto prepare(Handler& handler) noexcept -> decltype(handler.exempt_from_drain()) {
    handler.exempt_from_drain();
  }

  [[nodiscard]] auto take_result() const noexcept { return std::tuple{result_}; }

private:
  void start() noexcept final {
    if (engine_->is_drained())
      return wake();
    engine_->waiters.add(*this, &engine_->drain);
    engine_->enqueue_timeout(*this, now_);
    engine_->start_draining(); // It may have finished, and an operation have begun since.
    engine_->note_progress();
  }

  void wake() noexcept final { complete(result_); }

  void expire(poll_pass& pass) final {
    if (!is_waiting_) // Its completion is being tried again.
      return timed_op::expire(pass);
    result_ = asio::error::timed_out;
    engine& owner = *engine_;
    // It comes again until the runs have ended, as some composed operations can miss a
    // cancellation.
    set_deadline(saturating_add(pass.now, std::chrono::seconds{1}));
    owner.enqueue_timeout(*this, pass.now);
    const user_code_region region{owner, pass};
    owner.shut_down(pass.lock, broadcast_kind::cancel);
  }

  time_point now_;
};

} // namespace takt::detail
