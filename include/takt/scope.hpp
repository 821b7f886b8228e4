#pragma once

#include <takt/detail/ops/scope_ops.hpp>
#include <takt/scheduler.hpp>

#include <stdexcept>
#include <utility>

namespace takt {

/// A group of tasks that share options and end together, such as those of one connection. It has
/// the scheduler's scheduling calls. Every member is thread-safe.
class scope : public scheduling_interface<scope> {
  using join_signature = void(boost::system::error_code);

public:
  /// The type of `get_executor()`.
  using executor_type = boost::asio::any_io_executor;

  /// `options` apply to each task, except for the fields that its own call sets.
  /// @throws std::invalid_argument for a bad option.
  explicit scope(scheduler& parent, task_options options = {})
      : state_(new detail::scope_state(detail::access::engine_of(parent), std::move(options))) {}

  /// The source is left with no tasks, and throws `std::logic_error` if it is given any.
  scope(scope&&) noexcept = default;

  /// Cancels this scope's tasks, and takes over those of `other`.
  scope& operator=(scope&& other) noexcept {
    scope replaced{std::move(other)};
    state_.swap(replaced.state_);
    return *this;
  }

  /// Cancels, and never blocks.
  ~scope() { cancel(); }

  /// Cancels each unfinished task, and stops each watchdog. The scope can take new ones afterwards.
  /// On a coroutine's own strand, its pending operation has been cancelled by the time this
  /// returns.
  void cancel() noexcept {
    if (const detail::scope_ptr state = state_) // A capture's destructor may destroy the scope.
      detail::cancel_tasks(*state, detail::broadcast_kind::scope_cancel);
  }

  /// Awaits `body`. However that ends, it then cancels the scope's tasks, waits until they are all
  /// done, and passes the outcome on. The wait cannot be cancelled, and a task that is scheduled
  /// during it is cancelled at once. It must not be awaited by a task of this scope.
  template <class R, class Executor>
  [[nodiscard]] boost::asio::awaitable<R, Executor>
  run_while(boost::asio::awaitable<R, Executor> body) {
    return detail::run_while(detail::scope_ptr{get_scope()}, std::move(body));
  }

  /// Completes with `void(error_code)` once the scope has no unfinished task. After any type of
  /// cancellation it completes with `operation_aborted`, and leaves the tasks alone.
  template <boost::asio::completion_token_for<join_signature> Token =
                boost::asio::default_completion_token_t<boost::asio::any_io_executor>>
  auto async_join(Token&& token = {}) {
    return detail::async_join<Token>(*get_scope(), token);
  }

  /// Its `executor` option, or else the scheduler's executor. Null once that context is gone.
  [[nodiscard]] executor_type get_executor() const {
    const detail::scope_state& state = *get_scope();
    const auto lock = state.get_engine().lock();
    if (state.context)
      return state.executor;
    state.get_engine().expose_executor();
    return state.get_engine().executor();
  }

private:
  friend class watchdog;
  friend scheduling_interface;

  [[nodiscard]] detail::engine& get_engine() const { return get_scope()->get_engine(); }

  [[nodiscard]] detail::scope_state* get_scope() const {
    if (!state_)
      throw std::logic_error("takt: the scope has been moved from");
    return state_.get();
  }

  detail::scope_ptr state_;
};

} // namespace takt
