#pragma once

#include <takt/closed_error.hpp>
#include <takt/detail/exec/handler_operation.hpp>
#include <takt/detail/queue/queue_state.hpp>

#include <boost/asio/any_io_executor.hpp>
#include <boost/asio/error.hpp>

#include <memory>
#include <mutex>
#include <new>
#include <optional>
#include <tuple>
#include <type_traits>
#include <utility>

namespace takt::detail::queue {

/// What an operation reports for the exception being handled.
inline error_code current_failure() noexcept {
  try {
    throw;
  } catch (const std::bad_alloc&) {
    return asio::error::no_memory;
  } catch (...) {
    return queue_errc::move_failed;
  }
}

/// An operation that shares the state of its queue.
template <class Store>
class op_on : public queue_op {
public:
  explicit op_on(std::shared_ptr<queue_state<Store>> queue) noexcept : queue_(std::move(queue)) {}

  /// Has virtual time wait until a foreign handler has returned.
  [[nodiscard]] handoff take_upcall_guard() const noexcept {
    return {queue_->timer.get_handoffs(), static_cast<const queue_op*>(this)};
  }

protected:
  ~op_on() { const handoff unused = take_upcall_guard(); }

  const std::shared_ptr<queue_state<Store>> queue_;
};

/// `async_take`. Its element is in flight until the upcall: if the operation is cancelled or its
/// handler destroyed before then, the element goes back.
template <class Store>
class take_op : public op_on<Store> {
  using op_on<Store>::queue_;
  using value_type = typename Store::value_type;

public:
  using op_on<Store>::op_on;

  void start() {
    const std::lock_guard lock{*queue_};
    queue_->start_consumer(*this, queue_);
  }

  bool try_perform() noexcept final {
    if (queue_->store.ready())
      item_.emplace(queue_->store.begin_take());
    else if (queue_->is_exhausted())
      this->error = queue_errc::closed;
    return item_ || this->error;
  }

  void abort() noexcept {
    const std::lock_guard lock{*queue_};
    if (this->is_waiting)
      queue_->fail(*this, asio::error::operation_aborted);
    else if (item_)
      roll_back();
  }

  std::tuple<error_code, value_type> take_result() {
    if (item_) {
      try {
        delivered_ = true;
        return {error_code{}, std::move(item_->value())};
      } catch (...) {
        delivered_ = false;
        this->error = current_failure();
      }
    }
    return {this->error, value_type{}};
  }

protected:
  ~take_op() {
    if (delivered_) {
      queue_->commit(1);
    } else if (item_) {
      const std::lock_guard lock{*queue_};
      roll_back();
    }
  }

private:
  // Once the queue has been destroyed, the operation keeps its element.
  void roll_back() noexcept {
    if (queue_->is_shut_down)
      return;
    queue_->store.roll_back(std::move(*item_));
    item_.reset();
    this->error = asio::error::operation_aborted;
  }

  std::optional<typename Store::item_type> item_;
  bool delivered_ = false;
};

/// `async_put` and `async_put_from`.
template <class Store>
class put_op : public op_on<Store> {
  using op_on<Store>::queue_;
  using value_type = typename Store::value_type;

public:
  using op_on<Store>::op_on;

  void start(value_type* source, duration delay) { submit(*source, true, delay); }
  void start(value_type&& value, duration delay) { submit(value, false, delay); }

  /// For a deferred operation that is launched as an lvalue, and so keeps its argument.
  void start(const value_type& value, duration delay) { start(value_type(value), delay); }

  bool try_perform() noexcept final try {
    if (!queue_->can_insert())
      return false;
    if (queue_->closed)
      this->error = queue_errc::closed;
    else
      queue_->store.push(due_, std::move(*source_));
    return true;
  } catch (...) {
    this->error = current_failure();
    return true;
  }

  void abort() noexcept {
    const std::lock_guard lock{*queue_};
    if (this->is_waiting)
      queue_->fail(*this, asio::error::operation_aborted);
  }

  std::tuple<error_code> take_result() noexcept { return {this->error}; }

protected:
  ~put_op() = default;

private:
  // An operation that has to wait moves `value` into itself, unless the caller keeps that alive.
  void submit(value_type& value, bool is_kept_alive, duration delay) {
    due_ = queue_->store.due_in(delay);
    source_ = std::addressof(value);
    const std::lock_guard lock{*queue_};
    queue_->completions.subscribe_handler_context(*this, queue_);
    if ((queue_->closed || queue_->producers.empty()) && try_perform())
      return queue_->complete(*this);
    if (!is_kept_alive)
      source_ = std::addressof(owned_.emplace(std::move(value)));
    queue_->enqueue(queue_->producers, *this);
  }

  value_type* source_ = nullptr;
  [[no_unique_address]] typename Store::due_type due_{};
  std::optional<value_type> owned_;
};

/// Starts an operation of one queue.
template <template <class> class Op, class Store>
class initiation {
public:
  using executor_type = asio::any_io_executor;

  /// Checks for an executor now, because a lazy token would throw in a less useful place.
  explicit initiation(const std::shared_ptr<queue_state<Store>>& queue) : queue_(&queue) {
    queue->completions.require_executor();
  }

  [[nodiscard]] executor_type get_executor() const noexcept {
    return (*queue_)->completions.executor();
  }

  template <class Handler, class... Args>
  void operator()(Handler&& handler, Args&&... args) const {
    const completion_sender& completions = (*queue_)->completions;
    completions.require_executor();
    Op<Store>& op = handler_operation<Op<Store>, std::decay_t<Handler>>::create(
        std::forward<Handler>(handler), completions.executor(), *queue_);
    const bool is_watched = (*queue_)->timer.is_virtual() && completions.is_foreign(op);
    const handoff starting{is_watched ? (*queue_)->timer.get_handoffs() : nullptr};
    starting.begin_operation(static_cast<queue_op*>(&op));
    try {
      op.start(std::forward<Args>(args)...);
    } catch (...) {
      op.destroy();
      throw;
    }
  }

private:
  const std::shared_ptr<queue_state<Store>>* queue_;
};

} // namespace takt::detail::queue
