#pragma once

#include <takt/detail/ops/batch.hpp>
#include <takt/scheduler.hpp>

#include <stdexcept>
#include <vector>

namespace takt {

/// Submits each callable, blocks until all are done, and returns their tasks in input order. At the
/// timeout the rest are cancelled; those that are running are asked to stop, but not waited for.
template <class Range>
  requires task_body<detail::element_of<Range>>
auto invoke_all(scheduler& target, Range&& bodies, time_span timeout = (duration::max)()) {
  const time_point end = detail::real_deadline(timeout);
  detail::batch<task<task_result_t<detail::element_of<Range>>>> batch;
  batch.template submit<Range>(target, bodies);
  for (const auto& each : batch.tasks)
    if (!detail::wait_until(detail::access::impl(each), end))
      break;
  return std::vector{batch.tasks};
}

/// Submits each callable, and returns the result of the first to succeed. The rest are cancelled;
/// those that are running are asked to stop, but not waited for. Other failures go to `on_error`.
/// @throws The failure of the last callable if none succeeds, a `system_error` with `timed_out` at
/// the timeout, or `std::invalid_argument` for an empty range.
template <class Range>
  requires task_body<detail::element_of<Range>>
auto invoke_any(scheduler& target, Range&& bodies, time_span timeout = (duration::max)()) {
  const time_point end = detail::real_deadline(timeout);
  detail::batch<task<task_result_t<detail::element_of<Range>>>> batch;
  batch.template submit<Range>(target, bodies);
  if (batch.tasks.empty())
    throw std::invalid_argument("takt: invoke_any needs at least one callable");
  return batch.await_first_success(end).take();
}

} // namespace takt
