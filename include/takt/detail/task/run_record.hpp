#pragma once

#include <takt/detail/engine/hooks.hpp>
#include <takt/detail/engine/timer_driver.hpp>
#include <takt/detail/task/task_status.hpp>

#include <boost/asio/error.hpp>
#include <boost/asio/multiple_exceptions.hpp>
#include <boost/system/system_error.hpp>

#include <cstdint>
#include <exception>
#include <memory>
#include <optional>
#include <system_error>
#include <utility>

namespace takt::detail {

/// One run of a task. It belongs to the running code, and needs no lock.
struct run {
  explicit run(time_point due) noexcept : scheduled(due) {}

  time_point scheduled;
  time_point regular_due; ///< Of a series: when this run, or the next if this is extra, is due.
  time_point started;
  time_point ended;
  duration lateness{};
  hooks_ptr observers; ///< Null unless there are hooks for runs.
  std::shared_ptr<const void> owner;
  std::uint64_t index = 0;
  std::uint64_t missed = 0;
  std::optional<wall_time_point> wall_scheduled;
  bool is_extra = false; ///< Asked for by `run_now`.
  bool is_last = false;  ///< The body has called `finish`.
};

/// When `on_error` gets a failure.
enum class reporting : std::uint8_t { if_unread, at_once, done };

/// How a run or a task has ended.
struct run_result {
  task_state outcome = task_state::completed;
  std::exception_ptr error{};
  reporting report = reporting::if_unread;
};

enum class error_kind : std::uint8_t { aborted, timed_out, other };

/// Picks out what a stopped operation, or `throw_if_stopped`, throws.
inline error_kind classify(std::exception_ptr error) noexcept {
  while (error) {
    try {
      std::rethrow_exception(std::exchange(error, nullptr));
    } catch (const boost::system::system_error& known) {
      if (known.code() == asio::error::operation_aborted)
        return error_kind::aborted;
      if (known.code() == asio::error::timed_out)
        return error_kind::timed_out;
    } catch (const std::system_error& known) {
      if (known.code() == std::errc::operation_canceled)
        return error_kind::aborted;
    } catch (const asio::multiple_exceptions& group) { // From `a || b` and `a && b`.
      error = group.first_exception();
    } catch (...) {
      break;
    }
  }
  return error_kind::other;
}

/// Building an error may itself run out of memory, and then that is the error.
template <class Make>
std::exception_ptr capture_error(Make make) noexcept {
  try {
    return std::make_exception_ptr(make());
  } catch (...) {
    return std::current_exception();
  }
}

inline boost::system::system_error timeout_error() {
  return {asio::error::timed_out, "takt: the run timed out"};
}

/// Records that this thread is inside a task's code, so that a wait for that task can be refused.
class task_call_stack {
public:
  task_call_stack(const void* task, const timer_driver& engine) noexcept
      : task_(task),
        engine_(&engine),
        thread_(engine.this_thread()),
        outer_(std::exchange(thread_.innermost_task, this)) {}
  task_call_stack(const task_call_stack&) = delete;
  ~task_call_stack() { thread_.innermost_task = outer_; }

  /// A null `task` stands for any task of `engine`.
  static bool is_inside(const void* task, const timer_driver& engine) noexcept {
    for (const task_call_stack* frame = engine.this_thread().innermost_task; frame;
         frame = frame->outer_)
      if (task ? frame->task_ == task : frame->engine_ == &engine)
        return true;
    return false;
  }

private:
  const void* task_;
  const timer_driver* engine_;
  thread_state& thread_;
  const task_call_stack* outer_;
};

} // namespace takt::detail
