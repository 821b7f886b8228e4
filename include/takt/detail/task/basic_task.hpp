#pragma once

// The engine holds a reference to a task from its acceptance until its outcome is published. So a
// task may be gone after any call that takes an `engine_lock&`, unless the caller has a reference.

#include <takt/detail/task/async_runner.hpp>
#include <takt/detail/task/recurrence.hpp>
#include <takt/detail/task/resolved_options.hpp>
#include <takt/detail/task/run_result.hpp>
#include <takt/detail/task/task_fsm.hpp>
#include <takt/detail/task/task_status.hpp>

#include <algorithm>
#include <chrono>
#include <exception>
#include <utility>

namespace takt::detail {

class basic_task;
using task_ptr = boost::intrusive_ptr<basic_task>;

/// What a scheduling call says about the first run.
struct task_start {
  time_point now;
  next_run first;
  strand_maker make_strand = nullptr;
  bool is_exact = false; ///< It gets neither jitter nor slack.
};

/// Records that this thread is inside a task's code, so that a wait for that task can be refused.
struct task_frame : call_frame<task_frame> {
  task_frame(const basic_task& inside, const engine& of) noexcept
      : call_frame(of.this_thread().task), task(&inside), eng(&of) {}

  const basic_task* task;
  const engine* eng;
};

/// Gives events to a task's state machine, and carries out the actions. With a callable, it is all
/// that a one-shot without options needs.
class basic_task : public timer_entry {
public:
  // These need no lock.

  [[nodiscard]] engine& get_engine() const noexcept { return *engine_; }
  [[nodiscard]] task_state outcome() const noexcept { return status_.outcome(); }
  [[nodiscard]] bool is_done() const noexcept { return outcome() != task_state::running; }
  [[nodiscard]] bool is_trivial() const noexcept { return status_.test(task_status::trivial); }
  [[nodiscard]] virtual bool is_series() const noexcept = 0;
  /// Null for a plain one-shot.
  [[nodiscard]] virtual resolved_options* options() const noexcept { return nullptr; }
  /// The `result_slot` of the task's result type.
  [[nodiscard]] virtual void* result() noexcept = 0;

  /// For a task that is done: null if it completed. A failure now counts as seen.
  [[nodiscard]] std::exception_ptr read_error() noexcept {
    if (outcome() == task_state::cancelled)
      return capture_error([] { return cancelled_error{}; });
    if (outcome() != task_state::failed)
      return nullptr;
    status_.set(task_status::failure_seen);
    return stored_error();
  }

  /// Somebody will read the outcome, so a failure is not reported however long that takes.
  void expect_read() noexcept { status_.set(task_status::has_reader); }

  /// For a plain task that has not been accepted yet.
  void set_own_slack(duration slack) noexcept {
    status_.set(task_status::own_slack);
    set_deadline({}, slack);
  }

  // These take the lock.

  /// Undoes `expect_read`, whether or not the outcome was read.
  void stop_expecting_read() noexcept {
    status_.clear(task_status::has_reader);
    if (outcome() == task_state::failed) [[unlikely]] {
      const engine_lock lock = engine_->lock();
      await_read();
    }
  }

  /// Tells `on_error`. The caller is running or ending the task.
  void report(task_state state, const std::exception_ptr& error) noexcept {
    engine_->report(info_for_hook(state), error);
  }

  /// How a run ends, timeouts aside. An abort is a failure unless this very task was cancelled.
  [[nodiscard]] run_result judge(std::exception_ptr error) const noexcept {
    if (!error)
      return {};
    if (classify(error) == error_kind::aborted)
      if (const engine_lock lock = engine_->lock(); fsm_.stop() == stop_reason::cancel)
        return {task_state::cancelled};
    return {task_state::failed, std::move(error)};
  }

  friend void intrusive_ptr_add_ref(basic_task* self) noexcept { self->status_.add_reference(); }
  friend BOOST_FORCEINLINE void intrusive_ptr_release(basic_task* self) noexcept {
    if (self->status_.drop_reference())
      self->on_last_release();
  }

  // The rest needs the lock.

  [[nodiscard]] const task_fsm& fsm() const noexcept {
    BOOST_ASSERT(engine_->mutex().is_locked());
    return fsm_;
  }

