#pragma once

#include <takt/detail/task/executor_dispatch.hpp>
#include <takt/detail/task/run_stopper.hpp>
#include <takt/detail/task/run_timing.hpp>
#include <takt/detail/task/scope_state.hpp>

#include <algorithm>
#include <optional>
#include <utility>

namespace takt::detail {

/// A task with any of options, a scope, a recurrence, a stop token and a strand. It is put back in
/// the wheel only when a run has ended, so runs never overlap.
class extended_task : public basic_task, public scope_member {
public:
  using basic_task::is_linked;
  using basic_task::unlink;

  [[nodiscard]] resolved_options* options() const noexcept final { return options_.get(); }

  /// These two are for the body, and take the lock. They look at the clock, because the body may
  /// hold the only thread that could notice its timeout.
  std::stop_token stop_token() {
    engine_lock lock = engine_->lock();
    check_timeout(lock);
    return stopper_.token(*this);
  }

  stop_reason stop_requested() noexcept {
    engine_lock lock = engine_->lock();
    check_timeout(lock);
    return fsm_.stop();
  }

  /// Also for the body, and takes the lock.
  void retry_after(duration wait) noexcept {
    const engine_lock lock = engine_->lock();
    if (recurrence* const rule = get_recurrence())
      rule->on_retry_after(wait);
  }

  // The rest needs the lock, unless it says otherwise.

  void signal_stop_token(engine_lock& lock) noexcept { stopper_.signal_token(*this, lock); }

  void request_stop(bool by_scope, engine_lock& lock) noexcept final {
    if (is_suspended())
      runner()->request_stop(by_scope, lock);
    else
      signal_stop_token(lock);
  }

  // The strand too, which was probably allocated just before a scope's options, or just after those
  // of a series.
  void prefetch_parts() const noexcept final {
    constexpr std::ptrdiff_t reach = 128;
    prefetch(options_.get(), fsm_.is_series() ? 0 : -reach, reach);
  }

  void expire(poll_pass& pass) final {
    if (fsm_.is_running())
      return expire_in_run(pass);
    if (fsm_.current() != phase::queued)
      return basic_task::expire(pass);
    engine_->prefetch_upcoming();
    engine_->ensure_backup_wakeup(pass, fsm_.is_series());
    if (options_->context)
      return dispatch_to_executor(*this, *options_, pass);
    const blocking_region busy{engine_->pool()};
    start_run(pass.now, pass.lock);
  }

  void start_run(time_point& now, engine_lock& lock) noexcept final {
    // A handler that read the clock before it got the lock may find a later deadline due.
    now = (std::max)(now, deadline());
    run_record record{deadline()};
    if (fsm_.wants_extra_run())
      record.kind = run_kind::extra;
    else if (timing_.needs_replan())
      record.kind = run_kind::replan;
    if (!confirm_start(record, now, lock))
      return;
    const time_point due = fill_in(record);
    BOOST_VERIFY(apply<&task_fsm::on_start>() == action::park);
    engine_->park(*this);
    if (record.kind == run_kind::replan)
      return replan(record, now, lock);
    if (options_->timeout() != duration{} && fsm_.stop() == stop_reason::none) {
      now = engine_->clock().now(); // The last reading predates the previous task's destructors.
      run_stopper::arm(*this, now, options_->timeout());
    }
    run(record, due, now, lock);
  }

  /// The lock must not be held.
  run_result review_run(run_record& record, std::exception_ptr error) noexcept final {
    after_body(record, error);
    run_result result = options_->timeout() == duration{}
                            ? judge(std::move(error))
                            : stopper_.judge(*this, record, std::move(error));
    record.has_failed = result.error != nullptr;
    if (record.has_failed)
      on_failure_of(record, result.error);
    prepare_next(record, result);
    return result;
  }

  void end_run(run_record& record, run_result& result, engine_lock& lock) noexcept override {
    if (fsm_.is_series() || result.may_repeat) {
      const bool goes_on = rearm(record, result);
      if (goes_on && !result.error)
        return;
      const unlock_guard unlocked{lock};
      if (goes_on) { // The exception's destructor is user code.
        result.error = nullptr;
        return;
      }
      release_callable(result);
    }
    basic_task::end_run(record, result, lock);
  }

  using basic_task::before_body;

  bool on_accept(const task_start& start) override {
    engine_->prepare_timer();
    if (runner()) // A coroutine can get at its executor.
      engine_->expose_executor();
    if (start.first.wall_time)
      timing_.wall = std::make_unique<wall_follower>(
          engine_->get_or_make<wall_clock>(engine_->wall_clock), *this);
    if (!options_->resolve_executor(start.make_strand))
      return false;
    options_->add_task(*this);
    if (options_->scope)
      options_->scope->members.push_back(*this);
    timing_.set(start.first, start.is_exact ? duration{} : draw_jitter(), start.now);
    set_deadline(timing_.jittered_due,
                 start.is_exact ? duration{} : slack_for(time_until(timing_.due, start.now)));
    return true;
  }

