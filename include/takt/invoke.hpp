#pragma once

#include <takt/scheduler.hpp>

#include <algorithm>
#include <condition_variable>
#include <iterator>
#include <list>
#include <stdexcept>
#include <type_traits>
#include <utility>
#include <vector>

namespace takt {
namespace detail {

/// An element of `Range`, to be moved if the range is a temporary that owns it.
template <class Range>
using element_of =
    std::conditional_t<std::is_lvalue_reference_v<Range> || std::ranges::borrowed_range<Range> ||
                           std::ranges::enable_view<std::remove_cvref_t<Range>>,
                       std::iter_reference_t<std::ranges::iterator_t<Range>>,
                       std::iter_rvalue_reference_t<std::ranges::iterator_t<Range>>>;

/// Submitted tasks, of which the unfinished are cancelled however the call ends.
template <class Range>
class batch {
public:
  using task_type = task<task_result_t<element_of<Range>>>;

  batch() = default;
  batch(const batch&) = delete;
  ~batch() {
    // Last first: stopping a running one frees a thread, which would start one that is waiting.
    for (std::size_t index = tasks.size(); index-- != 0;)
      tasks[index].cancel();
  }

  void submit(scheduler& target, Range& bodies) {
    for (auto&& body : bodies) {
      task_type& place = tasks.emplace_back();
      place = target.submit(static_cast<element_of<Range>>(body));
    }
  }

  std::vector<task_type> tasks;
};

/// Blocks until one of `tasks` has completed or all are done, and returns the one to read.
template <class Task>
const Task& await_first_success(const std::vector<Task>& tasks, time_point end) {
  engine& owner = task_access::of(tasks.front()).get_engine();
  guard lock = owner.lock();
  const busy_scope busy{owner.threads()};
  std::condition_variable_any signal;
  std::list<blocked_thread> waiters;
  for (const Task& each : tasks) {
    task_access::of(each).refuse_hopeless_wait();
    task_access::of(each).add_waiter(waiters.emplace_back(signal));
  }
  const Task* chosen = nullptr;
  const bool decided = block_until(signal, lock, end, [&] {
    bool all_done = true;
    for (const Task& each : tasks) {
      const task_state outcome = task_access::of(each).outcome();
      all_done &= outcome != task_state::running;
      if (!chosen || outcome == task_state::completed || outcome == task_state::failed)
        chosen = &each;
      if (outcome == task_state::completed)
        return true;
    }
    return all_done;
  });
  if (!decided)
    throw boost::system::system_error(asio::error::timed_out, "takt: invoke_any timed out");
  return *chosen;
}

} // namespace detail

/// Submits each callable, blocks until all are done, and returns their tasks in input order. At the
/// timeout the rest are cancelled; those that are running are asked to stop, but not waited for.
template <class Range>
  requires task_body<detail::element_of<Range>>
auto invoke_all(scheduler& target, Range&& bodies, time_span timeout = duration::max()) {
  const time_point end = detail::real_deadline(timeout);
  detail::batch<Range> batch;
  batch.submit(target, bodies);
  for (const auto& each : batch.tasks)
    if (!detail::task_access::of(each).wait_until(end))
      break;
  return std::vector{batch.tasks};
}

/// Submits each callable, and returns the result of the first to succeed. The rest are cancelled;
/// those that are running are asked to stop, but not waited for. Other failures go to `on_error`.
/// @throws The failure of the last callable if none succeeds, a `system_error` with `timed_out` at
/// the timeout, or `std::invalid_argument` for an empty range.
template <class Range>
  requires task_body<detail::element_of<Range>>
auto invoke_any(scheduler& target, Range&& bodies, time_span timeout = duration::max()) {
  const time_point end = detail::real_deadline(timeout);
  detail::batch<Range> batch;
  batch.submit(target, bodies);
  if (batch.tasks.empty())
    throw std::invalid_argument("takt: invoke_any needs at least one callable");
  return detail::await_first_success(batch.tasks, end).take();
}

} // namespace takt