  /// The only way to the state machine, so that the engine's counts follow it.
  template <auto Event, class... Facts>
  BOOST_FORCEINLINE action apply(Facts... facts) noexcept {
    BOOST_ASSERT(engine_->mutex().is_locked());
    const activity before = current_activity();
    const action next = (fsm_.*Event)(facts...);
    engine_->counts.moved(before, current_activity());
    return next;
  }

  /// Carries out `enqueue` or `park`, with `time` as the deadline. Returns false for `refuse`.
  bool carry_out(action next, time_point time, time_point now) noexcept {
    BOOST_ASSERT(next != action::request_stop && next != action::finish);
    if (next == action::refuse || next == action::none)
      return next == action::none;
    unlink();
    set_deadline(time, slack_for(time_until(time, now)));
    if (next == action::enqueue)
      engine_->enqueue(*this, now);
    else
      engine_->park(*this);
    engine_->check_drain();
    return true;
  }

  /// Applies `on_cancel`, and carries out its action.
  void cancel_with(bool by_scope, engine_lock& lock) noexcept {
    if (fsm_.is_running()) {
      apply<&task_fsm::on_cancel>();
      engine_->park(*this); // Its timeout no longer matters.
      request_stop(by_scope, lock);
    } else if (fsm_.awaits_run() || fsm_.current() == phase::cancel_pending) {
      end_pending({task_state::cancelled}, lock);
    }
  }

  /// Ends a task that is not running.
  BOOST_FORCEINLINE void end_pending(run_result result, engine_lock& lock) noexcept {
    unlink();
    cancel_without_unlinking(result, lock);
  }

  /// Likewise, but leaves it in the wheel. The caller unlinks it, and has a reference until then.
  BOOST_FORCEINLINE void cancel_without_unlinking(run_result& result, engine_lock& lock) noexcept {
    BOOST_VERIFY(apply<&task_fsm::on_cancel>() == action::finish);
    if (!is_trivial()) {
      const task_frame frame{*this, *engine_};
      const unlock_guard unlocked{lock};
      release_callable(result);
    }
    publish(result.outcome, lock);
  }

  /// Takes what an unfinished task holds, and sets the first deadline. False rejects the task.
  virtual bool on_accept(const task_start& start) {
    const duration wait = time_until(start.first.due, start.now);
    if (wait != duration{})
      engine_->prepare_timer();
    set_deadline(start.first.due, basic_task::slack_for(wait));
    return true;
  }

  /// Undoes `on_accept`. Returns the scope that this leaves empty, if any.
  virtual const scope_state* release_resources(task_state /*outcome*/) noexcept { return nullptr; }

  /// Ends a task that was not accepted, and that nobody else has seen.
  void abandon(engine_lock& lock) noexcept {
    if (options())
      options()->drop_unregistered_executor();
    fsm_.on_done();
    (void)status_.publish(task_state::cancelled);
    const unlock_guard unlocked{lock};
    run_result result{task_state::cancelled};
    destroy_callable(result);
  }

  // What a task with options adds to the calls of a handle.

  [[nodiscard]] virtual duration slack_for(duration wait) const noexcept {
    return status_.test(task_status::own_slack) ? latest_deadline() - deadline()
                                                : engine_->slack_for(wait);
  }
  /// Returns the deadline for a run that is due at `due`.
  virtual time_point on_rescheduled(time_point due) noexcept { return due; }
  virtual void on_run_now() noexcept {}
  virtual bool resume(time_point now) noexcept {
    return carry_out(apply<&task_fsm::on_resume>(false), (std::max)(deadline(), now), now);
  }

  /// Starts a run. The task is due, in no list, and on its executor. Moves `now` on.
  virtual void start_run(time_point& now, engine_lock& lock) noexcept {
    run_record record{deadline()};
    apply<&task_fsm::on_start>();
    engine_->park(*this);
    run(record, deadline(), now, lock);
  }

  /// Carries out `action::request_stop`.
  virtual void request_stop(bool /*by_scope*/, engine_lock& /*lock*/) noexcept {}

  /// Null once its context has been shut down.
  [[nodiscard]] const asio::any_io_executor& executor() const noexcept {
    return options() && options()->context ? options()->executor : engine_->executor();
  }

  [[nodiscard]] const asio::execution_context* context() const noexcept {
    return options() && options()->context ? options()->context : engine_->context();
  }

  /// How the graceful shutdown counts it.
  [[nodiscard]] BOOST_FORCEINLINE activity current_activity() const noexcept {
    if (fsm_.is_series())
      return activity::series;
    if (fsm_.current() == phase::queued)
      return activity::waiting;
    return fsm_.current() == phase::paused ? activity::paused : activity::active;
  }

