#pragma once

#include <takt/closed_error.hpp>
#include <takt/count_limit.hpp>
#include <takt/detail/queue/async_ops.hpp>
#include <takt/detail/queue/batch_op.hpp>
#include <takt/detail/queue/blocking_ops.hpp>
#include <takt/detail/support/access.hpp>
#include <takt/detail/support/time_math.hpp>
#include <takt/time_span.hpp>

#include <boost/asio/any_io_executor.hpp>
#include <boost/asio/async_result.hpp>

#include <algorithm>
#include <concepts>
#include <cstddef>
#include <iterator>
#include <limits>
#include <memory>
#include <mutex>
#include <optional>
#include <stdexcept>
#include <stop_token>
#include <type_traits>
#include <utility>
#include <vector>

namespace takt {

class scheduler;

/// What a queue can hold.
template <class T>
concept queue_element = std::move_constructible<T> && std::same_as<T, std::remove_cvref_t<T>>;

/// The members of `blocking_queue` and `delay_queue`. They differ only in their inserts, where
/// `Delay...` is nothing for the first and one `time_span` for the second.
///
/// Every member function is thread-safe. An insert that fails leaves its argument as it was.
/// Destroying the queue aborts its asynchronous calls; no thread may be blocked in it by then.
template <class Store, class... Delay>
class queue_interface {
  using error_code = boost::system::error_code;
  using default_token = boost::asio::default_completion_token_t<boost::asio::any_io_executor>;
  using batch_signature = void(error_code, std::vector<typename Store::value_type>);

public:
  /// The element type, `T`.
  using value_type = typename Store::value_type;
  /// The type of sizes and capacities.
  using size_type = std::size_t;
  /// The type of `get_executor()`.
  using executor_type = boost::asio::any_io_executor;

  /// The capacity of a queue that was given none.
  static constexpr size_type unbounded = (std::numeric_limits<size_type>::max)();

  /// Unbounded, and only for calls that are not asynchronous.
  queue_interface() : queue_interface(unbounded) {}

  /// @throws std::invalid_argument unless `capacity` is positive.
  explicit queue_interface(std::integral auto capacity)
      : queue_interface(executor_type{}, capacity) {}

  /// The asynchronous calls need an executor. Handlers that have none of their own run on it.
  explicit queue_interface(executor_type executor)
      : queue_interface(std::move(executor), unbounded) {}

  /// Likewise, with a capacity.
  /// @throws std::invalid_argument unless `capacity` is positive.
  queue_interface(executor_type executor, std::integral auto capacity)
      : queue_interface(std::move(executor), capacity, nullptr) {}

  /// Takes the executor of a context, such as an `io_context`.
  template <std::derived_from<boost::asio::execution_context> Context,
            std::integral Size = size_type>
  explicit queue_interface(Context& context, Size capacity = unbounded)
      : queue_interface(executor_type{context.get_executor()}, capacity) {}

  /// Takes a scheduler's executor, and its clock and timer wheel for delays and batches. The queue
  /// has no part in the scheduler's shutdown, and may outlive it.
  template <std::same_as<scheduler> Scheduler, std::integral Size = size_type>
  explicit queue_interface(Scheduler& host, Size capacity = unbounded)
      : queue_interface(host.get_executor(), capacity, detail::access::make_alarm(host)) {}

  queue_interface(const queue_interface&) = delete;
  queue_interface& operator=(const queue_interface&) = delete;

  /// Inserts without waiting.
  /// @throws closed_error if the queue is closed, std::length_error if it is full.
  template <std::convertible_to<value_type> U = value_type>
  void add(U&& value, Delay... delay) {
    if (offer(std::forward<U>(value), delay...))
      return;
    if (is_closed())
      throw closed_error{};
    throw std::length_error("takt: the queue is full");
  }

  /// Inserts without waiting. Returns false if the queue is full or closed.
  template <std::convertible_to<value_type> U = value_type>
  bool offer(U&& value, Delay... delay) {
    return offer_for(std::forward<U>(value), delay..., duration::zero());
  }

  /// Waits for room, and inserts.
  /// @throws closed_error if the queue is closed first, cancelled_error if asked to stop.
  template <std::convertible_to<value_type> U = value_type>
  void put(U&& value, Delay... delay, const std::stop_token& stop = {}) {
    if (!offer_for(std::forward<U>(value), delay..., (duration::max)(), stop))
      throw closed_error{};
  }

