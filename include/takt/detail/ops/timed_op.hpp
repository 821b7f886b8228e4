#pragma once

#include <takt/detail/engine/engine.hpp>
#include <takt/detail/exec/handler_operation.hpp>

#include <boost/asio/error.hpp>

#include <utility>

namespace takt::detail {

/// Holds back the graceful shutdown for an operation, up to the return of its handler, which may
/// begin the next one. It must be destroyed without the lock.
class work_in_flight {
public:
  work_in_flight() = default;
  explicit work_in_flight(engine& owner) noexcept : engine_(&owner) { owner.operation_began(); }
  work_in_flight(work_in_flight&&) noexcept = default;

  work_in_flight& operator=(work_in_flight other) noexcept {
    engine_.swap(other.engine_);
    std::swap(is_outstanding_, other.is_outstanding_);
    return *this;
  }

  ~work_in_flight() {
    if (engine_)
      engine_->operation_ended(is_outstanding_);
  }

  /// Makes it count as the engine's outstanding work too. Needs the lock.
  void make_outstanding() noexcept {
    if (engine_ && !std::exchange(is_outstanding_, true))
      engine_->work_started();
  }

private:
  engine_ptr engine_;
  bool is_outstanding_ = false;
};

/// An asynchronous operation that waits in an engine: for a deadline, or as a `waiter`, or both.
class timed_op : public timer_entry, public operation, public waiter {
public:
  ~timed_op() override { --engine_->pending_ops; }

  /// Takes the lock, and ownership of the operation.
  void launch() {
    op_ptr unless_started{*this}; // Destroys the handler, after the lock is released.
    const engine_lock lock = engine_->lock();
    if (!begin_work())
      return;
    unless_started.release();
    start();
  }

  /// Per-operation cancellation. Takes the lock.
  void abort() noexcept {
    const engine_lock lock = engine_->lock();
    if (is_waiting_)
      complete(asio::error::operation_aborted);
  }

  [[nodiscard]] work_in_flight take_upcall_guard() noexcept { return std::move(work_); }

  // Its handler may carry on with the work that it waited for, so that is still in flight.
  void wake() noexcept override {
    work_ = work_in_flight{*engine_};
    complete(result_);
  }

  void expire(poll_pass& pass) override {
    is_waiting_ = false;
    if (foreign_context() || engine_->is_on_strand())
      return post_completion();
    // Making the upcall from here saves a trip through the context's queue. It may throw.
    engine& owner = *engine_;
    const user_code_region region{owner, pass, true};
    const scope_exit finish_work{[&owner] { owner.work_finished(); }};
    if (const unlock_guard unlocked{pass.lock}; dispatch())
      return;
    owner.work_started();
    wait_until(pass.now, {});
  }

  void on_broadcast(broadcast& event) noexcept final {
    if (is_orphaned_by(event))
      withdraw(); // At once, so that nothing wakes it.
    else if (!is_waiting_ || !is_aborted_by_stop() || !engine_->is_stopped_by(event))
      return;
    defer(event);
  }

  void finish_broadcast(const broadcast& event, engine_lock& lock) noexcept final {
    if (!is_orphaned_by(event))
      return complete(asio::error::operation_aborted);
    engine_->users.remove(foreign_context(), this);
    engine_->work_finished();
    const unlock_guard unlocked{lock};
    destroy();
  }

protected:
  explicit timed_op(engine& owner) noexcept : engine_(&owner) { ++owner.pending_ops; }

  /// Begins to wait, or completes. Called under the lock, like the rest.
  virtual void start() noexcept = 0;
  /// False if what it waits for is itself ended when the scheduler stops.
  [[nodiscard]] virtual bool is_aborted_by_stop() const noexcept { return false; }

  void wait_until(time_point now, duration delay) noexcept {
    set_deadline(saturating_add(now, delay), engine_->slack_for(delay));
    engine_->enqueue(*this, now);
  }

  /// Completes at once if it `is_ready`, and otherwise when the waiters of `target` are woken.
  void wait_for(const void* target, bool is_ready) noexcept {
    if (is_ready)
      return wake();
    engine_->park(*this);
    engine_->waiters.add(*this, target);
  }

  /// `*this` may be gone on return.
  void complete(boost::system::error_code result) noexcept {
    BOOST_ASSERT(is_waiting_);
    result_ = result;
    withdraw();
    post_completion();
  }

  engine_ptr engine_;
  work_in_flight work_;
  boost::system::error_code result_;
  bool is_waiting_ = true;

private:
  // Returns false if there is nowhere left to run the handler.
  bool begin_work() {
    asio::execution_context* const context = handler_context();
    if (context ? !engine_->subscribe_context_shutdown(*context) : !engine_->executor())
      return false;
    engine_->prepare_timer();
    engine_->ensure_thread();
    if (const auto* const foreign = foreign_context())
      engine_->users.add(foreign, *this);
    engine_->work_started();
    return true;
  }

  void withdraw() noexcept {
    is_waiting_ = false;
    waiter::unlink();
    timer_entry::unlink();
  }

  // Null if the handler runs on the engine's own.
  [[nodiscard]] const asio::execution_context* foreign_context() const noexcept {
    const asio::execution_context* const context = handler_context();
    return context == engine_->context() ? nullptr : context;
  }

  // Whether the context that the handler would run on is being shut down.
  [[nodiscard]] bool is_orphaned_by(const broadcast& event) const noexcept {
    return event.kind == broadcast_kind::context_shutdown &&
           event.context == (handler_context() ? handler_context() : engine_->context());
  }

  // If the executor cannot take the upcall now, the next pass tries again.
  void post_completion() noexcept {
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

/// What the initiations of a scheduler, a scope and a task have in common.
struct initiation {
  using executor_type = asio::any_io_executor;

  /// For a token adapter, such as Asio's `cancel_after`, which may start a timer there.
  [[nodiscard]] executor_type get_executor() const noexcept {
    const engine_lock lock = owner->lock();
    try {
      owner->expose_executor();
    } catch (...) {
      // Intended: no thread can start, and the operation itself will say so.
    }
    return owner->executor();
  }

  engine_ptr owner;
};

/// Starts an `Op`, which is made from the engine and the initiation's arguments.
template <std::derived_from<timed_op> Op>
struct initiate : initiation {
  template <class Handler, class... Args>
  void operator()(Handler&& handler, Args&&... args) const {
    const engine_ptr pinned = owner; // The handler may own this object.
    if constexpr (requires { Op::prepare(handler); })
      Op::prepare(handler);
    // A handler with an executor of its own ignores the fallback, so that needs no lock.
    handler_operation<Op, std::decay_t<Handler>>::create(
        std::forward<Handler>(handler), pinned->executor(), *pinned, std::forward<Args>(args)...)
        .launch();
  }
};

} // namespace takt::detail
