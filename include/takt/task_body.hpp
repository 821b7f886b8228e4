#pragma once

#include <takt/detail/task/body_traits.hpp>

#include <concepts>
#include <type_traits>

namespace takt {

/// Takes nothing or a `run_context&`, and returns a result, an `asio::awaitable` of one, or a
/// deferred Asio operation.
template <class F>
concept task_body =
    std::constructible_from<std::decay_t<F>, F> &&
    (std::invocable<std::decay_t<F>&> || std::invocable<std::decay_t<F>&, run_context&>);

/// The result type of a task with this body.
template <class F>
using task_result_t = typename detail::body_result<std::decay_t<F>>::type;

} // namespace takt
