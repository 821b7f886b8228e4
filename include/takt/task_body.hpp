#pragma once

#include <takt/detail/task/body_traits.hpp>

#include <boost/system/error_code.hpp>

#include <concepts>
#include <stdexcept>
#include <type_traits>
#include <utility>

namespace takt {

/// A callable that a task can run. It takes nothing or a `run_context&`, and returns a result, an
/// `asio::awaitable` of one, or a deferred Asio operation.
template <class F>
concept task_body =
    std::constructible_from<std::decay_t<F>, F> &&
    (std::invocable<std::decay_t<F>&> || std::invocable<std::decay_t<F>&, run_context&>);

/// What a scheduling call takes: a `task_body` or, for a task that runs once, an awaitable or a
/// deferred operation. It also admits a timer's handler, so that the compile error can be one line.
template <class F>
concept task_body_argument = task_body<F> || detail::supported_lazy<std::decay_t<F>> ||
                             std::invocable<std::decay_t<F>&, boost::system::error_code>;

/// The `R` of the `task<R>` that runs `F` once.
template <class F>
using task_result_t = typename detail::body_result<std::decay_t<F>>::type;

namespace detail {

/// The body of a task that was given the work itself, in place of a function that returns it.
template <class Lazy>
struct lazy_body {
  Lazy operator()() { return std::move(work); }

  Lazy work;
};

/// Makes a `task_body` of `body`, or says what is wrong with it.
template <bool RunsOnce, task_body_argument F>
decltype(auto) to_task_body(F&& body) {
  using type = std::decay_t<F>;
  if constexpr (task_body<F>) {
    return std::forward<F>(body);
  } else if constexpr (supported_lazy<type>) {
    static_assert(RunsOnce, "takt: an awaitable can run only once: pass a lambda that returns it");
    static_assert(!RunsOnce || std::constructible_from<type, F>,
                  "takt: the task takes the awaitable over: pass it with std::move");
    if constexpr (is_asio_awaitable<type>)
      if (!body.valid())
        throw std::invalid_argument("takt: the awaitable is empty");
    if constexpr (std::constructible_from<type, F>)
      return lazy_body<type>{std::forward<F>(body)};
    else // Only so that no second error follows.
      return lazy_body<type>{const_cast<type&&>(body)};
  } else {
    static_assert(task_body<F>, "takt: a body takes no error_code, as a cancelled task is not "
                                "called: remove the parameter");
    return [] {};
  }
}

} // namespace detail
} // namespace takt
