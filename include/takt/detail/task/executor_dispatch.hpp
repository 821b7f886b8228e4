#pragma once

// Gets a task that is due from the timer wheel to its own executor.

#include <takt/detail/task/basic_task.hpp>

#include <utility>

namespace takt::detail {

/// A dispatch that is in progress on this thread. A handler that runs inside it shares its clock
/// reading. It also pins the task, in case the executor throws.
struct dispatch_frame : call_frame<dispatch_frame> {
  dispatch_frame(basic_task& task, time_point& time) noexcept
      : call_frame(task.get_engine().this_thread().dispatch), pinned(&task), now(time) {}

  task_ptr pinned;
  time_point& now;
  bool has_run = false;
};

/// Starts the run on the task's executor, unless the task was cancelled, paused or moved meanwhile.
struct run_handler {
  void operator()() {
    basic_task& self = *task;
    dispatch_frame* frame = self.get_engine().this_thread().dispatch;
    if (frame && frame->pinned != task)
      frame = nullptr;
    const engine_ptr owner = frame ? nullptr : &self.get_engine();
    time_point now = frame ? frame->now : owner->clock().now();
    engine_lock lock = self.get_engine().lock();
    if (self.fsm().current() != phase::dispatched)
      return;
    task.reset(); // The engine's reference is enough now, and the last handle should be the last.
    if (frame)
      frame->pinned.reset();
    self.unlink();
    self.start_run(now, lock);
    if (frame) {
      frame->now = now;
      frame->has_run = true;
    }
  }

  task_ptr task;
};

/// For an executor that has run out of memory: the next pass tries again. Needs the lock.
inline void retry_dispatch(basic_task& task, time_point now) noexcept {
  if (task.fsm().current() == phase::dispatched)
    task.carry_out(task.apply<&task_fsm::on_not_due>(), task.deadline(), now);
}

/// Takes a copy of the executor, because the task may be gone before `execute` returns.
template <class Executor>
void execute_from_pass(basic_task& task, Executor executor, poll_pass& pass) noexcept {
  engine& owner = task.get_engine();
  const blocking_region busy{owner.pool()};
  dispatch_frame frame{task, pass.now};
  const unlock_guard unlocked{pass.lock};
  try {
    Executor{std::move(executor)}.execute(run_handler{frame.pinned});
  } catch (...) {
    if (const engine_lock lock = owner.lock(); frame.pinned)
      retry_dispatch(task, pass.now);
  }
  frame.pinned.reset(); // The last reference must go without the lock.
  if (!frame.has_run)
    pass.now = owner.clock().now();
}

inline void dispatch_to_executor(basic_task& task, const resolved_options& options,
                                 poll_pass& pass) noexcept {
  BOOST_VERIFY(task.apply<&task_fsm::on_dispatch>() == action::park);
  task.get_engine().park(task);
  if (options.may_run_inline && options.is_io_strand)
    return execute_from_pass(task, *options.executor.target<io_strand>(), pass);
  if (options.may_run_inline)
    return execute_from_pass(task, options.executor, pass);
  try {
    post_to(options.executor, run_handler{&task});
  } catch (...) {
    retry_dispatch(task, pass.now);
  }
}

} // namespace takt::detail
