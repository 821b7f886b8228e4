#pragma once

#include <takt/detail/engine/drain.hpp>
#include <takt/detail/engine/engine.hpp>
#include <takt/detail/exec/handler_operation.hpp>

#include <boost/asio/error.hpp>

#include <new>
#include <tuple>
#include <utility>

namespace takt::detail {

/// An asynchronous operation that waits in an engine. On its own, it is a sleep.
class timed_op : public timer_entry, public operation {
public:
  explicit timed_op(engine& owner) noexcept : engine_(&owner) { ++owner.pending_ops; }
  ~timed_op() override { --engine_->pending_ops; }

  /// Creates a `State` for `handler`, and calls `start(state)` under the lock.
  template <class State, class Handler, class Start, class... Args>
  static void launch(engine& owner, Handler&& handler, Start start, Args&&... args) {
    // A handler with an executor of its own ignores the fallback, so that needs no lock.
    State& op = handler_operation<State, std::decay_t<Handler>>::create(
        std::forward<Handler>(handler), owner.executor(), std::forward<Args>(args)...);
    engine_lock lock = owner.lock();
    try {
      if (op.enter())
        return start(op);
    } catch (...) {
      lock.unlock();
      op.destroy();
      throw;
    }
    lock.unlock();
    op.destroy();
  }

  void sleep(time_point now, duration delay) noexcept {
    work_ = work_in_flight{*engine_};
    if (engine_->current_mode() == engine::mode::stopped)
      complete(asio::error::operation_aborted);
    else
      wait_until(now, delay);
  }

  /// Per-operation cancellation. Takes the lock.
  void abort() noexcept {
    const engine_lock lock = engine_->lock();
    if (is_waiting_)
      complete(asio::error::operation_aborted);
  }

  [[nodiscard]] std::tuple<boost::system::error_code> take_result() const noexcept {
    return result_;
  }

  [[nodiscard]] work_in_flight take_upcall_guard() noexcept { return std::move(work_); }

  void expire(poll_pass& current) override {
    is_waiting_ = false;
    if (foreign_context() || engine_->is_on_strand())
      return deliver();
    // Making the upcall from here saves a trip through the context's queue.
    engine& owner = *engine_;
    owner.ensure_backup_wakeup(current, true);
    const blocking_region busy{owner.pool()};
    const relock on_return{current, owner};
    current.lock.unlock();
    if (!dispatch()) {
      current.lock.lock();
      owner.work_started();
      wait_until(current.now, {});
      current.lock.unlock();
    }
  }

  void on_broadcast(broadcast& current) noexcept override {
    if (is_orphaned_by(current))
      withdraw(); // At once, so that nothing wakes it.
    else if (!is_waiting_ || !is_aborted_by(current))
      return;
    defer(current);
  }

  void finish_broadcast(const broadcast& current, engine_lock& lock) noexcept override {
    if (!is_orphaned_by(current))
      return complete(asio::error::operation_aborted);
    engine_->users.remove(foreign_context(), this);
    engine_->work_finished();
    lock.unlock();
    destroy();
    lock.lock();
  }

protected:
  [[nodiscard]] virtual bool is_aborted_by(const broadcast& current) const noexcept {
    return current.kind == broadcast_kind::cancel || current.kind == broadcast_kind::pool_closing ||
           (current.kind == broadcast_kind::context_shutdown &&
            current.context == engine_->context());
  }

  virtual void withdraw() noexcept {
    is_waiting_ = false;
    timer_node::unlink();
  }

  void wait_until(time_point now, duration delay) noexcept {
    set_deadline(saturating_add(now, delay), engine_->slack_for(delay));
    engine_->enqueue(*this, now);
  }

  /// `*this` may be gone on return.
  void complete(boost::system::error_code result) noexcept {
    result_ = result;
    withdraw();
    deliver();
  }

  engine_ptr engine_;
  work_in_flight work_;
  boost::system::error_code result_;
  bool is_waiting_ = true;

private:
  // The handler may throw.
  struct relock {
    poll_pass& current;
    engine& owner;

    ~relock() {
      current.now = owner.clock().now();
      current.lock.lock();
      owner.work_finished();
    }
  };

