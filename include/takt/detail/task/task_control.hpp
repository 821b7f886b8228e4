#pragma once

// What a handle does to its task. Each function takes the lock, unless it is given one.

#include <takt/detail/engine/blocking_wait.hpp>
#include <takt/detail/task/basic_task.hpp>

#include <chrono>

namespace takt::detail {

/// Locks the task's engine, and checks that the task is where a broadcast would find it.
class task_lock : public engine_lock {
public:
  BOOST_FORCEINLINE explicit task_lock(const basic_task& task) noexcept
      : engine_lock(task.get_engine().mutex()) {
    BOOST_ASSERT(task.is_linked() || task.fsm().current() >= phase::cancelling);
  }
};

// Leaves the task in the wheel, so that the cache misses of unlinking it overlap with other work.
BOOST_NOINLINE inline entry_ref cancel_and_defer_unlink(basic_task& task,
                                                        engine_lock& lock) noexcept {
  intrusive_ptr_add_ref(&task);
  entry_ref previous = task.get_engine().defer_unlink(
      {&task, [](timer_entry* self) { intrusive_ptr_release(static_cast<basic_task*>(self)); }});
  run_result result{task_state::cancelled};
  task.cancel_without_unlinking(result, lock);
  return previous;
}

inline bool cancel(basic_task& task) noexcept {
  // These two are dropped after the lock is released. The first is for a capture's destructor or a
  // stop callback that destroys the caller's handle.
  const task_ptr pinned{task.is_trivial() ? nullptr : &task};
  entry_ref unlinked{nullptr, nullptr};
  task_lock lock{task};
  const bool had_next_run = task.fsm().has_next_run();
  if (task.fsm().current() != phase::queued)
    task.cancel_with(false, lock);
  else if (task.get_engine().should_defer_unlink())
    unlinked = cancel_and_defer_unlink(task, lock);
  else
    task.end_pending({task_state::cancelled}, lock);
  return had_next_run;
}

inline bool reschedule(basic_task& task, duration delay) noexcept {
  prefetch(&task, 0, 96); // So that the cache miss overlaps with the clock read.
  const time_point real = std::chrono::steady_clock::now();
  engine& eng = task.get_engine();
  const time_point now = eng.clock().is_simulated() ? eng.clock().now() : real;
  const task_lock lock{task};
  if (eng.current_mode() == engine::mode::stopped)
    return false;
  const bool was_queued = task.fsm().current() == phase::queued;
  const action next = task.apply<&task_fsm::on_reschedule>();
  if (next == action::refuse)
    return false;
  const time_point time = task.on_rescheduled(saturating_add(now, delay));
  return (was_queued && next == action::enqueue &&
          eng.postpone(task, time, task.slack_for(delay))) ||
         task.carry_out(next, time, now);
}

inline bool run_now(basic_task& task) noexcept {
  const time_point now = task.get_engine().clock().now();
  const task_lock lock{task};
  const action next = task.apply<&task_fsm::on_run_now>(task.deadline() <= now);
  if (next != action::refuse)
    task.on_run_now();
  return task.carry_out(next, now, now);
}

inline bool pause(basic_task& task) noexcept {
  const task_lock lock{task};
  return task.get_engine().current_mode() == engine::mode::open &&
         task.carry_out(task.apply<&task_fsm::on_pause>(), task.deadline(), task.deadline());
}

inline bool resume(basic_task& task) noexcept {
  const time_point now = task.get_engine().clock().now();
  const task_lock lock{task};
  return task.resume(now);
}

inline task_state state_of(const basic_task& task) noexcept {
  const task_lock lock{task};
  return task.is_done() ? task.outcome() : task.fsm().visible_state();
}

inline duration delay_of(const basic_task& task) noexcept {
  const time_point now = task.get_engine().clock().now();
  const task_lock lock{task};
  return task.fsm().awaits_run() ? time_until(task.deadline(), now) : duration{};
}

/// A null `task` stands for any task of `eng`.
inline bool is_inside_task(const basic_task* task, const engine& eng) noexcept {
  for (const task_frame* frame = eng.this_thread().task; frame; frame = frame->outer)
    if (task ? frame->task == task : frame->eng == &eng)
      return true;
  return false;
}

/// Needs the lock.
inline void throw_if_deadlock(const basic_task& task) {
  const engine& eng = task.get_engine();
  const phase current = task.fsm().current();
  const bool needs_pass = current == phase::queued || current == phase::paused;
  const bool holds_its_executor =
      current <= phase::running && task.options() &&
      ((task.options()->is_on_strand && is_inside_strand(task.executor())) ||
       (task.context() == eng.context() && eng.pool() && eng.pool()->is_only_this_thread()));
  if (!task.is_done() && (is_inside_task(&task, eng) || holds_its_executor ||
                          (needs_pass && eng.blocking_stalls_the_driver())))
    throw_deadlock("takt: the task cannot end while this thread waits for it");
}

/// Returns whether the task is done.
inline bool wait_until(basic_task& task, time_point end) {
  if (task.is_done())
    return true;
  const task_ptr pinned{&task};
  task_lock lock{task};
  if (task.fsm().current() == phase::cancel_pending) // Its broadcast may be waiting for this call.
    task.cancel_with(false, lock);
  throw_if_deadlock(task);
  return block_on(task.get_engine(), &task, lock, end, [&] { return task.is_done(); });
}

} // namespace takt::detail
