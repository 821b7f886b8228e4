#pragma once

#include <takt/scheduler.hpp>

#include <algorithm>
#include <condition_variable>
#include <cstddef>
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
    for (std::size_t index = tasks.size(); index-- != 0;) {
      tasks[index].cancel();
      if (tasks[index].valid())
        task_access::of(tasks[index]).stop_expecting_read();
    }
  }

  void submit(scheduler& target, Range& bodies) {
    for (auto&& body : bodies) {
      task_type& place = tasks.emplace_back();
      place = target.submit(static_cast<element_of<Range>>(body));
      task_access::of(place).expect_read();
    }
  }

  std::vector<task_type> tasks;
};

/// Counts tasks as they end, and wakes a thread once: when one has completed or all are done.
/// Guarded by their engine's lock.
class first_success {
public:
  explicit first_success(std::size_t tasks) noexcept : unfinished_(tasks) {}

  void watch(basic_task& task) {
    if (task.is_done())
      count(task);
    else
      task.add_waiter(waiters_.emplace_back(*this, task));
  }

  /// Returns false if `end` comes first.
  bool wait_until(engine_lock& lock, time_point end) {
    return block_until(signal_, lock, end, [this] { return is_decided_; });
  }

private:
  struct task_waiter final : waiter {
    task_waiter(first_success& group, const basic_task& watched) noexcept
        : owner(group), task(watched) {}
    void wake() noexcept override { owner.count(task); }

    first_success& owner;
    const basic_task& task;
  };

  void count(const basic_task& task) noexcept {
    if (--unfinished_ != 0 && task.outcome() != task_state::completed)
      return;
    is_decided_ = true;
    signal_.notify_one();
  }

  std::size_t unfinished_;
  bool is_decided_ = false;
  std::condition_variable_any signal_;
  std::list<task_waiter> waiters_;
};

/// Blocks until one of `tasks` has completed or all are done, and returns the one to read.
template <class Task>
const Task& await_first_success(const std::vector<Task>& tasks, time_point end) {
  engine& owner = task_access::of(tasks.front()).get_engine();
  engine_lock lock = owner.lock();
  const blocking_region busy{owner.pool()};
  first_success outcome{tasks.size()};
  for (const Task& each : tasks) {
    task_access::of(each).throw_if_deadlock();
    outcome.watch(task_access::of(each));
  }
  if (!outcome.wait_until(lock, end))
    throw boost::system::system_error(boost::asio::error::timed_out, "takt: invoke_any timed out");
  const Task* last_failed = &tasks.front();
  for (const Task& each : tasks) {
    if (task_access::of(each).outcome() == task_state::completed)
      return each;
    if (task_access::of(each).outcome() == task_state::failed)
      last_failed = &each;
  }
  return *last_failed;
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
