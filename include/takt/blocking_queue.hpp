#pragma once

#include <takt/detail/config.hpp>

#ifdef TAKT_SUPPORTED

#include <takt/closed_error.hpp>
#include <takt/detail/queue/basic_queue.hpp>
#include <takt/detail/queue/fifo_store.hpp>
#include <takt/detail/support/time_math.hpp>
#include <takt/time_span.hpp>

#include <concepts>
#include <memory>
#include <stop_token>
#include <utility>

namespace takt {

/// A first-in, first-out queue for any number of producers and consumers, blocking or asynchronous.
///
/// Construct it with an executor, a capacity, both or neither. Every member function is
/// thread-safe. An insert that fails leaves its argument as it was. Destroying the queue aborts its
/// asynchronous calls; no thread may be blocked in it by then.
///
/// The constructors and the members that take out or look are in `detail/queue/basic_queue.hpp`.
template <detail::queue::element T>
class blocking_queue
    : public detail::queue::basic_queue<detail::queue::fifo_store<T>, detail::queue::no_alarm> {
  using base = detail::queue::basic_queue<detail::queue::fifo_store<T>, detail::queue::no_alarm>;
  using default_token = detail::queue::default_token;
  using signature = void(boost::system::error_code);

public:
  using base::base;

  /// Inserts without waiting.
  /// @throws closed_error if the queue is closed, std::length_error if it is full.
  template <std::convertible_to<T> U = T>
  void add(U&& value) {
    base::insist(this->insert(std::forward<U>(value), {}, duration::zero(), {}));
  }

  /// Inserts without waiting. Returns false if the queue is full or closed.
  template <std::convertible_to<T> U = T>
  bool offer(U&& value) {
    return offer_for(std::forward<U>(value), duration::zero());
  }

  /// Waits for room, and inserts.
  /// @throws closed_error if the queue is closed first, cancelled_error if asked to stop.
  template <std::convertible_to<T> U = T>
  void put(U&& value, const std::stop_token& stop = {}) {
    base::insist(this->insert(std::forward<U>(value), {}, duration::max(), stop));
  }

  /// Like `put`, but returns false after `timeout`, or if the queue is closed.
  template <std::convertible_to<T> U = T>
  bool offer_for(U&& value, time_span timeout, const std::stop_token& stop = {}) {
    return this->insert(std::forward<U>(value), {}, detail::or_zero(timeout, "timeout"), stop) ==
           base::outcome::inserted;
  }

  /// Waits for room, inserts, and completes with `(error_code)`: `queue_errc::closed`, or
  /// `operation_aborted` after any cancellation while it waits. The call owns its element; to keep
  /// one that is not inserted, pass an lvalue or use `async_put_from`.
  /// @throws std::logic_error if the queue has no executor.
  template <boost::asio::completion_token_for<signature> Token = default_token>
  auto async_put(T&& value, Token&& token = {}) {
    return this->template async_insert<Token>(std::move(value), {}, token);
  }

  template <boost::asio::completion_token_for<signature> Token = default_token>
    requires std::copy_constructible<T>
  auto async_put(const T& value, Token&& token = {}) {
    return async_put(T(value), std::forward<Token>(token));
  }

  /// Like `async_put`, but moves from `source` only if it inserts. As with a buffer, `source` must
  /// stay alive and be left alone until the call completes.
  template <boost::asio::completion_token_for<signature> Token = default_token>
  auto async_put_from(T& source, Token&& token = {}) {
    return this->template async_insert<Token>(detail::queue::borrowed<T>{std::addressof(source)},
                                              {}, token);
  }
};

} // namespace takt

#endif
