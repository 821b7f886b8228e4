#pragma once

#include <takt/detail/task_base.hpp>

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
  static void admit(task_base& task, const timing& when) {
    guard lock = task.get_engine().lock();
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
  static bool accept(task_base& task, const timing& when) {
    engine& owner = task.get_engine();
    if (owner.refusal())
      return false;
    if (owner.threads())
      owner.threads()->work_arrived();
    if (!task.enlist(when.due, when.wait))
      return false;
    owner.hold();
    if (!owner.enqueue(task, when.now)) [[unlikely]] {
      task.leave();
      task.retire();
      owner.let_go();
      throw std::bad_alloc{};
    }
    owner.task_accepted(task.is_periodic());
    return true;
  }

  BOOST_NOINLINE static void reject(task_base& task, guard& lock) {
    engine& owner = task.get_engine();
    const rejection why = owner.refusal().value_or(rejection::shut_down);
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
