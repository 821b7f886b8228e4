#pragma once

#include <takt/detail/hooks.hpp>
#include <takt/detail/task_status.hpp>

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

/// How a run or a task has ended.
struct verdict {
  task_state outcome = task_state::completed;
  std::exception_ptr error{};
};

/// Whether `error` is what a cancelled operation throws.
inline bool is_abort(std::exception_ptr error) noexcept {
  while (error) {
    try {
      std::rethrow_exception(std::exchange(error, nullptr));
    } catch (const boost::system::system_error& known) {
      return known.code() == asio::error::operation_aborted;
    } catch (const std::system_error& known) {
      return known.code() == std::errc::operation_canceled;
    } catch (const asio::multiple_exceptions& group) { // From `a || b` and `a && b`.
      error = group.first_exception();
    } catch (...) {
      return false;
    }
  }
  return false;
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

inline verdict judge(std::exception_ptr error, stop_reason reason, bool shut_down) noexcept {
  if ((reason == stop_reason::none && !shut_down) || !is_abort(error))
    return {task_state::failed, std::move(error)};
  if (reason != stop_reason::timeout)
    return {task_state::cancelled};
  return {task_state::failed, capture_error([] {
            return boost::system::system_error(asio::error::timed_out, "takt: the run timed out");
          })};
}

/// Records that this thread is inside a task's code, so that a wait for that task can be refused.
class task_frame {
public:
  task_frame(const void* task, const void* engine) noexcept
      : task_(task), engine_(engine), outer_(std::exchange(innermost, this)) {}
  task_frame(const task_frame&) = delete;
  ~task_frame() { innermost = outer_; }

  /// `subject` is a task, or an engine for any of its tasks.
  static bool is_inside(const void* subject) noexcept {
    for (const task_frame* frame = innermost; frame; frame = frame->outer_)
      if (frame->task_ == subject || frame->engine_ == subject)
        return true;
    return false;
  }

private:
  static inline thread_local const task_frame* innermost = nullptr;

  const void* task_;
  const void* engine_;
  const task_frame* outer_;
};

} // namespace takt::detail
