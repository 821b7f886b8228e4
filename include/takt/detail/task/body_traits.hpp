#pragma once

// What a task's callable takes and returns.

#include <takt/run_context.hpp>

#include <boost/asio/awaitable.hpp>
#include <boost/asio/deferred.hpp>
#include <boost/asio/use_awaitable.hpp>

#include <concepts>
#include <stdexcept>
#include <type_traits>
#include <utility>

namespace takt::detail {

template <class F>
concept takes_context = !std::invocable<F&>;

template <class F>
using returned_by = std::remove_cvref_t<typename std::conditional_t<
    takes_context<F>, std::invoke_result<F&, run_context&>, std::invoke_result<F&>>::type>;

template <class T>
asio::awaitable<T> as_awaitable(asio::awaitable<T> coroutine) noexcept {
  return coroutine;
}

/// An error from the operation is thrown.
template <class Operation>
  requires asio::is_deferred<Operation>::value
auto as_awaitable(Operation operation) {
  return std::move(operation)(asio::use_awaitable);
}

/// Work that has yet to start, and that takt can await.
template <class T>
concept supported_lazy = requires(T&& work) { detail::as_awaitable(std::move(work)); };

template <class T>
struct awaited : std::type_identity<T> {};
template <supported_lazy T>
struct awaited<T>
    : std::type_identity<typename decltype(detail::as_awaitable(std::declval<T>()))::value_type> {};

template <class T>
using awaited_result = typename awaited<T>::type;

template <class F>
concept is_coroutine = supported_lazy<returned_by<F>>;

/// It needs neither a `run_context` nor a strand.
template <class F>
concept is_plain_function = std::invocable<F&> && !is_coroutine<F>;

template <class T>
inline constexpr bool is_asio_awaitable = false;
template <class T, class Executor>
inline constexpr bool is_asio_awaitable<asio::awaitable<T, Executor>> = true;

/// Anything that is meant to be awaited. As a mere result, it would never run.
template <class T>
concept lazy = supported_lazy<T> || requires(T&& work) { work.await_ready(); } ||
               requires(T&& work) { std::move(work).operator co_await(); } ||
               requires(T&& work) { work.operator co_await(); } ||
               requires(T&& work) { operator co_await(std::move(work)); };

template <class F>
void throw_if_empty(const F& callable) {
  // A lambda converts to a pointer, and so to bool, but cannot be made from null.
  if constexpr (std::is_constructible_v<F, std::nullptr_t> && std::is_constructible_v<bool, F>)
    if (!static_cast<bool>(callable))
      throw std::invalid_argument("takt: the callable is empty");
}

template <class F>
void check_body(const F& body) {
  using returned = returned_by<std::decay_t<F>>;
  if constexpr (supported_lazy<returned>)
    static_assert(!lazy<awaited_result<returned>>,
                  "takt: the body's result is itself lazy, and would never run: co_await it");
  else if constexpr (is_asio_awaitable<returned>)
    static_assert(
        !is_asio_awaitable<returned>,
        "takt: a coroutine body must return asio::awaitable<R> with the default executor");
  else
    static_assert(!lazy<returned>,
                  "takt: cannot await what the body returns. Return an asio::awaitable<R> or a "
                  "deferred operation, such as cobalt::spawn(executor, task, asio::deferred)");
  throw_if_empty(body);
}

// Defined for any `F`, so that Clang goes on to explain why it is not a `task_body`.
template <class F>
struct body_result : std::type_identity<void> {};
template <class F>
  requires std::invocable<F&> || std::invocable<F&, run_context&>
struct body_result<F> : awaited<returned_by<F>> {};
template <supported_lazy F>
struct body_result<F> : awaited<F> {};

} // namespace takt::detail