  /// Like `put`, but returns false after `timeout`, or if the queue is closed.
  template <std::convertible_to<value_type> U = value_type>
  bool offer_for(U&& value, Delay... delay, time_span timeout, const std::stop_token& stop = {}) {
    return detail::queue::insert(*state_, std::forward<U>(value), checked(delay...),
                                 detail::or_zero(timeout, "timeout"), stop);
  }

  /// Waits for room, inserts, and completes with `(error_code)`: `queue_errc::closed`, or
  /// `operation_aborted` after any cancellation while it waits. The call owns its element; to keep
  /// one that is not inserted, pass an lvalue or use `async_put_from`.
  /// @throws std::logic_error if the queue has no executor.
  template <boost::asio::completion_token_for<void(error_code)> Token = default_token>
  auto async_put(value_type&& value, Delay... delay, Token&& token = {}) {
    return boost::asio::async_initiate<Token, void(error_code)>(
        initiate_put{state_}, token, std::move(value), checked(delay...));
  }

  /// Likewise, with a copy of `value`.
  template <boost::asio::completion_token_for<void(error_code)> Token = default_token>
    requires std::copy_constructible<value_type>
  auto async_put(const value_type& value, Delay... delay, Token&& token = {}) {
    return async_put(value_type(value), delay..., std::forward<Token>(token));
  }

  /// Like `async_put`, but moves from `source` only if it inserts. As with a buffer, `source` must
  /// stay alive and be left alone until the call completes.
  template <boost::asio::completion_token_for<void(error_code)> Token = default_token>
  auto async_put_from(value_type& source, Delay... delay, Token&& token = {}) {
    return boost::asio::async_initiate<Token, void(error_code)>(
        initiate_put{state_}, token, std::addressof(source), checked(delay...));
  }

  /// Takes out the head.
  /// @throws closed_error if the queue is closed and empty, else std::out_of_range without a head.
  value_type remove() { return detail::queue::take<value_type>(*state_, duration::zero(), {}); }

  /// Takes out the head, if there is one to take.
  [[nodiscard]] std::optional<value_type> poll() {
    return detail::queue::take<std::optional<value_type>>(*state_, duration::zero(), {});
  }

  /// Waits for a head, and takes it out.
  /// @throws closed_error once the queue is closed and empty, cancelled_error if asked to stop.
  value_type take(const std::stop_token& stop = {}) {
    return detail::queue::take<value_type>(*state_, (duration::max)(), stop);
  }

  /// Like `take`, but returns nothing after `timeout`, or once the queue is closed and empty.
  [[nodiscard]] std::optional<value_type> poll_for(time_span timeout,
                                                   const std::stop_token& stop = {}) {
    const duration limit = detail::or_zero(timeout, "timeout");
    return detail::queue::take<std::optional<value_type>>(*state_, limit, stop);
  }

  /// Completes with `(error_code, T)`: `queue_errc::closed` once the queue is closed and empty.
  /// Any cancellation before the handler runs gives `operation_aborted`, and takes no element.
  /// @throws std::logic_error if the queue has no executor.
  template <boost::asio::completion_token_for<void(error_code, value_type)> Token = default_token>
    requires std::default_initializable<value_type>
  auto async_take(Token&& token = {}) {
    return boost::asio::async_initiate<Token, void(error_code, value_type)>(initiate_take{state_},
                                                                            token);
  }

  /// Completes with `(error_code, std::vector<T>)` once it has `max_size` elements, `max_wait`
  /// after it got the first, or when the queue is closed. The batch is empty only with an error,
  /// which is as for `async_take`. After any cancellation before the handler runs, its elements go
  /// back.
  /// @throws std::invalid_argument unless `max_size` is positive.
  /// @throws std::logic_error if the queue has no executor.
  template <boost::asio::completion_token_for<batch_signature> Token = default_token>
  auto async_take_batch(count_limit max_size, time_span max_wait, Token&& token = {}) {
    if (max_size == 0)
      throw std::invalid_argument("takt: max_size of a batch must be at least 1");
    return boost::asio::async_initiate<Token, batch_signature>(
        initiate_batch{state_}, token, std::uint64_t{max_size},
        detail::or_zero(max_wait, "max_wait"));
  }

