#pragma once

// Makes a task for a scheduling call, and has the engine accept or reject it.

#include <takt/detail/task/series_task.hpp>
#include <takt/detail/task/task_control.hpp>
#include <takt/detail/task/task_impl.hpp>

#include <new>
#include <optional>
#include <type_traits>
#include <utility>

namespace takt::detail {

/// Needs the lock. Returns false if the task's context has been shut down.
inline bool accept(basic_task& task, const task_start& start) {
  engine& eng = task.get_engine();
  eng.ensure_thread();
  if (!task.on_accept(start))
    return false;
  eng.work_started();
  if (!eng.enqueue(task, start.now)) [[unlikely]] {
    task.unlink();
    task.release_resources(task_state::cancelled);
    eng.work_finished();
    throw std::bad_alloc{};
  }
  eng.task_accepted(task.current_activity());
  return true;
}

BOOST_NOINLINE inline void reject(basic_task& task, engine_lock& lock) {
  engine& eng = task.get_engine();
  const rejection why = eng.rejection_reason().value_or(rejection::shut_down);
  eng.counts.rejected();
  task.abandon(lock);
  hooks_ptr shared = eng.hooks();
  const unlock_guard unlocked{lock};
  const hooks_ptr hooks = std::move(shared); // Their captures are destroyed without the lock.
  if (!hooks || !hooks->on_rejected)
    throw rejected_error{why};
  hooks->on_rejected(rejected_error{why});
}

/// Takes the lock, and the first reference to `created`. If this throws, nothing has been
/// scheduled.
inline task_ptr admit(basic_task* created, const task_start& start) {
  task_ptr task{created, false};
  engine_lock lock = task->get_engine().lock();
  task->get_engine().add_ref_from_reserve();
  try {
    if (!task->get_engine().rejection_reason() && accept(*task, start)) [[likely]]
      return task;
  } catch (...) {
    task->abandon(lock);
    throw;
  }
  reject(*task, lock);
  return task;
}

/// A one-shot function with no scope, no `run_context` and no option but `slack`: as small and fast
/// as a task can be.
template <class R, class F>
task_ptr start_plain_task(engine& eng, const task_start& start, F&& body,
                          std::optional<time_span> slack = {}) {
  check_body(body);
  const duration own_slack = slack ? not_negative(*slack, "slack") : duration{};
  using type = task_impl<basic_task, once, R, std::decay_t<F>>;
  basic_task* const created = type::create(eng, eng, std::forward<F>(body), {});
  if (slack && !eng.clock().is_simulated())
    created->set_own_slack(own_slack);
  return admit(created, start);
}

/// Null unless a task needs a strand.
template <class F, class Recurrence = once>
constexpr strand_maker strand_maker_for() noexcept {
  if constexpr (Recurrence::is_series || is_coroutine<F>)
    return &make_task_strand<asio::any_io_executor>;
  else
    return nullptr;
}

/// The scope's own options, if they will do. `scope` and `options` may be null.
inline options_ptr options_for(engine& eng, scope_state* scope, task_options* options,
                               bool needs_strand) {
  if (scope && (!options || (resolved_options::sets_at_most_slack(*options) && !options->slack)) &&
      (!needs_strand || scope->is_on_strand))
    return scope;
  return new resolved_options(eng, options ? std::move(*options) : task_options{}, scope);
}

/// Any other task.
template <class R, class F, recurrence_value Recurrence>
task_ptr start_task(engine& eng, scope_state* scope, task_start start, F&& body,
                    task_options* options, Recurrence rule) {
  check_body(body);
  start.make_strand = strand_maker_for<std::decay_t<F>, Recurrence>();
  options_ptr resolved = options_for(eng, scope, options, start.make_strand != nullptr);
  using base = std::conditional_t<Recurrence::is_series, series_task, extended_task>;
  using type = task_impl<base, Recurrence, R, std::decay_t<F>>;
  task_ptr task =
      admit(type::create(eng, std::move(resolved), std::forward<F>(body), std::move(rule)), start);
  if (scope && scope->closers != 0) [[unlikely]] // The task keeps its scope alive.
    cancel(*task);
  return task;
}

/// For a task that turns out to have no first run. Takes the lock.
inline void end_at_once(basic_task& task, run_result& result) noexcept {
  task_lock lock{task};
  if (task.fsm().awaits_run())
    task.end_pending(result, lock);
}

} // namespace takt::detail