  [[nodiscard]] task_info info_for_hook(task_state state) const noexcept {
    task_info info{text_for_hook(name()), state, never, runs(), is_series()};
    add_history(info);
    return info;
  }

  /// From a pass, for a task that may be destroyed as soon as the lock is released.
  void report_from(poll_pass& pass, task_state state, std::exception_ptr error) noexcept {
    engine& eng = *engine_;
    const task_info info = info_for_hook(state);
    const user_code_region region{eng, pass};
    const unlock_guard unlocked{pass.lock};
    eng.report(info, std::exchange(error, nullptr));
  }

  void expire(poll_pass& pass) override {
    if (fsm_.current() == phase::queued) {
      engine_->ensure_backup_wakeup(pass, false);
      return start_run(pass.now, pass.lock);
    }
    // A cancelled task has had its unlinking deferred. A failed one was waiting to be read.
    BOOST_ASSERT(fsm_.current() >= phase::cancelling);
    if (outcome() != task_state::failed)
      return;
    engine_->background_entry_gone();
    if (!status_.test(task_status::has_reader) && status_.set(task_status::failure_seen))
      report_from(pass, task_state::failed, stored_error());
  }

  void on_broadcast(broadcast& event) noexcept final {
    const action next = apply_broadcast(event);
    if (next == action::finish || next == action::request_stop)
      defer(event);
  }

  void finish_broadcast(const broadcast& event, engine_lock& lock) noexcept final {
    cancel_with(event.kind == broadcast_kind::scope_cancel, lock);
  }

  void collect_info(std::vector<task_info>& tasks, bool only_pending) const final {
    if (!fsm_.awaits_run() && (!fsm_.is_running() || only_pending))
      return;
    tasks.push_back({std::string{name()}, fsm_.visible_state(),
                     fsm_.awaits_run() ? deadline() : never,
                     options() || fsm_.is_running() ? runs() : 0, is_series()});
    add_history(tasks.back());
  }

protected:
  basic_task(engine& eng, std::uint32_t flags, bool is_series) noexcept
      : fsm_(is_series), status_(flags), engine_(&eng) {}

  // What `task_impl` provides.

  /// Releases the lock to run the body and `review_run`, and then calls `end_run`.
  virtual void execute(run_record& record, engine_lock& lock) noexcept = 0;
  /// Destroys the callable and the recurrence, and keeps the error of a failure in their place.
  virtual void destroy_callable(run_result& result) noexcept = 0;
  [[nodiscard]] virtual std::exception_ptr stored_error() const noexcept = 0;
  virtual void destroy_self() noexcept = 0;
  /// Null for a task that runs once.
  [[nodiscard]] virtual recurrence* get_recurrence() noexcept = 0;
  /// Null unless the body is a coroutine.
  [[nodiscard]] virtual async_runner* runner() noexcept = 0;

  // What `extended_task` refines.

  [[nodiscard]] virtual bool is_suspended() noexcept { return false; }
  [[nodiscard]] virtual bool is_ended_by_drain(broadcast_kind) const noexcept { return false; }
  /// How many have begun. A plain one-shot is asked only once it has run.
  [[nodiscard]] virtual std::uint64_t runs() const noexcept { return 1; }
  virtual void add_history(task_info& /*info*/) const noexcept {}

  /// Runs the task, which was due at `due`, and moves `now` on.
  void run(run_record& record, time_point due, time_point& now, engine_lock& lock) noexcept {
    BOOST_ASSERT(fsm_.is_running() && is_linked());
    if (engine_->observes_runs()) { // The previous task's hook is not part of this run.
      record.hooks = engine_->hooks();
      now = engine_->clock().now();
    }
    record.started = record.ended = now;
    record.lateness = time_until(now, due);
    engine_->counts.run_began(record.lateness);
    const blocking_region busy{engine_->pool()};
    const task_frame frame{*this, *engine_};
    execute(record, lock);
    now = record.ended;
  }

  /// Carries out `action::finish`, after a run.
  virtual void end_run(run_record&, run_result& result, engine_lock& lock) noexcept {
    unlink();
    publish(result.outcome, lock);
  }

  // These four run user code, so the lock must not be held.

  void before_body(const run_record& record) noexcept {
    if (record.hooks && record.hooks->before_run)
      call_hook("before_run", record.hooks->before_run,
                run_info{text_for_hook(name()), record.lateness});
  }

