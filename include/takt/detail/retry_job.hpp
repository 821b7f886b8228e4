#pragma once

#include <takt/detail/job.hpp>
#include <takt/detail/next_run.hpp>

#include <exception>
#include <utility>

namespace takt::detail {

/// A one-shot that goes back to waiting after a failed attempt.
class retry_job : public job {
protected:
  retry_job(setup_ptr setup, backoff_sequence waits) noexcept
      : job(std::move(setup)), waits_(waits) {}

  /// Called unlocked, and returns locked.
  void end_run(run& record, std::exception_ptr error, guard& lock) noexcept {
    verdict result = review(record, std::move(error));
    if (result.outcome != task_state::failed || waits_.exhausted())
      return conclude(record, std::move(result), lock);
    if (result.report == reporting::at_once) {
      report(task_state::running, result.error);
      result.report = reporting::done;
    }
    record.owner.reset();
    lock.lock();
    if (stop_ == stop_reason::cancel || !engine_->lets_wait(false)) {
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
