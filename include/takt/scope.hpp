#pragma once

#include <takt/scheduler.hpp>

#include <boost/asio/awaitable.hpp>
#include <boost/asio/bind_cancellation_slot.hpp>
#include <boost/asio/this_coro.hpp>
#include <boost/asio/use_awaitable.hpp>

#include <exception>
#include <stdexcept>
#include <type_traits>
#include <utility>

namespace takt {

/// A group of tasks that share options and end together, such as those of one connection. It has
/// the scheduler's scheduling calls. Every member is thread-safe.
class scope : public detail::scheduling_interface<scope> {
  using join_signature = void(boost::system::error_code);

public:
  /// `options` apply to each task, except for the fields that its own call sets.
  explicit scope(scheduler& parent, task_options options = {})
      : setup_(new detail::resolved_options(parent.get_engine(), std::move(options), nullptr)) {
    setup_->is_scope = true;
    const auto lock = get_engine().lock();
    setup_->attach(nullptr); // If its context has closed, each task is rejected.
  }

  /// The source is left with no tasks, and throws `std::logic_error` if it is given any.
  scope(scope&&) noexcept = default;

  /// Cancels this scope's tasks, and takes over those of `other`.
  scope& operator=(scope&& other) noexcept {
    scope replaced{std::move(other)};
    setup_.swap(replaced.setup_);
    return *this;
  }

  /// Cancels, and never blocks.
  ~scope() { cancel(); }

  /// Cancels each unfinished task. The scope can take new ones afterwards. On a coroutine's own
  /// strand, its pending operation has been cancelled by the time this returns.
  void cancel() noexcept {
    if (const detail::options_ptr setup = setup_) // A capture's destructor may destroy the scope.
      cancel_tasks(*setup);
  }

  /// Awaits `body`. However that ends, it then cancels the scope's tasks, waits until they are all
  /// done, and passes the outcome on. The wait cannot be cancelled, and a task that is scheduled
  /// during it is cancelled at once. It must not be awaited by a task of this scope.
  template <class R, class Executor>
  [[nodiscard]] boost::asio::awaitable<R, Executor>
  run_while(boost::asio::awaitable<R, Executor> body) {
    return run_then_join(detail::options_ptr{get_scope()}, std::move(body));
  }

  /// Completes with `void(error_code)` once the scope has no unfinished task. Cancelling the wait
  /// leaves the tasks alone.
  template <boost::asio::completion_token_for<join_signature> Token =
                boost::asio::default_completion_token_t<boost::asio::any_io_executor>>
  auto async_join(Token&& token = {}) {
    return join<Token>(*get_scope(), token);
  }

private:
  friend scheduling_interface;

  struct initiate_join : detail::initiation {
    template <class Handler>
    void operator()(Handler&& handler, detail::options_ptr setup) const {
      detail::engine& engine = setup->get_engine();
      const auto start = [&](detail::wait_op& op) {
        if (op.must_wait(setup->members.empty()))
          engine.add_waiter(op, setup.get());
      };
      detail::timed_op::launch<detail::wait_op>(engine, std::forward<Handler>(handler), start,
                                                engine);
    }
  };

  template <class Token>
  static auto join(detail::resolved_options& setup, std::type_identity_t<Token>& token) {
    return boost::asio::async_initiate<Token, join_signature>(initiate_join{{&setup.get_engine()}},
                                                              token, detail::options_ptr{&setup});
  }

  // Returns whether any task is still unfinished.
  static bool cancel_tasks(detail::resolved_options& setup) noexcept {
    auto lock = setup.get_engine().lock();
    detail::broadcast current{detail::broadcast_kind::scope_cancel, {}};
    for (detail::scope_member& member : setup.members)
      static_cast<detail::extended_task&>(member).on_broadcast(current);
    setup.get_engine().run_deferred(current, lock);
    return !setup.members.empty();
  }

  struct closing {
    explicit closing(detail::resolved_options& target) noexcept : setup(target) { ++setup.closers; }
    closing(const closing&) = delete;
    ~closing() { --setup.closers; }

    detail::resolved_options& setup;
  };

  template <class R, class Executor>
  static boost::asio::awaitable<R, Executor>
  run_then_join(detail::options_ptr setup, boost::asio::awaitable<R, Executor> body) {
    detail::result_slot<R> result;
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

    if (const closing mark{*setup}; cancel_tasks(*setup)) {
      // A cancellation that comes meanwhile stays in the coroutine's state, for its next co_await.
      const bool threw = co_await boost::asio::this_coro::throw_if_cancelled();
      co_await boost::asio::this_coro::throw_if_cancelled(false);
      auto token = boost::asio::bind_cancellation_slot(boost::asio::cancellation_slot{},
                                                       boost::asio::use_awaitable_t<Executor>{});
      co_await join<decltype(token)>(*setup, token);
      co_await boost::asio::this_coro::throw_if_cancelled(threw);
    }
    if (error)
      std::rethrow_exception(error);
    co_return result.take();
  }

  [[nodiscard]] detail::engine& get_engine() const { return get_scope()->get_engine(); }

  [[nodiscard]] detail::resolved_options* get_scope() const {
    if (!setup_)
      throw std::logic_error("takt: the scope has been moved from");
    return setup_.get();
  }

  detail::options_ptr setup_;
};

} // namespace takt
