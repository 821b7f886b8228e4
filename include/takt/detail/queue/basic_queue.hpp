#pragma once

#include <takt/closed_error.hpp>
#include <takt/count_limit.hpp>
#include <takt/detail/queue/async_calls.hpp>
#include <takt/detail/queue/entry.hpp>
#include <takt/detail/queue/monitor.hpp>
#include <takt/detail/support/time_math.hpp>
#include <takt/errors.hpp>

#include <boost/asio/any_io_executor.hpp>
#include <boost/asio/async_result.hpp>

#include <algorithm>
#include <concepts>
#include <cstddef>
#include <cstdint>
#include <iterator>
#include <limits>
#include <memory>
#include <optional>
#include <stdexcept>
#include <stop_token>
#include <type_traits>
#include <utility>
#include <vector>

namespace takt::detail::queue {

template <class T>
concept element = std::move_constructible<T> && std::same_as<T, std::remove_cvref_t<T>>;

template <class Container, class T>
concept container_for = requires(Container& container, T&& value) {
  container.insert(container.end(), std::move(value));
};

using default_token = asio::default_completion_token_t<asio::any_io_executor>;

/// The members that `blocking_queue` and `delay_queue` share: all but the inserts' signatures.
template <class Store, class Alarm>
class basic_queue {
  using monitor_type = monitor<Store, Alarm>;
  using guard = typename monitor_type::guard;
  using entry_type = typename Store::entry_type;

public:
  using value_type = typename Store::value_type;
  using size_type = std::size_t;
  using executor_type = asio::any_io_executor;

  /// The capacity of a queue that was given none.
  static constexpr size_type unbounded = std::numeric_limits<size_type>::max();

  basic_queue() : basic_queue(unbounded) {}

  /// @throws std::invalid_argument unless `capacity` is positive.
  explicit basic_queue(std::integral auto capacity) : basic_queue(executor_type{}, capacity) {}

  /// The asynchronous calls need an executor. Handlers that have none of their own run on it.
  explicit basic_queue(executor_type executor) : basic_queue(std::move(executor), unbounded) {}

  basic_queue(executor_type executor, std::integral auto capacity) {
    if (capacity <= 0)
      throw std::invalid_argument("takt: the capacity of a queue must be positive");
    state_ = std::make_shared<monitor_type>(static_cast<size_type>(capacity));
    const guard held{*state_};
    if (executor)
      state_->open(std::move(executor));
  }

  basic_queue(const basic_queue&) = delete;
  basic_queue& operator=(const basic_queue&) = delete;

  /// Takes out the head.
  /// @throws closed_error if the queue is closed and empty, else std::out_of_range without a head.
  value_type remove() {
    guard held{*state_};
    if (!state_->store.ready())
      refuse_take();
    return pop<value_type>(held);
  }

  /// Takes out the head, if there is one to take.
  [[nodiscard]] std::optional<value_type> poll() {
    guard held{*state_};
    if (!state_->store.ready())
      return std::nullopt;
    return pop<std::optional<value_type>>(held);
  }

  /// Waits for a head, and takes it out.
  /// @throws closed_error once the queue is closed and empty, cancelled_error if asked to stop.
  value_type take(const std::stop_token& stop = {}) {
    guard held = lock_unless(stop);
    if (!await_head(held, duration::max(), stop))
      throw closed_error{};
    return pop<value_type>(held);
  }

  /// Like `take`, but returns nothing after `timeout`, or once the queue is closed and empty.
  [[nodiscard]] std::optional<value_type> poll_for(time_span timeout,
                                                   const std::stop_token& stop = {}) {
    const duration limit = or_zero(timeout, "timeout");
    guard held = lock_unless(stop);
    if (!await_head(held, limit, stop))
      return std::nullopt;
    return pop<std::optional<value_type>>(held);
  }

  /// Completes with `(error_code, T)`: `queue_errc::closed` once the queue is closed and empty.
  /// Any cancellation before the upcall gives `operation_aborted`, and the queue has the element.
  /// @throws std::logic_error if the queue has no executor.
  template <asio::completion_token_for<void(error_code, value_type)> Token = default_token>
    requires std::default_initializable<value_type>
  auto async_take(Token&& token = {}) {
    return asio::async_initiate<Token, void(error_code, value_type)>(
        initiation<monitor_type>{state_}, token);
  }

  /// A copy of the head, due or not.
  /// @throws closed_error if the queue is closed and empty, else std::out_of_range if empty.
  [[nodiscard]] value_type element() const
    requires std::copy_constructible<value_type>
  {
    const guard held{*state_};
    if (state_->store.size() == 0)
      refuse_take();
    return std::as_const(state_->store.front().value());
  }

  /// A copy of the head, due or not, if there is one.
  [[nodiscard]] std::optional<value_type> peek() const
    requires std::copy_constructible<value_type>
  {
    const guard held{*state_};
    if (state_->store.size() == 0)
      return std::nullopt;
    return std::optional<value_type>{std::in_place, std::as_const(state_->store.front().value())};
  }

  /// Removes the first element that equals `value`, due or not. Returns whether there was one.
  template <class U = value_type>
    requires requires(const value_type& candidate, const U& value) { candidate == value; }
  bool erase(const U& value) {
    guard held{*state_};
    const auto found = state_->store.extract_first(
        [&value](const value_type& candidate) { return candidate == value; });
    held.unlock();
    return found.has_value();
  }

