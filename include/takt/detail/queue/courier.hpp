#pragma once

#include <takt/detail/exec/context_shutdown.hpp>
#include <takt/detail/exec/handler_operation.hpp>
#include <takt/detail/queue/waiting_line.hpp>

#include <boost/asio/any_io_executor.hpp>
#include <boost/asio/execution/outstanding_work.hpp>
#include <boost/asio/post.hpp>
#include <boost/asio/prefer.hpp>
#include <boost/assert.hpp>
#include <boost/intrusive/set.hpp>

#include <memory>
#include <stdexcept>
#include <utility>

namespace takt::detail::queue {

/// A queue's executor, and the way of finished calls to their handlers. Guarded by the queue's
/// lock, which also keeps a context from closing under a `send`.
class courier {
public:
  template <class Group, class Listener>
  void open(asio::any_io_executor executor, const std::shared_ptr<Listener>& listener) {
    context_ = &context_of(executor);
    if (watched_.subscribe<Group>(*context_, listener))
      executor_ = std::move(executor);
  }

  /// Null if there never was one, or its context is gone.
  [[nodiscard]] const asio::any_io_executor& executor() const noexcept { return executor_; }

  /// The executor changes only as the queue or the context dies, so this needs no lock.
  void require_executor() const {
    if (!executor_)
      refuse();
  }

  /// Sees to it that `listener` learns when the context of the call's handler closes.
  template <class Listener>
  void expect(const async_waiter& call, const std::shared_ptr<Listener>& listener) {
    asio::execution_context* const context = call.handler_context();
    if (!context || context == context_)
      return;
    if (!watched_.subscribe(*context, listener))
      throw std::logic_error("takt: the context of the handler's executor is being destroyed");
    has_guests_ = true;
  }

  /// For a call that stays in the queue: lets `forget` find it.
  void track(async_waiter& call) noexcept {
    if (const auto* const context = call.handler_context(); context && context != context_)
      foreign_.insert(call);
  }

  /// A call that its executor refuses, for want of memory, is kept for `resend`.
  void send(async_waiter& call) noexcept {
    BOOST_ASSERT(!call.is_linked() && !call.by_context.is_linked());
    if (call.post(executor_))
      return;
    unsent_.push_back(call);
    track(call);
  }

  [[nodiscard]] bool has_unsent() const noexcept { return !unsent_.empty(); }

  void resend() noexcept {
    for (list_of<async_waiter> calls{std::move(unsent_)}; !calls.empty();) {
      async_waiter& call = calls.front();
      call.leave();
      send(call);
    }
  }

  /// Moves every call of `calls` to `doomed`.
  static void evict_all(list_of<async_waiter>& calls, list_of<async_waiter>& doomed) noexcept {
    while (!calls.empty())
      evict(calls.front(), doomed);
  }

  void evict_unsent(list_of<async_waiter>& doomed) noexcept { evict_all(unsent_, doomed); }

  /// Keeps the context running.
  void hold_work() {
    if (!work_)
      work_ = asio::prefer(executor_, asio::execution::outstanding_work.tracked);
  }

  void drop_work() noexcept {
    if (!work_)
      return;
    // Dropping the last work would stop a context that has yet to run. A completion that was sent
    // there prevents that, but one may have gone elsewhere.
    if (has_guests_ || has_unsent()) {
      try {
        asio::post(executor_, [] {});
      } catch (...) {
        // Intended: the context has then run out of work a turn early.
      }
    }
    work_ = nullptr;
  }

  /// For a context that is closing. If it is not the queue's own, moves its calls to `doomed`.
  void forget(asio::execution_context& context, list_of<async_waiter>& doomed) noexcept {
    for (auto [next, end] = foreign_.equal_range(&context); next != end;)
      evict(*next++, doomed);
    watched_.forget(context);
  }

  [[nodiscard]] bool is_home(const asio::execution_context& context) const noexcept {
    return &context == context_;
  }

  void close() noexcept {
    drop_work();
    executor_ = nullptr;
  }

private:
  struct context_of_call {
    using type = const asio::execution_context*;
    type operator()(const async_waiter& call) const noexcept { return call.handler_context(); }
  };

  static void evict(async_waiter& call, list_of<async_waiter>& doomed) noexcept {
    call.leave(); // At once: destroying one handler may emit a cancellation for the next.
    doomed.push_back(call);
  }

  [[noreturn]] void refuse() const {
    throw std::logic_error(
        context_
            ? "takt: the context of the queue's executor has been destroyed"
            : "takt: an asynchronous call needs a queue that was constructed with an executor");
  }

  asio::any_io_executor executor_;
  asio::any_io_executor work_;
  asio::execution_context* context_ = nullptr;
  shutdown_subscriptions watched_;
  list_of<async_waiter> unsent_;
  // The calls that are in line or unsent, and whose handlers run on another context.
  boost::intrusive::multiset<async_waiter,
                             boost::intrusive::member_hook<async_waiter, async_waiter::index_hook,
                                                           &async_waiter::by_context>,
                             boost::intrusive::key_of_value<context_of_call>,
                             boost::intrusive::constant_time_size<false>>
      foreign_;
  bool has_guests_ = false;
};

} // namespace takt::detail::queue