  const scope_state* release_resources(task_state /*outcome*/) noexcept override {
    if (timing_.wall)
      timing_.wall->clock.remove(*timing_.wall);
    options_->remove_task(*this);
    scope_member::unlink();
    return options_->scope && options_->scope->members.empty() ? options_->scope : nullptr;
  }

  [[nodiscard]] duration slack_for(duration wait) const noexcept final {
    return has_slack_ ? *options_->slack() : engine_->slack_for(wait);
  }

  time_point on_rescheduled(time_point due) noexcept final {
    timing_.set({due}, draw_jitter(), due);
    if (fsm_.is_series())
      get_recurrence()->on_reschedule();
    return timing_.jittered_due;
  }

  void on_run_now() noexcept final {
    if (!fsm_.is_series() && timing_.wall)
      timing_.wall->time.reset();
  }

  bool resume(time_point now) noexcept final {
    if (!fsm_.is_series())
      return basic_task::resume(now);
    const bool is_due = timing_.jittered_due <= now;
    const action next = apply<&task_fsm::on_resume>(is_due);
    if (next == action::enqueue && is_due) {
      timing_.due = get_recurrence()->after_pause(now, context_for_recurrence());
      timing_.jittered_due = now;
    }
    return carry_out(next, next_deadline(now), now);
  }

  void on_clock_step(time_point now, const step_back* back) noexcept final {
    if (back && fsm_.is_series() && (fsm_.awaits_run() || fsm_.is_running()))
      timing_.wall->needs_replan |= get_recurrence()->on_step_back(*back);
    // A task that is due, and may not wait again, is left for `confirm_start` to cancel.
    if (timing_.is_on_wall_clock() && engine_->may_keep_waiting(fsm_.is_series()))
      follow_wall_clock(now);
  }

protected:
  extended_task(options_ptr options, std::uint32_t flags, bool is_series) noexcept
      : basic_task(options->get_engine(), flags, is_series),
        options_(std::move(options)),
        has_jitter_(options_->jitter() != duration{}),
        has_slack_(options_->slack() && !engine_->clock().is_simulated()) {}

  [[nodiscard]] const run_timing& timing() const noexcept { return timing_; }

private:
  // For a run or a trigger that has thrown, before that is reported. The lock must not be held.
  virtual void on_failure_of(const run_record&, const std::exception_ptr& /*error*/) noexcept {}

  [[nodiscard]] std::uint64_t runs() const noexcept final { return runs_; }
  [[nodiscard]] bool is_suspended() noexcept final { return runner() && runner()->is_suspended(); }

  // Triggers end as the drain begins, and other series when no work is in flight.
  [[nodiscard]] bool is_ended_by_drain(broadcast_kind stage) const noexcept final {
    return fsm_.is_series() && (timing_.wall || stage == broadcast_kind::drain_quiet);
  }

  [[nodiscard]] duration draw_jitter() const noexcept {
    return has_jitter_ ? engine_->random.up_to(options_->jitter()) : duration{};
  }

  [[nodiscard]] recurrence_context context_for_recurrence() const noexcept {
    return {timing_.due, options_->missed, options_->jitter(), engine_->random};
  }

  // An overdue run is queued for `now`, and so goes behind the tasks that are due by then.
  [[nodiscard]] time_point next_deadline(time_point now) const noexcept {
    return fsm_.wants_extra_run() || timing_.needs_replan() ? now
                                                            : (std::max)(timing_.jittered_due, now);
  }

  void follow_wall_clock(time_point now) noexcept {
    timing_.follow_wall_clock();
    if (fsm_.current() == phase::paused)
      carry_out(action::park, timing_.jittered_due, now);
    else if (fsm_.awaits_run() && !fsm_.wants_extra_run())
      carry_out(apply<&task_fsm::on_not_due>(), timing_.needs_replan() ? now : timing_.jittered_due,
                now);
  }

  // If the run may not start after all, this cancels the task or puts it back in the wheel.
  bool confirm_start(run_record& record, time_point now, engine_lock& lock) noexcept {
    if (engine_->clock().is_past_advance_limit()) {
      carry_out(apply<&task_fsm::on_not_due>(), deadline(), now);
      return false;
    }
    const broadcast_kind stage = engine_->is_draining() && engine_->may_have_work_in_flight()
                                     ? broadcast_kind::drain_began
                                     : broadcast_kind::drain_quiet;
    bool must_end = engine_->is_draining() && is_ended_by_drain(stage);
    if (!must_end && timing_.wall && record.kind == run_kind::regular) {
      const wall_time_point time = timing_.wall->jittered_time();
      now = timing_.wall->clock.refresh(now, time);
      if (is_linked()) // That found a step, and has moved this task with the others.
        return false;
      record.wall_started = engine_->clock().wall_now();
      must_end = record.wall_started < time;
      if (must_end && engine_->may_keep_waiting(fsm_.is_series())) {
        follow_wall_clock(now);
        return false;
      }
    }
    if (!must_end && options_->has_owner) {
      record.owner = options_->owner.lock();
      must_end = record.owner.use_count() == 0;
    }
    if (must_end)
      end_pending({task_state::cancelled}, lock);
    return !must_end;
  }

