#pragma once

// The shapes that a task's callable may have.

#include <takt/run_context.hpp>

#include <boost/asio/awaitable.hpp>

#include <concepts>
#include <functional>
#include <stdexcept>
#include <type_traits>
#include <utility>

namespace takt {

/// Takes nothing or a `run_context&`, and returns a result or an `asio::awaitable` of one.
template <class F>
concept task_body =
    std::constructible_from<std::decay_t<F>, F> &&
    (std::invocable<std::decay_t<F>&> || std::invocable<std::decay_t<F>&, run_context&>);

namespace detail {

template <class F>
concept takes_context = !std::invocable<F&>;

template <class F>
using returned_by = std::remove_cvref_t<typename std::conditional_t<
    takes_context<F>, std::invoke_result<F&, run_context&>, std::invoke_result<F&>>::type>;

template <class T>
struct awaited : std::type_identity<T> {};
template <class T>
struct awaited<asio::awaitable<T>> : std::type_identity<T> {};

template <class F>
concept is_coroutine = !std::same_as<typename awaited<returned_by<F>>::type, returned_by<F>>;

template <class T>
inline constexpr bool is_foreign_awaitable = false;
template <class T, class Executor>
inline constexpr bool is_foreign_awaitable<asio::awaitable<T, Executor>> =
    !std::same_as<Executor, asio::any_io_executor>;

template <class F>
void refuse_empty(const F& body) {
  static_assert(!is_foreign_awaitable<returned_by<std::decay_t<F>>>,
                "takt: a coroutine body must return asio::awaitable<R> with the default executor");
  // A lambda converts to a pointer, and so to bool, but cannot be made from null.
  if constexpr (std::is_constructible_v<F, std::nullptr_t> && std::is_constructible_v<bool, F>)
    if (!static_cast<bool>(body))
      throw std::invalid_argument("takt: the callable is empty");
}

// Defined for any `F`, so that Clang goes on to explain why it is not a `task_body`.
template <class F>
struct body_result : std::type_identity<void> {};
template <task_body F>
struct body_result<F> : awaited<returned_by<std::decay_t<F>>> {};

} // namespace detail

/// The result type of a task with this body.
template <class F>
using task_result_t = typename detail::body_result<F>::type;

} // namespace takt