  /// A copy of the head, due or not.
  /// @throws closed_error if the queue is closed and empty, else std::out_of_range if empty.
  [[nodiscard]] value_type element() const
    requires std::copy_constructible<value_type>
  {
    const std::lock_guard lock{*state_};
    if (state_->store.size() == 0)
      detail::queue::throw_no_head(*state_);
    return std::as_const(state_->store.front().value());
  }

  /// A copy of the head, due or not, if there is one.
  [[nodiscard]] std::optional<value_type> peek() const
    requires std::copy_constructible<value_type>
  {
    const std::lock_guard lock{*state_};
    if (state_->store.size() == 0)
      return std::nullopt;
    return std::optional<value_type>{std::in_place, std::as_const(state_->store.front().value())};
  }

  /// Removes the first element that equals `value`, due or not. Returns whether there was one.
  template <class U = value_type>
    requires requires(const value_type& candidate, const U& value) { candidate == value; }
  bool erase(const U& value) {
    return state_->erase_first([&value](const value_type& other) { return other == value; });
  }

  /// Moves what could be taken now, up to `most` elements, to the end of `target`, and returns the
  /// count. A negative `most` is zero. If `target` throws, what it has not received goes back.
  template <class Container>
    requires requires(Container& to, value_type&& value) { to.insert(to.end(), std::move(value)); }
  size_type drain_to(Container& target, count_limit most = unbounded) {
    return detail::queue::drain(*state_, most, [&target](value_type& value) {
      target.insert(target.end(), std::move(value));
    });
  }

  /// Likewise, to an output iterator.
  template <std::output_iterator<value_type> Iterator>
  size_type drain_to(Iterator target, count_limit most = unbounded) {
    return detail::queue::drain(*state_, most,
                                [&target](value_type& value) { *target++ = std::move(value); });
  }

  /// Removes every element, due or not, and frees their storage.
  void clear() { state_->clear(); }

  /// Makes inserts fail, waiting ones too. Takes get what is left, then `closed_error`. An element
  /// counts as left until the `async_take` or `drain_to` that has it can no longer give it back.
  void close() noexcept { state_->close(); }

  /// Whether `close` has been called. Elements may be left.
  [[nodiscard]] bool is_closed() const noexcept {
    const std::lock_guard lock{*state_};
    return state_->closed;
  }

  /// Counts elements that are not yet due.
  [[nodiscard]] size_type size() const noexcept {
    const std::lock_guard lock{*state_};
    return state_->store.size();
  }

  /// Whether `size()` is zero.
  [[nodiscard]] bool empty() const noexcept { return size() == 0; }
  /// As it was given, or `unbounded`.
  [[nodiscard]] size_type capacity() const noexcept { return state_->capacity; }

  /// Always `unbounded` for an unbounded queue.
  [[nodiscard]] size_type remaining_capacity() const noexcept {
    return capacity() == unbounded ? unbounded : capacity() - (std::min)(capacity(), size());
  }

  /// Null if the queue was given none, or its context has been destroyed.
  [[nodiscard]] executor_type get_executor() const noexcept {
    const std::lock_guard lock{*state_};
    return state_->completions.executor();
  }

protected:
  ~queue_interface() { state_->shutdown(); }

private:
  using state = detail::queue::queue_state<Store>;
  using initiate_put = detail::queue::initiation<detail::queue::put_op, Store>;
  using initiate_take = detail::queue::initiation<detail::queue::take_op, Store>;
  using initiate_batch = detail::queue::initiation<detail::queue::batch_op, Store>;

  queue_interface(executor_type executor, std::integral auto capacity,
                  std::unique_ptr<detail::scheduler_alarm> alarm) {
    if (capacity <= 0)
      throw std::invalid_argument("takt: the capacity of a queue must be positive");
    state_ = std::make_shared<state>(static_cast<size_type>(capacity), std::move(alarm));
    if (executor)
      state_->open(std::move(executor));
  }

  static duration checked() noexcept { return duration::zero(); }
  static duration checked(time_span delay) { return detail::or_zero(delay, "delay"); }

  std::shared_ptr<state> state_;
};

} // namespace takt
