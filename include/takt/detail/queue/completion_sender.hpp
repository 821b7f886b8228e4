#pragma once

#include <takt/detail/exec/context_shutdown.hpp>
#include <takt/detail/exec/handler_operation.hpp>
#include <takt/detail/exec/outstanding_work.hpp>
#include <takt/detail/queue/wait_list.hpp>

#include <boost/asio/any_io_executor.hpp>
#include <boost/assert.hpp>
#include <boost/intrusive/set.hpp>

#include <memory>
#include <optional>
#include <stdexcept>
#include <utility>

namespace takt::detail::queue {

/// Operations whose handlers can no longer run. Declare it before the lock, so that it destroys
/// them after the lock has been released.
class abandoned_ops {
public:
  ~abandoned_ops() {
    ops_.clear_and_dispose([](queue_op* op) { op->destroy(); });
  }

  void add(queue_op& op) noexcept {
    op.detach(); // At once, because destroying one handler may emit a cancellation for the next.
    ops_.push_back(op);
  }

  void add_all(list_of<queue_op>& ops) noexcept {
    while (!ops.empty())
      add(ops.front());
  }

private:
  list_of<queue_op> ops_;
};

/// Holds a queue's executor, and posts completions. A handler is foreign if it runs on another
/// context. Guarded by the queue's lock, which also keeps a context from closing during a `post`.
class completion_sender {
public:
  template <class Listener>
  void open(asio::any_io_executor executor, const std::shared_ptr<Listener>& listener) {
    context_ = &context_of(executor);
    if (subscriptions_.subscribe(*context_, listener))
      executor_ = std::move(executor);
  }

  /// Null if there never was one, or its context is gone.
  [[nodiscard]] const asio::any_io_executor& executor() const noexcept { return executor_; }

  /// The executor changes only when the queue or the context is destroyed, so this needs no lock.
  void require_executor() const {
    if (!executor_ && context_)
      throw std::logic_error("takt: the context of the queue's executor has been destroyed");
    if (!executor_)
      throw std::logic_error(
          "takt: an asynchronous call needs a queue that was constructed with an executor");
  }

  /// Needs no lock.
  [[nodiscard]] bool is_foreign(const queue_op& op) const noexcept {
    const auto* const context = op.handler_context();
    return context && context != context_;
  }

  /// Has `listener` told when the context of a foreign handler shuts down.
  template <class Listener>
  void subscribe_handler_context(const queue_op& op, const std::shared_ptr<Listener>& listener) {
    if (!is_foreign(op))
      return;
    if (!subscriptions_.subscribe(*op.handler_context(), listener))
      throw std::logic_error("takt: the context of the handler's executor is being destroyed");
    has_foreign_handlers_ = true;
  }

  /// Lets `extract_for_context` find an operation that stays in the queue.
  void track(queue_op& op) noexcept {
    if (is_foreign(op))
      foreign_.insert(op);
  }

  /// If the executor is out of memory, the operation is kept for `retry_posts`.
  void post(queue_op& op) noexcept {
    BOOST_ASSERT(!op.is_linked() && !op.by_context.is_linked());
    if (op.post(executor_))
      return;
    unposted_.push_back(op);
    track(op);
  }

  [[nodiscard]] bool has_unposted() const noexcept { return !unposted_.empty(); }

  void retry_posts() noexcept {
    for (list_of<queue_op> ops{std::move(unposted_)}; !ops.empty();) {
      queue_op& op = ops.front();
      op.detach();
      post(op);
    }
  }

  void start_work() {
    if (!work_)
      work_.emplace(executor_);
  }

  void finish_work() noexcept {
    // A completion that was posted to the queue's own context already keeps it from stopping.
    if (work_ && (has_foreign_handlers_ || has_unposted()))
      work_->keep_context_from_stopping();
    work_.reset();
  }

  /// Gives up the foreign handlers of a context that is shutting down.
  void extract_for_context(asio::execution_context& context, abandoned_ops& abandoned) noexcept {
    for (auto [next, end] = foreign_.equal_range(&context); next != end;)
      abandoned.add(*next++);
    subscriptions_.forget(context);
  }

  [[nodiscard]] bool is_own_context(const asio::execution_context& context) const noexcept {
    return &context == context_;
  }

  /// Releases the executor, and gives up the completions that could not be posted.
  void close(abandoned_ops& abandoned) noexcept {
    finish_work();
    executor_ = nullptr;
    abandoned.add_all(unposted_);
  }

private:
  struct context_of_op {
    using type = const asio::execution_context*;
    type operator()(const queue_op& op) const noexcept { return op.handler_context(); }
  };

  asio::any_io_executor executor_;
  std::optional<outstanding_work> work_;
  asio::execution_context* context_ = nullptr;
  shutdown_subscriptions subscriptions_;
  list_of<queue_op> unposted_;
  // The waiting and unposted operations that have foreign handlers.
  boost::intrusive::multiset<
      queue_op,
      boost::intrusive::member_hook<queue_op, queue_op::index_hook, &queue_op::by_context>,
      boost::intrusive::key_of_value<context_of_op>, boost::intrusive::constant_time_size<false>>
      foreign_;
  bool has_foreign_handlers_ = false;
};

} // namespace takt::detail::queue
