#pragma once

// Gets a task that is due from the timer wheel to its own executor.

#include <takt/detail/task/basic_task.hpp>

#include <utility>

namespace takt::detail {

/// A dispatch that is in progress on this thread. A handler that runs inside it uses the clock
/// reading of the pass and, if that is held, its lock.
struct dispatch_frame : call_frame<dispatch_frame> {
  dispatch_frame(basic_task& due, poll_pass& current) noexcept
      : call_frame(due.get_engine().this_thread().dispatch), task(&due), pass(current) {}

  const basic_task* task; ///< Null once the run has begun.
  poll_pass& pass;
  task_ptr pinned; ///< Set only if the lock is released, in case the executor throws.
};

/// Starts the run on the task's executor, unless the task was cancelled, paused or moved meanwhile.
struct run_handler {
  void operator()() {
    engine& eng = task->get_engine();
    dispatch_frame* const frame = eng.this_thread().dispatch;
    if (!frame || frame->task != task) {
      const engine_ptr pinned{&eng};
      time_point now = eng.clock().now();
      engine_lock lock = eng.lock();
      start(nullptr, now, lock);
    } else if (frame->pinned) {
      engine_lock lock = eng.lock();
      start(frame, frame->pass.now, lock);
    } else {
      start(frame, frame->pass.now, frame->pass.lock);
    }
  }

  void start(dispatch_frame* frame, time_point& now, engine_lock& lock) noexcept {
    basic_task& self = *task;
    if (self.fsm().current() != phase::dispatched)
      return;
    task.reset(); // The engine's reference is enough now, and the last handle should be the last.
    if (frame) {
      frame->task = nullptr;
      frame->pinned.reset();
    }
    self.unlink();
    self.start_run(now, lock);
  }

  task_ptr task;
};

struct posted_run {
  void operator()() { run(); }

  handoff counted; // First, so that it outlasts the reference to the task.
  run_handler run;
};

/// For an executor that has run out of memory: the next pass tries again. Needs the lock.
inline void retry_dispatch(basic_task& task, time_point now) noexcept {
  if (task.fsm().current() == phase::dispatched)
    task.carry_out(task.apply<&task_fsm::on_not_due>(), task.deadline(), now);
}

/// A strand over an `io_context` either queues the handler or, if it is idle, calls that one and no
/// other. So the lock can stay held, and a run releases it only once, for its body.
///
/// Like the next, it copies the executor, because the task may be gone before `execute` returns.
inline void execute_in_strand(basic_task& task, io_strand strand, poll_pass& pass) noexcept try {
  const blocking_region busy{task.get_engine().pool()};
  dispatch_frame frame{task, pass};
  strand.execute(run_handler{&task});
} catch (...) {
  retry_dispatch(task, pass.now);
}

/// Any other executor may be user code.
inline void execute_unlocked(basic_task& task, asio::any_io_executor executor,
                             poll_pass& pass) noexcept {
  engine& eng = task.get_engine();
  const blocking_region busy{eng.pool()};
  dispatch_frame frame{task, pass};
  frame.pinned = &task;
  const unlock_guard unlocked{pass.lock};
  try {
    asio::any_io_executor{std::move(executor)}.execute(run_handler{&task});
  } catch (...) {
    if (const engine_lock lock = eng.lock(); frame.task)
      retry_dispatch(task, pass.now);
  }
  frame.pinned.reset(); // The last reference must go without the lock.
  if (frame.task)
    pass.now = eng.clock().now();
}

inline void dispatch_to_executor(basic_task& task, const resolved_options& options,
                                 poll_pass& pass) noexcept {
  BOOST_VERIFY(task.apply<&task_fsm::on_dispatch>() == action::park);
  task.get_engine().park(task);
  if (options.may_run_inline && options.is_io_strand)
    return execute_in_strand(task, *options.executor.target<io_strand>(), pass);
  if (options.may_run_inline)
    return execute_unlocked(task, options.executor, pass);
  try {
    post_to(options.executor, posted_run{handoff{options.get_handoffs()}, {&task}});
  } catch (...) {
    retry_dispatch(task, pass.now);
  }
}

} // namespace takt::detail
