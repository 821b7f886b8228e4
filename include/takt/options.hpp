#pragma once

#include <takt/count_limit.hpp>
#include <takt/detail/config.hpp>
#include <takt/detail/support/weak_owner.hpp>
#include <takt/errors.hpp>
#include <takt/policies.hpp>
#include <takt/task_info.hpp>
#include <takt/time_span.hpp>

#include <boost/asio/any_io_executor.hpp>

#include <chrono>
#include <cstddef>
#include <exception>
#include <functional>
#include <memory>
#include <optional>
#include <string>

namespace takt {

/// Options of one task, or of a scope's tasks. A field that a call leaves unset takes the scope's.
struct task_options {
  /// Shown in errors, hooks and `tasks()`.
  std::string name{};
  /// Where it runs, such as a connection's strand. By default, the scheduler's executor.
  boost::asio::any_io_executor executor{};
  /// A `shared_ptr` or `weak_ptr`, held weakly and kept alive during each run. Once it has expired,
  /// the task is cancelled instead of run.
  std::optional<detail::weak_owner> owner{};
  /// Asks a run to stop once it has lasted this long, and reports that to `on_error`.
  std::optional<time_span> timeout{};
  /// The most that is added at random to each run's deadline. It never accumulates.
  std::optional<time_span> jitter{};
  /// By default, `catch_up`.
  std::optional<takt::missed_runs> missed_runs{};
  /// By default, `stop`.
  std::optional<takt::on_failure> on_failure{};
  /// How long it may be held to share a wake-up with others. By default, 1% of its delay or period,
  /// and for a task at most `scheduler_options::max_slack`.
  std::optional<time_span> slack{};
};

/// Options of a scheduler. Hooks run under no lock, and on several threads at once if there are
/// several. An exception from `on_rejected` reaches the caller; from any other hook, stderr.
struct scheduler_options {
  /// Gets each timeout, and each failure that nobody reads. By default, one line on stderr.
  std::function<void(const task_info&, std::exception_ptr)> on_error{};
  /// Called on the running thread, before each run.
  std::function<void(const run_info&)> before_run{};
  /// Likewise after each run, or attempt.
  std::function<void(const run_info&)> after_run{};
  /// Called first on each owned thread that runs bodies. By default, the thread is named `takt-N`.
  std::function<void(std::size_t index)> on_thread_start{};
  /// The limit on unfinished tasks: an integer of any type, and at least 1.
  std::optional<count_limit> max_pending{};
  /// Called instead of throwing. If it returns, the scheduling call yields a cancelled task.
  std::function<void(const rejected_error&)> on_rejected{};
  /// Whether waiting one-shots still run after `shutdown()`.
  bool run_delayed_after_shutdown = true;
  /// Whether series go on after `shutdown()`.
  bool run_periodic_after_shutdown = false;
  /// To share a wake-up, a task may be held for 1% of its delay or period, and at most this.
  time_span max_slack = std::chrono::milliseconds{1};
};

} // namespace takt
