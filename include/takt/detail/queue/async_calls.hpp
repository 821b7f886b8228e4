#pragma once

#include <takt/detail/exec/handler_operation.hpp>
#include <takt/detail/queue/monitor.hpp>

#include <boost/asio/any_io_executor.hpp>
#include <boost/asio/error.hpp>

#include <memory>
#include <optional>
#include <tuple>
#include <type_traits>
#include <utility>

namespace takt::detail::queue {

/// `async_take`. Its element stays the queue's until the upcall: if the call is cancelled or its
/// handler destroyed before then, the element goes back.
template <class Monitor>
class take_call : public async_taker<typename Monitor::store_type> {
  using value_type = typename Monitor::store_type::value_type;

public:
  explicit take_call(std::shared_ptr<Monitor> queue) noexcept : queue_(std::move(queue)) {}
  take_call(const take_call&) = delete;

  void start() {
    const typename Monitor::guard held{*queue_};
    queue_->mail.expect(*this, queue_);
    queue_->submit(queue_->takers, *this, !queue_->takers.empty() || !queue_->taker_may_go());
  }

  void abort() noexcept {
    const typename Monitor::guard held{*queue_};
    if (this->in_line)
      queue_->fail(*this, asio::error::operation_aborted);
    else if (this->loan && !queue_->abandoned)
      give_back(asio::error::operation_aborted);
  }

  std::tuple<error_code, value_type> take_result() {
    if (this->loan) {
      try {
        delivered_ = true;
        return {error_code{}, std::move(this->loan->value())};
      } catch (...) {
        delivered_ = false;
        this->error = current_failure();
      }
    }
    return {this->error, value_type{}};
  }

protected:
  ~take_call() {
    if (delivered_) {
      queue_->write_off(1);
    } else if (this->loan) {
      const typename Monitor::guard held{*queue_};
      if (!queue_->abandoned)
        give_back({});
    }
  }

private:
  void give_back(error_code reason) noexcept {
    queue_->store.take_back(std::move(*this->loan));
    this->loan.reset();
    this->error = reason;
  }

  std::shared_ptr<Monitor> queue_;
  bool delivered_ = false;
};

/// `async_put` and `async_put_from`.
template <class Monitor>
class put_call : public async_putter<typename Monitor::store_type> {
  using value_type = typename Monitor::store_type::value_type;

public:
  explicit put_call(std::shared_ptr<Monitor> queue) noexcept : queue_(std::move(queue)) {}
  put_call(const put_call&) = delete;

  /// A call that has to wait moves `value` into itself, unless that outlives it.
  void start(value_type& value, bool outlives_call, duration delay) {
    this->due = Monitor::store_type::due_in(delay);
    const typename Monitor::guard held{*queue_};
    queue_->mail.expect(*this, queue_);
    const bool waits = !queue_->closed && !(queue_->has_room() && queue_->putters.empty());
    this->source =
        std::addressof(waits && !outlives_call ? owned_.emplace(std::move(value)) : value);
    queue_->submit(queue_->putters, *this, waits);
  }

  void abort() noexcept {
    const typename Monitor::guard held{*queue_};
    if (this->in_line)
      queue_->fail(*this, asio::error::operation_aborted);
  }

  std::tuple<error_code> take_result() noexcept { return {this->error}; }

protected:
  ~put_call() = default;

private:
  std::shared_ptr<Monitor> queue_;
  std::optional<value_type> owned_;
};

/// Selects `async_put_from`.
template <class T>
struct borrowed {
  T* value;
};

/// Starts the asynchronous calls of one queue.
template <class Monitor>
class initiation {
  using value_type = typename Monitor::store_type::value_type;

public:
  using executor_type = asio::any_io_executor;

  /// Checks for an executor now, because a lazy token would throw in a less useful place.
  explicit initiation(const std::shared_ptr<Monitor>& queue) : queue_(&queue) {
    queue->mail.require_executor();
  }

  [[nodiscard]] executor_type get_executor() const noexcept { return (*queue_)->mail.executor(); }

  template <class Handler>
  void operator()(Handler&& handler) const {
    launch<take_call<Monitor>>(std::forward<Handler>(handler));
  }

  template <class Handler>
  void operator()(Handler&& handler, borrowed<value_type> source, duration delay) const {
    launch<put_call<Monitor>>(std::forward<Handler>(handler), *source.value, true, delay);
  }

  template <class Handler>
  void operator()(Handler&& handler, value_type&& value, duration delay) const {
    launch<put_call<Monitor>>(std::forward<Handler>(handler), value, false, delay);
  }

  // A deferred call that is launched as an lvalue keeps its argument.
  template <class Handler>
  void operator()(Handler&& handler, const value_type& value, duration delay) const {
    (*this)(std::forward<Handler>(handler), value_type(value), delay);
  }

private:
  template <class Call, class Handler, class... Args>
  void launch(Handler&& handler, Args&&... args) const {
    const courier& mail = (*queue_)->mail;
    mail.require_executor();
    Call& call = handler_operation<Call, std::decay_t<Handler>>::create(
        std::forward<Handler>(handler), mail.executor(), *queue_);
    try {
      call.start(std::forward<Args>(args)...);
    } catch (...) {
      call.destroy();
      throw;
    }
  }

  const std::shared_ptr<Monitor>* queue_;
};

} // namespace takt::detail::queue
