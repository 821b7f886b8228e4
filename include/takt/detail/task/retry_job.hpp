#pragma once

#include <takt/detail/task/extended_task.hpp>
#include <takt/detail/task/next_run.hpp>

#include <exception>
#include <utility>

namespace takt::detail {

/// A one-shot that goes back to waiting after a failed attempt.
class retry_job : public extended_task {
protected:
  retry_job(options_ptr setup, backoff_sequence waits) noexcept
      : extended_task(std::move(setup)), waits_(waits) {}

  /// Called unlocked, and returns locked.
  void end_run(run& record, std::exception_ptr error, engine_lock& lock) noexcept {
    run_result result = review(record, std::move(error));
    if (result.outcome != task_state::failed || waits_.exhausted())
      return conclude(record, std::move(result), lock);
    if (result.report == reporting::at_once) {
      report(task_state::running, result.error);
      result.report = reporting::done;
    }
    record.owner.reset();
    lock.lock();
    if (stop_ == stop_reason::cancel || !engine_->may_keep_waiting(false)) {
      lock.unlock();
      return conclude(record, std::move(result), lock);
    }
    clear_stop();
    const duration wait = waits_.next(engine_->random);
    due_ = saturating_add(record.ended, wait);
    requeue(with_jitter(due_), wait, record.ended);
    lock.unlock(); // The exception's destructor is user code.
    result.error = nullptr;
    lock.lock();
  }

private:
  backoff_sequence waits_;
};

} // namespace takt::detail
