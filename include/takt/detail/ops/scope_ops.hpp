#pragma once

// Cancelling a scope's tasks, and waiting for them.

#include <takt/detail/ops/timed_op.hpp>
#include <takt/detail/task/extended_task.hpp>
#include <takt/detail/task/result_slot.hpp>

#include <boost/asio/awaitable.hpp>
#include <boost/asio/bind_cancellation_slot.hpp>
#include <boost/asio/this_coro.hpp>
#include <boost/asio/use_awaitable.hpp>

#include <exception>
#include <tuple>
#include <type_traits>
#include <utility>

namespace takt::detail {

/// Returns whether any task is still unfinished. Takes the lock.
inline bool cancel_tasks(scope_state& scope, broadcast_kind kind) noexcept {
  engine_lock lock = scope.get_engine().lock();
  broadcast event{kind, {}};
  for (timer_entry* const watchdog : scope.watchdogs)
    watchdog->on_broadcast(event);
  for (scope_member& member : scope.members)
    static_cast<extended_task&>(member).on_broadcast(event);
  scope.get_engine().run_deferred(event, lock);

  // Another thread's broadcast may have taken a coroutine over, and only posted its cancellation.
  // The lock is released on the way, so the list is rotated rather than walked.
  for (auto left = kind == broadcast_kind::scope_cancel ? scope.members.size() : 0;
       left != 0 && !scope.members.empty(); --left) {
    auto& task = static_cast<extended_task&>(scope.members.front());
    scope.members.splice(scope.members.end(), scope.members, scope.members.begin());
    if (task.fsm().is_running() && task.fsm().stop() == stop_reason::cancel &&
        is_inside_strand(task.executor()))
      task.request_stop(true, lock);
  }
  return !scope.members.empty();
}

class join_op : public waiter_op {
public:
  join_op(engine& eng, scope_ptr scope) noexcept : waiter_op(eng), scope_(std::move(scope)) {}

  [[nodiscard]] auto take_result() const noexcept { return std::tuple{error()}; }
  void start() noexcept { wait_for(scope_.get(), scope_->members.empty()); }

private:
  scope_ptr scope_;
};

template <class Token>
auto async_join(scope_state& scope, std::type_identity_t<Token>& token) {
  return asio::async_initiate<Token, void(boost::system::error_code)>(
      initiate<join_op>{{&scope.get_engine()}}, token, scope_ptr{&scope});
}

template <class R, class Executor>
asio::awaitable<R, Executor> run_while(scope_ptr scope, asio::awaitable<R, Executor> body) {
  result_slot<R> result;
  std::exception_ptr error;
  try {
    if constexpr (std::is_void_v<R>) {
      co_await std::move(body);
    } else {
      R value = co_await std::move(body);
      result.fill([&]() -> R&& { return std::move(value); });
    }
  } catch (...) {
    error = std::current_exception();
  }

  ++scope->closers; // New tasks are now cancelled at once.
  if (const scope_exit reopen{[&scope] { --scope->closers; }};
      cancel_tasks(*scope, broadcast_kind::cancel)) {
    // A cancellation that comes meanwhile stays in the coroutine's state, for its next co_await.
    const bool threw = co_await asio::this_coro::throw_if_cancelled();
    co_await asio::this_coro::throw_if_cancelled(false);
    auto token =
        asio::bind_cancellation_slot(asio::cancellation_slot{}, asio::use_awaitable_t<Executor>{});
    co_await async_join<decltype(token)>(*scope, token);
    co_await asio::this_coro::throw_if_cancelled(threw);
  }
  if (error)
    std::rethrow_exception(error);
  co_return result.take();
}

} // namespace takt::detail
