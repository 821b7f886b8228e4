#pragma once

#include <takt/detail/task/basic_task.hpp>

#include <boost/config.hpp>

#include <new>

namespace takt::detail {

/// When a new task is first due.
struct timing {
  time_point now;
  time_point due;
  duration wait;
};

/// Takes a new task into its engine, or turns it away.
class admission {
public:
  /// Takes the lock. If this throws, nothing has been scheduled.
  static void admit(basic_task& task, const timing& when) {
    engine_lock lock = task.get_engine().lock();
    try {
      if (accept(task, when)) [[likely]]
        return;
    } catch (...) {
      task.refuse();
      task.withdraw(lock);
      throw;
    }
    reject(task, lock);
  }

private:
  static bool accept(basic_task& task, const timing& when) {
    engine& owner = task.get_engine();
    if (owner.rejection_reason())
      return false;
    if (owner.pool())
      owner.pool()->ensure_thread();
    if (!task.enlist(when.due, when.wait))
      return false;
    owner.work_started();
    if (!owner.enqueue(task, when.now)) [[unlikely]] {
      task.unlink();
      task.retire();
      owner.work_finished();
      throw std::bad_alloc{};
    }
    owner.task_accepted(task.is_periodic());
    return true;
  }

  BOOST_NOINLINE static void reject(basic_task& task, engine_lock& lock) {
    engine& owner = task.get_engine();
    const rejection why = owner.rejection_reason().value_or(rejection::shut_down);
    owner.counts.rejected();
    const hooks_ptr hooks = owner.hooks();
    task.refuse();
    task.withdraw(lock);
    if (!hooks || !hooks->on_rejected)
      throw rejected_error{why};
    hooks->on_rejected(rejected_error{why});
  }
};

} // namespace takt::detail