  void after_body(run_record& record, const std::exception_ptr& error) noexcept {
    record.ended = engine_->clock().now();
    if (const hooks_ptr hooks = std::move(record.hooks); hooks && hooks->after_run)
      call_hook(
          "after_run", hooks->after_run,
          run_info{text_for_hook(name()), record.lateness, record.ended - record.started, error});
  }

  /// Decides how the run has ended, and does what need not wait for the lock.
  virtual run_result review_run(run_record& record, std::exception_ptr error) noexcept {
    after_body(record, error);
    run_result result = judge(std::exchange(error, nullptr));
    release_callable(result);
    return result;
  }

  void release_callable(run_result& result) noexcept {
    if (result.error && result.report != reporting::if_unread) [[unlikely]] {
      status_.set(task_status::failure_seen);
      if (result.report == reporting::at_once)
        report(result.outcome, result.error);
    }
    destroy_callable(result);
  }

  task_fsm fsm_; // With `status_`, it fills the padding of the base.
  task_status status_;
  engine* const engine_; // `admit` adds a reference, which is dropped after `destroy_self`.

private:
  [[nodiscard]] std::string_view name() const noexcept {
    return options() ? options()->name() : std::string_view{};
  }

  action apply_broadcast(const broadcast& event) noexcept {
    const bool is_due = deadline() <= event.now;
    switch (event.kind) {
    case broadcast_kind::shutdown:
      return apply<&task_fsm::on_shutdown>(is_due, engine_->may_keep_waiting(fsm_.is_series()));
    case broadcast_kind::drain_began:
    case broadcast_kind::drain_quiet:
      return is_ended_by_drain(event.kind) ? apply<&task_fsm::on_no_more_runs>() : action::refuse;
    case broadcast_kind::pool_closing:
      if (context() == engine_->context() && !is_suspended()) {
        const action next = apply<&task_fsm::on_pool_closing>(is_due);
        if (fsm_.blocks_pool_stop())
          engine_->add_stop_blocker();
        return next;
      }
      break;
    case broadcast_kind::context_shutdown:
      if (event.context != engine_->context() && event.context != context())
        return action::refuse;
      break;
    case broadcast_kind::cancel:
    case broadcast_kind::scope_cancel:
      break;
    }
    return apply<&task_fsm::on_cancel_all>();
  }

  BOOST_FORCEINLINE void publish(task_state outcome, engine_lock& lock) noexcept {
    engine& eng = *engine_; // The caller keeps it alive.
    const activity last_activity = current_activity();
    BOOST_VERIFY(fsm_.on_done() == action::none);
    const bool needs_no_unlock = is_trivial() && outcome != task_state::failed;
    const void* const key = this;
    const scope_state* const emptied = needs_no_unlock ? nullptr : release_resources(outcome);
    if (fsm_.blocks_pool_stop())
      eng.remove_stop_blocker();
    const bool is_last = status_.publish(outcome);
    // If the last handle goes meanwhile, the destruction of a failed task waits for the lock.
    if (outcome == task_state::failed && !is_last) [[unlikely]]
      await_read();
    eng.waiters.wake(key);
    if (emptied)
      eng.waiters.wake(emptied);
    eng.task_ended(last_activity, outcome);
    if (is_last && needs_no_unlock) {
      destroy_self();
      eng.release_to_reserve();
    } else if (is_last) {
      const unlock_guard unlocked{lock};
      on_last_release();
    }
  }

  // A failed task stays in the wheel for a second, with no reference, to see whether it is read.
  BOOST_NOINLINE void await_read() noexcept {
    if (is_linked() || status_.test(task_status::failure_seen) ||
        status_.test(task_status::has_reader))
      return;
    const time_point now = engine_->clock().now();
    set_deadline(saturating_add(now, std::chrono::seconds{1}));
    engine_->enqueue_in_background(*this, now);
  }

  BOOST_FORCEINLINE void on_last_release() noexcept {
    const engine_ptr eng{engine_, false};
    if (outcome() == task_state::failed) [[unlikely]]
      report_if_unread();
    destroy_self();
  }

  BOOST_NOINLINE void report_if_unread() noexcept {
    if (const engine_lock lock = engine_->lock(); is_linked()) {
      unlink();
      engine_->background_entry_gone();
    }
    if (status_.set(task_status::failure_seen))
      report(task_state::failed, stored_error());
  }
};

} // namespace takt::detail
