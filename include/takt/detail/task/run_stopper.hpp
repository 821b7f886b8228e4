#pragma once

#include <takt/detail/task/basic_task.hpp>

#include <chrono>
#include <cstdint>
#include <stop_token>
#include <utility>

namespace takt::detail {

/// The stop token and the timeout of a task's run.
///
/// While the task runs, its `deadline()` is the timeout. Once it has been asked to stop, that is
/// the time to follow the request up. Members need the lock, unless they say otherwise.
class run_stopper {
public:
  /// Has `expire` called on the task after `wait`.
  static void arm(basic_task& task, time_point now, duration wait) noexcept {
    BOOST_ASSERT(task.fsm().is_running());
    task.unlink();
    task.set_deadline(saturating_add(now, wait), task.get_engine().slack_for(wait));
    task.get_engine().enqueue_timeout(task, now);
  }

  /// Only a run that asks for a token pays for one.
  std::stop_token token(const basic_task& task) {
    if (!source_.stop_possible()) {
      source_ = std::stop_source{};
      if (task.fsm().stop() != stop_reason::none)
        source_.request_stop(); // It has no callbacks yet.
    }
    return source_.get_token();
  }

  void signal_token(basic_task& task, engine_lock& lock) noexcept {
    if (timeout_ == timeout_state::unreported) // Long enough for a run that stops promptly to end.
      arm(task, task.get_engine().clock().now(), std::chrono::milliseconds{100});
    if (!source_.stop_possible())
      return;
    std::stop_source source = source_;
    const unlock_guard unlocked{lock};
    source.request_stop();
  }

  /// Each run has a token of its own.
  void reset() noexcept { source_ = std::stop_source{std::nostopstate}; }

  /// Returns whether the run has reached its timeout by `now`, and that is news.
  bool note_timeout(basic_task& task, time_point now) noexcept {
    if (task.options()->timeout() == duration{} || now < task.deadline() ||
        task.apply<&task_fsm::on_timeout>() == action::refuse)
      return false;
    timeout_ = timeout_state::unreported;
    task.get_engine().counts.timed_out();
    return true;
  }

  /// For the follow-up. The task may be gone on return.
  void report_timeout(basic_task& task, poll_pass& pass) noexcept {
    if (timeout_ != timeout_state::unreported)
      return;
    timeout_ = timeout_state::reported;
    task.report_from(pass, task_state::running, capture_error(timeout_error));
  }

  /// Decides how a run that has a timeout has ended. Takes the lock.
  run_result judge(basic_task& task, const run_record& record, std::exception_ptr error) noexcept {
    const auto [timeout, reason] = disarm(task, record.ended);
    const error_kind kind = classify(error);
    if (timeout != timeout_state::none &&
        (kind == error_kind::timed_out ||
         (kind == error_kind::aborted && reason != stop_reason::cancel)))
      return {task_state::failed, capture_error(timeout_error),
              timeout == timeout_state::unreported ? reporting::at_once : reporting::done};
    if (timeout == timeout_state::unreported)
      task.report(task_state::running, capture_error(timeout_error));
    return task.judge(std::exchange(error, nullptr));
  }

private:
  // A timeout is reported when its run ends, so that the task is not done before that. The
  // follow-up reports it for a run that does not end promptly.
  enum class timeout_state : std::uint8_t { none, unreported, reported };

  std::pair<timeout_state, stop_reason> disarm(basic_task& task, time_point ended) noexcept {
    const engine_lock lock = task.get_engine().lock();
    note_timeout(task, ended); // No thread may have been free to notice.
    task.get_engine().park(task);
    return {std::exchange(timeout_, timeout_state::none), task.fsm().stop()};
  }

  std::stop_source source_{std::nostopstate};
  timeout_state timeout_ = timeout_state::none;
};

} // namespace takt::detail