  // Returns when the run should have begun.
  time_point fill_in(run_record& record) noexcept {
    const bool is_regular = record.kind == run_kind::regular;
    if (is_regular)
      record.scheduled = fsm_.is_series() ? timing_.due : (std::min)(timing_.due, deadline());
    if (record.kind != run_kind::replan)
      record.index = runs_++;
    if (timing_.wall && record.kind != run_kind::extra)
      timing_.wall->needs_replan = false;
    if (timing_.wall && is_regular)
      record.wall_scheduled = std::exchange(timing_.wall->time, std::nullopt);
    if (recurrence* const rule = get_recurrence())
      rule->on_start(record, context_for_recurrence());
    return is_regular && fsm_.is_series() ? timing_.jittered_due : deadline();
  }

  // Asking a trigger is user code, so the task counts as running meanwhile.
  void replan(run_record& record, time_point now, engine_lock& lock) noexcept {
    record.started = record.ended = now;
    const task_frame frame{*this, *engine_};
    run_result result;
    {
      const unlock_guard unlocked{lock};
      prepare_next(record, result);
    }
    end_run(record, result, lock);
  }

  // Reports what must be reported, and finds out whether a run may follow. Runs user code.
  void prepare_next(run_record& record, run_result& result) noexcept {
    const bool periodic = is_series();
    if (periodic && result.error && result.report == reporting::if_unread)
      result.report = reporting::at_once;
    const bool keeps_going = periodic && options_->failure == on_failure::keep_going;
    const bool wants_more =
        !record.is_last &&
        (periodic ? result.outcome == task_state::completed || (keeps_going && result.error)
                  : get_recurrence() && result.error);
    if (keeps_going && result.error)
      report_and_go_on(std::exchange(result, {}));
    try {
      result.may_repeat = wants_more && get_recurrence()->prepare_next(record) &&
                          (periodic || may_retry(result.error));
    } catch (...) {
      result = {task_state::failed, std::current_exception(), reporting::at_once};
      on_failure_of(record, result.error);
    }
    if (!periodic && result.may_repeat)
      result.report = report_and_go_on(result);
    else if (!periodic)
      release_callable(result);
    record.owner.reset();
  }

  bool may_retry(const std::exception_ptr& error) noexcept {
    const retry_condition* const condition = get_recurrence()->retry_if();
    return !condition || condition->allows(error, [this](const std::exception_ptr& thrown) {
      report(task_state::running, thrown);
    });
  }

  // Returns what is left to do about the error.
  reporting report_and_go_on(const run_result& result) noexcept {
    if (result.report != reporting::at_once)
      return result.report;
    report(task_state::running, result.error);
    return reporting::done;
  }

  // Returns false, with the outcome in `result`, if the task ends instead.
  bool rearm(const run_record& record, run_result& result) noexcept {
    recurrence& rule = *get_recurrence();
    if (rule.has_overrun(record))
      engine_->counts.on_overrun();
    std::optional<next_run> next;
    if (result.may_repeat && !fsm_.was_rescheduled() &&
        (fsm_.is_series() || engine_->may_keep_waiting(false)))
      next = rule.next(record, context_for_recurrence());
    if (next)
      timing_.set(*next, draw_jitter(), record.ended);
    if (next && next->wall_time && record.kind == run_kind::regular &&
        timing_.jittered_due < record.ended)
      timing_.due = timing_.jittered_due = record.ended; // The occurrence passed during the run.

    const bool has_next =
        next || (result.may_repeat && (fsm_.was_rescheduled() || fsm_.wants_extra_run()));
    if (has_next && fsm_.is_series() && options_->has_owner && options_->owner.expired())
      apply<&task_fsm::on_no_more_runs>();
    const action step = apply<&task_fsm::on_run_end>(has_next);
    if (step == action::finish) {
      result.outcome = fsm_.final_outcome(result.outcome, has_next);
      engine_->park(*this);
      return false;
    }
    stopper_.reset();
    return carry_out(step,
                     step == action::park ? timing_.jittered_due : next_deadline(record.ended),
                     record.ended);
  }

  void check_timeout(engine_lock& lock) noexcept {
    if (options_->timeout() != duration{} && stopper_.note_timeout(*this, engine_->clock().now()))
      request_stop(false, lock);
  }

  void expire_in_run(poll_pass& pass) noexcept {
    engine_->park(*this);
    if (stopper_.note_timeout(*this, deadline())) {
      const user_code_region region{*engine_, pass}; // For stop callbacks.
      return request_stop(false, pass.lock);
    }
    if (is_suspended())
      runner()->follow_up_stop();
    stopper_.report_timeout(*this, pass);
  }

  options_ptr options_;
  run_timing timing_;
  std::uint64_t runs_ = 0;
  [[no_unique_address]] run_stopper stopper_;
  const bool has_jitter_; // These two save `reschedule` a cache miss.
  const bool has_slack_;
};

} // namespace takt::detail
