#pragma once

#include <takt/detail/context_watch.hpp>
#include <takt/detail/operation.hpp>
#include <takt/detail/queue/waiting_line.hpp>

#include <boost/asio/any_io_executor.hpp>
#include <boost/asio/execution/outstanding_work.hpp>
#include <boost/asio/post.hpp>
#include <boost/asio/prefer.hpp>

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
    if (watched_.watch<Group>(*context_, listener))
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
    if (!watched_.watch(*context, listener))
      throw std::logic_error("takt: the context of the handler's executor is being destroyed");
    has_guests_ = true;
  }

  /// A call that its executor refuses, for want of memory, is kept for `resend`.
  void send(async_waiter& call) noexcept {
    if (!call.post(executor_))
      unsent_.push_back(call);
  }

  [[nodiscard]] bool has_unsent() const noexcept { return !unsent_.empty(); }

  void resend() noexcept {
    for (auto calls = take_unsent(); !calls.empty();)
      send(calls.pop_front());
  }

  waiter_list<async_waiter> take_unsent() noexcept { return std::exchange(unsent_, {}); }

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

  /// Moves the calls that cannot outlive `context` from `calls` to `doomed`.
  void evict(const asio::execution_context& context, waiter_list<async_waiter>& calls,
             waiter_list<async_waiter>& doomed) const noexcept {
    calls.for_each([&](async_waiter& call) {
      if (is_home(context) || call.handler_context() == &context) {
        calls.erase(call);
        call.in_line = false; // Destroying one handler may emit a cancellation for the next.
        doomed.push_back(call);
      }
    });
  }

  /// Evicts its own calls as well.
  void forget(asio::execution_context& context, waiter_list<async_waiter>& doomed) noexcept {
    evict(context, unsent_, doomed);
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
  [[noreturn]] void refuse() const {
    throw std::logic_error(
        context_
            ? "takt: the context of the queue's executor has been destroyed"
            : "takt: an asynchronous call needs a queue that was constructed with an executor");
  }

  asio::any_io_executor executor_;
  asio::any_io_executor work_;
  asio::execution_context* context_ = nullptr;
  watched_contexts watched_;
  waiter_list<async_waiter> unsent_;
  bool has_guests_ = false;
};

} // namespace takt::detail::queue
