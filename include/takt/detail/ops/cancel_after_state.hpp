#pragma once

// The state of one use of `scheduler::cancel_after`.

#include <takt/detail/exec/emit.hpp>
#include <takt/detail/exec/slot_connection.hpp>
#include <takt/detail/ops/timed_wait.hpp>

#include <boost/asio/cancellation_signal.hpp>
#include <boost/smart_ptr/intrusive_ptr.hpp>

#include <atomic>
#include <cstddef>
#include <memory>
#include <utility>

namespace takt::detail {

/// Emits terminal cancellation on an operation's executor when its time is up.
///
/// It lives in the handler's memory, which must be freed before the upcall. So only the handler and
/// an emission in progress own it; everything else has a pointer that `finish` clears under the
/// lock.
class cancel_after_state : public timed_wait {
public:
  using pointer = boost::intrusive_ptr<cancel_after_state>;

  /// Starts the timeout once the operation has begun, so that no emission races with that.
  class starter {
  public:
    /// Takes the lock. Throws if the timer or a thread to serve it cannot be had.
    starter(cancel_after_state& timeout, duration delay)
        : engine_(timeout.engine_),
          timeout_(&timeout),
          now_(engine_->clock().now()),
          delay_(delay) {
      const engine_lock lock = engine_->lock();
      timeout.attach(op_kind::in_flight);
      engine_->prepare_timer();
      engine_->ensure_thread();
      timeout.starter_ = this;
    }
    starter(const starter&) = delete;

    ~starter() {
      const engine_lock lock = engine_->lock();
      if (timeout_)
        timeout_->start(now_, delay_);
    }

  private:
    friend cancel_after_state;

    engine_ptr engine_;
    cancel_after_state* timeout_;
    time_point now_;
    duration delay_;
  };

  /// The function that emits. It does nothing if the operation is over by then.
  struct emitter {
    void operator()() const {
      pointer timeout; // The operation may complete inside `emit`.
      engine_lock lock = eng->lock();
      if (!*target)
        return;
      if (!is_on_handlers_executor && (*target)->forward({eng, target, true, counted}, lock))
        return;
      timeout = *target;
      const unlock_guard unlocked{lock};
      // A step is never cancelled twice: its I/O object may have gone since the first time.
      if (!timeout->has_emitted_.exchange(true))
        emit_on(timeout->signal_);
    }

    engine_ptr eng;
    std::shared_ptr<cancel_after_state*> target;
    bool is_on_handlers_executor = false;
    handoff counted{};
  };

  /// Valid until the operation is over.
  [[nodiscard]] const asio::any_io_executor& executor() const noexcept { return executor_; }
  [[nodiscard]] asio::cancellation_slot slot() noexcept { return signal_.slot(); }

  /// A composed operation asks for its handler's executor or slot as it begins each step. Many
  /// forget a cancellation that came between two steps, so it is emitted again. May take the lock.
  void on_step() noexcept {
    if (has_emitted_.load(std::memory_order_relaxed)) [[unlikely]] {
      const engine_lock lock = engine_->lock();
      if (has_emitted_.exchange(false) && executor_ && !starter_)
        fire();
    }
  }

  /// From the handler's own slot.
  void on_cancellation(asio::cancellation_type type) {
    const pointer pinned{this}; // The operation may complete inside `emit`.
    if (!!(type & asio::cancellation_type::terminal))
      has_emitted_ = true;
    emit_on(signal_, type);
  }

  /// The operation is over. Takes the lock. An upcall inside the engine's context keeps that
  /// running anyway, so the timer stays set, and back-to-back operations need not cancel and set it
  /// again.
  op_guard finish(bool before_upcall) noexcept {
    const engine_lock lock = engine_->lock();
    const bool keeps_work = before_upcall && is_work_ && engine_->is_last_work() &&
                            is_inside_io_context(engine_->executor());
    if (keeps_work)
      engine_->work_started();
    executor_ = nullptr;
    if (starter_)
      std::exchange(starter_, nullptr)->timeout_ = nullptr;
    if (self_)
      *self_ = nullptr;
    stop_waiting();
    return take_upcall_guard(keeps_work);
  }

  /// For a timeout on `async_shutdown` itself, which must not wait for it. Takes the lock.
  void exempt_from_drain() noexcept {
    const engine_lock lock = engine_->lock();
    count_as(op_kind::other);
  }

  void expire(poll_pass& /*pass*/) override { fire(); }

  // A scheduler that stops cannot keep the deadline, and must not leave the operation unbounded.
  void on_broadcast(broadcast& event) noexcept override {
    if (engine_->current_mode() == engine::mode::stopped)
      defer(event);
  }

  // If it can, it emits before `shutdown_now` returns, whose caller may go on to destroy sockets.
  void finish_broadcast(const broadcast& /*event*/, engine_lock& lock) noexcept override {
    fire();
    if (!self_ || !is_inside_context(context_of(executor_)))
      return;
    const emitter at_once{engine_, self_};
    const asio::any_io_executor target = executor_;
    const unlock_guard unlocked{lock};
    try {
      asio::dispatch(target, at_once);
    } catch (...) {
      at_once.eng->report({.state = task_state::failed}, std::current_exception());
    }
  }

  friend void intrusive_ptr_add_ref(cancel_after_state* self) noexcept { ++self->owners_; }
  friend void intrusive_ptr_release(cancel_after_state* self) noexcept {
    if (--self->owners_ == 0)
      self->destroy();
  }

  slot_connection<cancel_after_state> outer_slot;

protected:
  cancel_after_state(engine& eng, asio::any_io_executor executor) noexcept
      : timed_wait(eng), executor_(std::move(executor)) {}

  virtual void destroy() noexcept = 0;
  /// If the handler runs elsewhere than on `executor()`, sends `last` there and returns true.
  virtual bool forward(emitter last, engine_lock& lock) = 0;

private:
  void start(time_point now, duration delay) noexcept {
    starter_ = nullptr;
    work_started();
    if (engine_->current_mode() == engine::mode::stopped)
      return fire();
    const bool is_foreign = engine_->pool() && &context_of(executor_) != engine_->context();
    wait_until(saturating_add(now, delay), now, is_foreign);
  }

  void work_started() noexcept {
    if (!std::exchange(is_work_, true))
      engine_->work_started();
  }

  void stop_waiting() noexcept {
    unlink();
    if (std::exchange(is_work_, false))
      engine_->work_finished();
  }

  void fire() noexcept try {
    if (!self_)
      self_ = std::make_shared<cancel_after_state*>(this);
    const bool is_foreign =
        engine_->clock().is_simulated() && &context_of(executor_) != engine_->context();
    post_to(executor_,
            emitter{engine_, self_, false, handoff{engine_->clock().handoffs_if(is_foreign)}});
    stop_waiting();
  } catch (...) {
    work_started();
    retry_soon();
  }

  asio::any_io_executor executor_; // Null once the operation is over.
  asio::cancellation_signal signal_;
  starter* starter_ = nullptr;
  std::shared_ptr<cancel_after_state*> self_; // For emitters that are on their way.
  std::atomic<std::size_t> owners_{0};
  std::atomic<bool> has_emitted_{false}; // To the current step.
  bool is_work_ = false;                 // Whether it counts as outstanding work.
};

} // namespace takt::detail