  /// Moves what could be taken now, up to `most` elements, to the end of `target`, and returns the
  /// count. A negative `most` is zero. If `target` throws, what it has not received goes back.
  template <container_for<value_type> Container>
  size_type drain_to(Container& target, count_limit most = unbounded) {
    return drain(most,
                 [&target](value_type& value) { target.insert(target.end(), std::move(value)); });
  }

  template <std::output_iterator<value_type> Iterator>
  size_type drain_to(Iterator target, count_limit most = unbounded) {
    return drain(most, [&target](value_type& value) { *target++ = std::move(value); });
  }

  /// Removes every element, due or not, and frees their storage.
  void clear() {
    Store former;
    const guard held{*state_};
    state_->store.clear(former);
  }

  /// Makes inserts fail, waiting ones too. Takers get what is left, then `closed_error`. An element
  /// counts as left until the `async_take` or `drain_to` that has it can no longer give it back.
  void close() noexcept {
    const guard held{*state_};
    state_->close();
  }

  [[nodiscard]] bool is_closed() const noexcept {
    const guard held{*state_};
    return state_->closed;
  }

  /// Counts elements that are not yet due.
  [[nodiscard]] size_type size() const noexcept {
    const guard held{*state_};
    return state_->store.size();
  }

  [[nodiscard]] bool empty() const noexcept { return size() == 0; }
  [[nodiscard]] size_type capacity() const noexcept { return state_->capacity; }

  /// Always `unbounded` for an unbounded queue.
  [[nodiscard]] size_type remaining_capacity() const noexcept {
    return capacity() == unbounded ? unbounded : capacity() - std::min(capacity(), size());
  }

  /// Null if the queue was given none, or its context has been destroyed.
  [[nodiscard]] executor_type get_executor() const noexcept {
    const guard held{*state_};
    return state_->mail.executor();
  }

protected:
  ~basic_queue() { state_->abandon(); }

  enum class outcome : std::uint8_t { inserted, full, closed };

  template <class U>
  outcome insert(U&& value, duration delay, duration timeout, const std::stop_token& stop) {
    auto&& staged = stage<value_type>(std::forward<U>(value));
    const auto due = Store::due_in(delay);
    guard held = lock_unless(stop);
    monitor_type& state = *held.mutex();
    if (!state.putter_may_go() &&
        (timeout == duration::zero() || !state.wait(state.putters, held, timeout, stop)))
      return outcome::full;
    if (state.closed)
      return outcome::closed;
    state.store.push(due, std::forward<decltype(staged)>(staged));
    return outcome::inserted;
  }

  static void insist(outcome result) {
    if (result == outcome::closed)
      throw closed_error{};
    if (result == outcome::full)
      throw std::length_error("takt: the queue is full");
  }

  template <class Token, class Source>
  auto async_insert(Source&& source, duration delay, std::type_identity_t<Token>& token) {
    return asio::async_initiate<Token, void(error_code)>(initiation<monitor_type>{state_}, token,
                                                         std::forward<Source>(source), delay);
  }

private:
  // A stop comes first, or a thread that never has to wait could not be interrupted.
  guard lock_unless(const std::stop_token& stop) {
    if (stop.stop_requested())
      throw cancelled_error{};
    return guard{*state_};
  }

  static bool await_head(guard& held, duration timeout, const std::stop_token& stop) {
    monitor_type& state = *held.mutex();
    return state.store.ready() ||
           (timeout != duration::zero() && !state.exhausted() &&
            state.wait(state.takers, held, timeout, stop) && !state.exhausted());
  }

  // The head leaves the store only once the result has been made.
  template <class Result>
  static Result pop(guard& held) {
    // An optional of a few bytes is cheaper to make afterwards, when it can stay in registers.
    constexpr bool tiny = std::is_trivially_copyable_v<value_type> && sizeof(value_type) <= 32;
    monitor_type& state = *held.mutex();
    std::conditional_t<tiny, value_type, Result> result(std::move(state.store.front().value()));
    if constexpr (entry_type::boxed) {
      // The move may have been a copy, which leaves a whole element to destroy.
      const entry_type original = state.store.extract();
      held.unlock();
    } else {
      state.store.pop();
      held.unlock();
    }
    return result;
  }

  [[noreturn]] void refuse_take() const {
    if (state_->exhausted())
      throw closed_error{};
    throw std::out_of_range(state_->store.size() == 0 ? "takt: the queue is empty"
                                                      : "takt: no element of the queue is due");
  }

  template <class Receive>
  size_type drain(std::uint64_t most, Receive receive) {
    std::vector<entry_type> loans;
    size_type received = 0;
    try {
      borrow(loans, most);
      for (; received < loans.size(); ++received)
        receive(loans[received].value());
    } catch (...) {
      state_->write_off(received);
      const guard held{*state_};
      for (; loans.size() > received; loans.pop_back())
        state_->store.take_back(std::move(loans.back()));
      throw;
    }
    state_->write_off(received);
    return received;
  }

  // Room is made before each loan, which must not be lost to a failed allocation.
  void borrow(std::vector<entry_type>& loans, std::uint64_t most) {
    constexpr size_type first_batch = 256; // Most of a delay queue may not be due.
    const guard held{*state_};
    while (loans.size() < most && state_->store.ready()) {
      if (loans.size() == loans.capacity())
        loans.reserve(loans.size() +
                      std::min(state_->store.size(), std::max(loans.size(), first_batch)));
      loans.push_back(state_->store.lend());
    }
  }

  std::shared_ptr<monitor_type> state_;
};

} // namespace takt::detail::queue
