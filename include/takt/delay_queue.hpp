#pragma once

#include <takt/detail/config.hpp>

#ifdef TAKT_SUPPORTED

#include <takt/closed_error.hpp>
#include <takt/detail/queue/alarm.hpp>
#include <takt/detail/queue/basic_queue.hpp>
#include <takt/detail/queue/timed_store.hpp>
#include <takt/detail/support/time_math.hpp>
#include <takt/time_span.hpp>

#include <concepts>
#include <memory>
#include <stop_token>
#include <utility>

namespace takt {

/// A queue whose elements can be taken once their delay has passed: earliest first, and in order of
/// arrival if due together. Delays count from the call, on the steady clock. It has a capacity only
/// if given one. In all else it is like `blocking_queue`.
template <detail::queue::element T>
class delay_queue
    : public detail::queue::basic_queue<detail::queue::timed_store<T>, detail::queue::alarm> {
  using base = detail::queue::basic_queue<detail::queue::timed_store<T>, detail::queue::alarm>;
  using default_token = detail::queue::default_token;
  using signature = void(boost::system::error_code);

public:
  using base::base;

  /// Inserts without waiting.
  /// @throws closed_error if the queue is closed, std::length_error if it is full.
  template <std::convertible_to<T> U = T>
  void add(U&& value, time_span delay) {
    base::insist(this->insert(std::forward<U>(value), detail::or_zero(delay, "delay"),
                              duration::zero(), {}));
  }

  /// Inserts without waiting. Returns false if the queue is full or closed.
  template <std::convertible_to<T> U = T>
  bool offer(U&& value, time_span delay) {
    return offer_for(std::forward<U>(value), delay, duration::zero());
  }

  /// Waits for room, and inserts.
  /// @throws closed_error if the queue is closed first, cancelled_error if asked to stop.
  template <std::convertible_to<T> U = T>
  void put(U&& value, time_span delay, const std::stop_token& stop = {}) {
    base::insist(this->insert(std::forward<U>(value), detail::or_zero(delay, "delay"),
                              duration::max(), stop));
  }

  /// Like `put`, but returns false after `timeout`, or if the queue is closed.
  template <std::convertible_to<T> U = T>
  bool offer_for(U&& value, time_span delay, time_span timeout, const std::stop_token& stop = {}) {
    return this->insert(std::forward<U>(value), detail::or_zero(delay, "delay"),
                        detail::or_zero(timeout, "timeout"), stop) == base::outcome::inserted;
  }

  /// Waits for room, inserts, and completes with `(error_code)`: `queue_errc::closed`, or
  /// `operation_aborted` after any cancellation while it waits. The call owns its element; to keep
  /// one that is not inserted, pass an lvalue or use `async_put_from`.
  /// @throws std::logic_error if the queue has no executor.
  template <boost::asio::completion_token_for<signature> Token = default_token>
  auto async_put(T&& value, time_span delay, Token&& token = {}) {
    return this->template async_insert<Token>(std::move(value), detail::or_zero(delay, "delay"),
                                              token);
  }

  template <boost::asio::completion_token_for<signature> Token = default_token>
    requires std::copy_constructible<T>
  auto async_put(const T& value, time_span delay, Token&& token = {}) {
    return async_put(T(value), delay, std::forward<Token>(token));
  }

  /// Like `async_put`, but moves from `source` only if it inserts. As with a buffer, `source` must
  /// stay alive and be left alone until the call completes.
  template <boost::asio::completion_token_for<signature> Token = default_token>
  auto async_put_from(T& source, time_span delay, Token&& token = {}) {
    return this->template async_insert<Token>(detail::queue::borrowed<T>{std::addressof(source)},
                                              detail::or_zero(delay, "delay"), token);
  }
};

} // namespace takt

#endif
