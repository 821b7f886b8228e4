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
class scope : public detail::scheduling_calls<scope> {
  using join_signature = void(boost::system::error_code);

public:
  /// `options` apply to each task, except for the fields that its own call sets.
  explicit scope(scheduler& parent, task_options options = {})
      : setup_(new detail::task_setup(parent.get_engine(), std::move(options), nullptr)) {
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
    if (const detail::setup_ptr setup = setup_) // A capture's destructor may destroy the scope.
      cancel_tasks(*setup);
  }

  /// Awaits `body`. However that ends, it then cancels the scope's tasks, waits until they are all
  /// done, and passes the outcome on. The wait cannot be cancelled, and a task that is scheduled
  /// during it is cancelled at once. It must not be awaited by a task of this scope.
  template <class R, class Executor>
  [[nodiscard]] asio::awaitable<R, Executor> run_while(asio::awaitable<R, Executor> body) {
    return run_then_join(detail::setup_ptr{get_scope()}, std::move(body));
  }

  /// Completes with `void(error_code)` once the scope has no unfinished task. Cancelling the wait
  /// leaves the tasks alone.
  template <asio::completion_token_for<join_signature> Token =
                asio::default_completion_token_t<asio::any_io_executor>>
  auto async_join(Token&& token = {}) {
    return join<Token>(*get_scope(), token);
  }

private:
  friend scheduling_calls;

  struct initiate_join : detail::initiation {
    template <class Handler>
    void operator()(Handler&& handler, detail::setup_ptr setup) const {
      detail::engine& engine = setup->get_engine();
      const auto start = [&](detail::async_waiter& op) {
        if (op.must_wait(setup->members.empty()))
          engine.add_waiter(op, setup.get());
      };
      detail::async_entry::launch<detail::async_waiter>(engine, std::forward<Handler>(handler),
                                                        start, engine);
    }
  };

  template <class Token>
  static auto join(detail::task_setup& setup, std::type_identity_t<Token>& token) {
    return asio::async_initiate<Token, join_signature>(initiate_join{{&setup.get_engine()}}, token,
                                                       detail::setup_ptr{&setup});
  }

  // Returns whether any task is still unfinished.
  static bool cancel_tasks(detail::task_setup& setup) noexcept {
    auto lock = setup.get_engine().lock();
    detail::sweep current{detail::sweep::event::scope_cancel, {}};
    for (detail::scope_member& member : setup.members)
      static_cast<detail::job&>(member).notice(current);
    setup.get_engine().finish(current, lock);
    return !setup.members.empty();
  }

  struct closing {
    explicit closing(detail::task_setup& target) noexcept : setup(target) { ++setup.closers; }
    closing(const closing&) = delete;
    ~closing() { --setup.closers; }

    detail::task_setup& setup;
  };

  template <class R, class Executor>
  static asio::awaitable<R, Executor> run_then_join(detail::setup_ptr setup,
                                                    asio::awaitable<R, Executor> body) {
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
      const bool threw = co_await asio::this_coro::throw_if_cancelled();
      co_await asio::this_coro::throw_if_cancelled(false);
      auto token = asio::bind_cancellation_slot(asio::cancellation_slot{},
                                                asio::use_awaitable_t<Executor>{});
      co_await join<decltype(token)>(*setup, token);
      co_await asio::this_coro::throw_if_cancelled(threw);
    }
    if (error)
      std::rethrow_exception(error);
    co_return result.take();
  }

  [[nodiscard]] detail::engine& get_engine() const { return get_scope()->get_engine(); }

  [[nodiscard]] detail::task_setup* get_scope() const {
    if (!setup_)
      throw std::logic_error("takt: the scope has been moved from");
    return setup_.get();
  }

  detail::setup_ptr setup_;
};

} // namespace takt
