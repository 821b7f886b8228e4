#pragma once

// What `invoke_all` and `invoke_any` share.

#include <takt/detail/support/access.hpp>
#include <takt/detail/task/task_control.hpp>

#include <cstddef>
#include <iterator>
#include <list>
#include <type_traits>
#include <vector>

namespace takt::detail {

/// An element of `Range`, to be moved if the range is a temporary that owns it.
template <class Range>
using element_of =
    std::conditional_t<std::is_lvalue_reference_v<Range> || std::ranges::borrowed_range<Range> ||
                           std::ranges::enable_view<std::remove_cvref_t<Range>>,
                       std::iter_reference_t<std::ranges::iterator_t<Range>>,
                       std::iter_rvalue_reference_t<std::ranges::iterator_t<Range>>>;

/// Submitted tasks, of which the unfinished are cancelled however the call ends.
template <class Task>
struct batch {
  batch() = default;
  batch(const batch&) = delete;
  ~batch() {
    // Last first: stopping a running one frees a thread, which would start one that is waiting.
    for (auto task = tasks.rbegin(); task != tasks.rend(); ++task) {
      task->cancel();
      if (task->valid())
        access::impl(*task).stop_expecting_read();
    }
  }

  template <class Range, class Scheduler>
  void submit(Scheduler& target, Range& bodies) {
    for (auto&& body : bodies) {
      Task& added = tasks.emplace_back();
      added = target.submit(static_cast<element_of<Range>>(body));
      access::impl(added).expect_read();
    }
  }

  /// Blocks until one task has completed or all are done. Returns the first that has completed, or
  /// else the last that has failed.
  [[nodiscard]] const Task& await_first_success(time_point end) const {
    engine& eng = access::impl(tasks.front()).get_engine();
    engine_lock lock = eng.lock();
    std::size_t undecided = tasks.size();
    std::list<counter> counters;
    for (const Task& each : tasks) {
      basic_task& task = access::impl(each);
      throw_if_deadlock(task);
      counter& added = counters.emplace_back(task, undecided);
      if (task.is_done())
        added.wake();
      else
        eng.waiters.add(added, &task);
    }
    if (!block_on(eng, &undecided, lock, end, [&] { return undecided == 0; }))
      throw boost::system::system_error(asio::error::timed_out, "takt: invoke_any timed out");
    const Task* last_failed = &tasks.front();
    for (const Task& each : tasks) {
      if (access::impl(each).outcome() == task_state::completed)
        return each;
      if (access::impl(each).outcome() == task_state::failed)
        last_failed = &each;
    }
    return *last_failed;
  }

  std::vector<Task> tasks;

private:
  // Wakes the blocked thread only when the batch is decided, so that the cost stays linear.
  struct counter final : waiter {
    counter(const basic_task& watched, std::size_t& count) noexcept
        : task(watched), undecided(count) {}

    void wake() noexcept override {
      undecided = task.outcome() == task_state::completed || undecided == 0 ? 0 : undecided - 1;
      if (undecided == 0)
        task.get_engine().waiters.wake(&undecided);
    }

    const basic_task& task;
    std::size_t& undecided;
  };
};

} // namespace takt::detail
