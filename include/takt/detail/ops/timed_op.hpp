#pragma once

#include <takt/detail/exec/handler_operation.hpp>
#include <takt/detail/ops/timed_wait.hpp>

#include <boost/asio/error.hpp>

#include <utility>

namespace takt::detail {

/// A `timed_wait` that ends by calling a completion handler. It is outstanding work until that has
/// been called or posted. Members need the lock, unless they say otherwise.
class timed_op : public timed_wait, public operation {
public:
  /// Takes the lock and ownership of the operation, and calls `start`, which must not throw.
  template <class Start>
  void launch(op_kind kind, Start start) {
    op_ptr unless_started{*this}; // Destroys the handler, after the lock is released.
    const engine_lock lock = engine_->lock();
    attach(kind); // First, so that a cached pool keeps a thread free for it.
    if (!begin_work())
      return;
    unless_started.release();
    const handoff starting{get_handoffs()};
    starting.begin_operation(static_cast<timed_wait*>(this));
    start();
  }

  /// Per-operation cancellation. Takes the lock.
  void abort() noexcept {
    const engine_lock lock = engine_->lock();
    if (is_waiting_)
      complete(wait_result::aborted);
  }

  /// Just before the upcall, without the lock.
  [[nodiscard]] boost::system::error_code error() const noexcept {
    if (result_ == wait_result::success)
      return {};
    return result_ == wait_result::aborted ? asio::error::operation_aborted
                                           : asio::error::timed_out;
  }

  void expire(poll_pass& pass) override {
    withdraw();
    if (!may_complete_in_pass())
      return post_completion();
    const user_code_region region{*engine_, pass};
    complete_in_pass(pass);
  }

  void on_broadcast(broadcast& event) noexcept final {
    if (is_orphaned_by(event))
      withdraw(); // At once, so that nothing wakes it.
    else if (!is_waiting_ || !is_aborted_by_stop() || !engine_->is_stopped_by(event))
      return;
    defer(event);
  }

  void finish_broadcast(const broadcast& event, engine_lock& lock) noexcept final {
    if (!is_orphaned_by(event)) {
      is_waiting_ = true; // A timer may have aborted it meanwhile, to the same effect.
      return complete(wait_result::aborted);
    }
    engine_->users.remove(handler_context(), this);
    engine_->work_finished();
    const unlock_guard unlocked{lock};
    destroy();
  }

protected:
  using timed_wait::timed_wait;

  /// False if what it waits for is itself ended when the scheduler stops.
  [[nodiscard]] virtual bool is_aborted_by_stop() const noexcept { return false; }

  /// Leaves every list, so that nothing else can complete it.
  virtual void withdraw() noexcept {
    is_waiting_ = false;
    unlink();
  }

  /// `*this` may be gone on return.
  void complete(wait_result result) noexcept {
    BOOST_ASSERT(is_waiting_);
    result_ = result;
    withdraw();
    post_completion();
  }

  [[nodiscard]] bool may_complete_in_pass() const noexcept {
    return !is_foreign_ && !engine_->is_on_strand();
  }

  /// Saves a trip through the context's queue. An exception from the handler passes through.
  void complete_in_pass(poll_pass& pass) {
    engine& eng = *engine_;
    const scope_exit finish_work{[&eng] { eng.work_finished(); }};
    if (const unlock_guard unlocked{pass.lock}; dispatch())
      return;
    eng.work_started();
    retry_soon();
  }

private:
  // Returns false if there is nowhere left to run the handler.
  bool begin_work() {
    asio::execution_context* const context = handler_context();
    is_foreign_ = context && context != engine_->context();
    if (is_foreign_ ? !engine_->subscribe_context_shutdown(*context) : !engine_->executor())
      return false;
    engine_->prepare_timer();
    engine_->ensure_thread();
    if (is_foreign_)
      engine_->users.add(context, *this);
    engine_->work_started();
    return true;
  }

  // Whether the context that the handler would run on is being shut down.
  [[nodiscard]] bool is_orphaned_by(const broadcast& event) const noexcept {
    return event.kind == broadcast_kind::context_shutdown &&
           event.context == (is_foreign_ ? handler_context() : engine_->context());
  }

  void post_completion() noexcept {
    engine& eng = *engine_;
    const auto* const foreign = is_foreign_ ? handler_context() : nullptr;
    timer_entry* const self = this;
    if (const auto work = get_handoffs()) [[unlikely]]
      work->post_operation(static_cast<timed_wait*>(this));
    if (!post(eng.executor()))
      return retry_soon();
    if (foreign)
      eng.users.remove(foreign, self);
    eng.work_finished();
  }
};

/// A `timed_op` that waits for a task, a scope or the engine to end.
class waiter_op : public timed_op, public waiter {
public:
  // Its handler may carry on with the work that it waited for, so that is still in flight.
  void wake() noexcept override {
    count_as(op_kind::in_flight);
    complete(result_);
  }

protected:
  using timed_op::timed_op;

  /// Completes at once if it `is_ready`, and otherwise when the waiters of `target` are woken.
  void wait_for(const void* target, bool is_ready) noexcept {
    if (is_ready)
      return wake();
    engine_->park(*this);
    engine_->waiters.add(*this, target);
  }

  void withdraw() noexcept final {
    timed_op::withdraw();
    waiter::unlink();
  }
};

/// What the initiations of a scheduler, a scope and a task have in common.
struct initiation {
  using executor_type = asio::any_io_executor;

  /// For a token adapter, such as Asio's `cancel_after`, which may start a timer there.
  [[nodiscard]] executor_type get_executor() const noexcept {
    const engine_lock lock = eng->lock();
    try {
      eng->expose_executor();
    } catch (...) {
      // Intended: no thread can start, and the operation itself will say so.
    }
    return eng->executor();
  }

  engine_ptr eng;
};

/// Starts an `Op`, which is made from the engine and the initiation's arguments.
template <std::derived_from<waiter_op> Op>
struct initiate : initiation {
  template <class Handler, class... Args>
  void operator()(Handler&& handler, Args&&... args) const {
    const engine_ptr pinned = eng; // The handler may own this object.
    if constexpr (requires { Op::prepare(handler); })
      Op::prepare(handler);
    // A handler with an executor of its own ignores the fallback, so that needs no lock.
    Op& op = handler_operation<Op, std::decay_t<Handler>>::create(
        std::forward<Handler>(handler), pinned->executor(), *pinned, std::forward<Args>(args)...);
    op.launch(op_kind::other, [&op] { op.start(); });
  }
};

} // namespace takt::detail
