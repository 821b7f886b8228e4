#pragma once

// The inserts and takes that a thread makes itself.

#include <takt/closed_error.hpp>
#include <takt/detail/queue/queue_state.hpp>

#include <boost/config.hpp>

#include <algorithm>
#include <cstddef>
#include <cstdint>
#include <mutex>
#include <optional>
#include <stdexcept>
#include <stop_token>
#include <type_traits>
#include <utility>
#include <vector>

namespace takt::detail::queue {

/// Prepares the argument of an insert before the lock is taken. An lvalue is copied now, since that
/// may be slow. An rvalue passes through, to be moved from only once the insert is certain.
template <class T, class U>
decltype(auto) copy_if_lvalue(U&& value) {
  constexpr bool is_cheap_to_copy =
      std::is_same_v<std::remove_cvref_t<U>, T> && std::is_trivially_copyable_v<T>;
  if constexpr (std::is_lvalue_reference_v<U> && !is_cheap_to_copy)
    return static_cast<T>(value);
  else
    return std::forward<U>(value);
}

/// Returns false if the queue is closed, or still full after `timeout`.
template <class Store, class U>
inline bool insert(queue_state<Store>& queue, U&& value, duration delay, duration timeout,
                   const std::stop_token& stop) {
  auto&& source = detail::queue::copy_if_lvalue<typename Store::value_type>(std::forward<U>(value));
  const auto due = queue.store.due_in(delay);
  throw_if_stopped(stop);
  std::unique_lock lock{queue};
  const bool can_proceed = queue.can_insert() || queue.wait(lock, queue.producers, timeout, stop);
  if (!can_proceed || queue.closed)
    return false;
  queue.store.push(due, std::forward<decltype(source)>(source));
  return true;
}

template <class Store>
[[noreturn]] void throw_no_head(const queue_state<Store>& queue) {
  if (queue.is_exhausted())
    throw closed_error{};
  throw std::out_of_range(queue.store.size() == 0 ? "takt: the queue is empty"
                                                  : "takt: no element of the queue is due");
}

/// The head leaves the store only once the result has been made, which may throw.
template <class Result, class Store>
inline Result pop_and_unlock(std::unique_lock<queue_state<Store>>& lock) {
  using value_type = typename Store::value_type;
  // An optional of a few bytes is cheaper to make after the unlock, as it can stay in registers.
  constexpr bool is_tiny = std::is_trivially_copyable_v<value_type> && sizeof(value_type) <= 32;
  auto& store = lock.mutex()->store;
  std::conditional_t<is_tiny, value_type, Result> result(std::move(store.front().value()));
  if constexpr (Store::item_type::boxed) {
    // The move may have been a copy, which leaves a whole element to destroy after the unlock.
    const auto original = store.extract();
    lock.unlock();
  } else {
    store.pop();
    lock.unlock();
  }
  return result;
}

/// Waits up to `timeout` for the head, and takes it. If there is none, it throws when `Result` is
/// the element's type, and returns nothing when `Result` is an `optional` of that type.
template <class Result, class Store>
BOOST_FORCEINLINE Result take(queue_state<Store>& queue, duration timeout,
                              const std::stop_token& stop) {
  throw_if_stopped(stop);
  std::unique_lock lock{queue};
  if ((queue.can_take() || queue.wait(lock, queue.consumers, timeout, stop)) && queue.store.ready())
    return pop_and_unlock<Result>(lock);
  if constexpr (std::is_same_v<Result, typename Store::value_type>)
    throw_no_head(queue);
  else
    return std::nullopt;
}

/// Calls `receive` without the lock. If it throws, what it has not received goes back.
template <class Store, class Receive>
std::size_t drain(queue_state<Store>& queue, std::uint64_t most, Receive receive) {
  std::vector<typename Store::item_type> items;
  std::size_t received = 0;
  const scope_exit end_takes{[&] { queue.end_takes(items, received); }};
  if (const std::lock_guard lock{queue}; most != 0)
    queue.store.begin_takes(items, most);
  for (; received < items.size(); ++received)
    receive(items[received].value());
  return received;
}

} // namespace takt::detail::queue