  // Returns false if there is nowhere left to run the handler.
  bool enter() {
    asio::execution_context* const context = handler_context();
    if (context ? !engine_->subscribe_context_shutdown(*context) : !engine_->executor())
      return false;
    engine_->prepare_timer();
    if (engine_->pool())
      engine_->pool()->ensure_thread();
    if (const auto* const foreign = foreign_context())
      engine_->users.add(foreign, *this);
    engine_->work_started();
    return true;
  }

  // Null if the handler runs on the engine's own.
  [[nodiscard]] const asio::execution_context* foreign_context() const noexcept {
    const asio::execution_context* const context = handler_context();
    return context == engine_->context() ? nullptr : context;
  }

  [[nodiscard]] bool is_orphaned_by(const broadcast& current) const noexcept {
    return current.kind == broadcast_kind::context_shutdown &&
           current.context == (handler_context() ? handler_context() : engine_->context());
  }

  // If the executor cannot take the upcall now, the next turn tries again.
  void deliver() noexcept {
    engine& owner = *engine_;
    const auto* const foreign = foreign_context();
    timer_entry* const self = this;
    if (!post(owner.executor()))
      return wait_until(owner.clock().now(), {});
    if (foreign)
      owner.users.remove(foreign, self);
    owner.work_finished();
  }
};

/// An operation that waits for a task, a scope or the engine itself.
class wait_op : public timed_op, public waiter {
public:
  using timed_op::timed_op;

  /// Completes at once, or else is parked for the caller to add as a waiter.
  bool must_wait(bool ready) noexcept {
    if (ready)
      wake();
    else
      engine_->park(*this);
    return !ready;
  }

  // Its handler may carry on with the work that it waited for.
  void wake() noexcept override {
    work_ = work_in_flight{*engine_};
    complete(result_);
  }

protected:
  // What it waits for is ended by the same sweep.
  [[nodiscard]] bool is_aborted_by(const broadcast& /*current*/) const noexcept final {
    return false;
  }

  void withdraw() noexcept final {
    stop_waiting();
    timed_op::withdraw();
  }
};

/// Waits for the drain to end, and calls `shutdown_now` when the grace has run out.
class shutdown_op : public wait_op {
public:
  using wait_op::wait_op;

  void start(time_point now, duration grace) noexcept {
    if (!must_wait(engine_->is_drained()))
      return;
    engine_->add_waiter(*this, &engine_->drain);
    timer_node::unlink();
    set_deadline(saturating_add(now, grace), engine_->slack_for(grace));
    engine_->enqueue_timeout(*this, now);
  }

  void wake() noexcept final { complete(result_); }

  void expire(poll_pass& current) override {
    if (!is_waiting_)
      return wait_op::expire(current);
    result_ = asio::error::timed_out;
    engine& owner = *engine_;
    owner.park(*this);
    owner.ensure_backup_wakeup(current, false);
    owner.shut_down(current.lock, broadcast_kind::cancel);
    current.now = owner.clock().now();
  }
};

/// The base of the initiations of a scheduler, a scope and a task.
struct initiation {
  using executor_type = asio::any_io_executor;

  /// For a token adapter, such as Asio's `cancel_after`, which may start a timer there.
  [[nodiscard]] executor_type get_executor() const noexcept {
    const engine_lock lock = owner->lock();
    try {
      if (owner->pool())
        owner->pool()->on_executor_exposed();
    } catch (...) {
      // Intended: no thread can start, and the operation itself will say so.
    }
    return owner->executor();
  }

  engine_ptr owner;
};

struct initiate_sleep : initiation {
  template <class Handler>
  void operator()(Handler&& handler, duration delay) const {
    const engine_ptr pinned = owner; // The handler may own this object.
    const time_point now = pinned->clock().now();
    timed_op::launch<timed_op>(
        *pinned, std::forward<Handler>(handler), [&](auto& op) { op.sleep(now, delay); }, *pinned);
  }
};

struct initiate_shutdown : initiation {
  template <class Handler>
  void operator()(Handler&& handler, duration grace) const {
    const engine_ptr pinned = owner;
    const time_point now = pinned->clock().now();
    if constexpr (requires { handler.exempt_from_drain(); })
      handler.exempt_from_drain();
    engine_lock lock = pinned->lock();
    drain::begin(*pinned, lock);
    lock.unlock();
    timed_op::launch<shutdown_op>(
        *pinned, std::forward<Handler>(handler), [&](auto& op) { op.start(now, grace); }, *pinned);
  }
};

} // namespace takt::detail
