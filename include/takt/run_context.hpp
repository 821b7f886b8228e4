#pragma once

#include <takt/detail/support/access.hpp>
#include <takt/detail/task/extended_task.hpp>

#include <cstdint>
#include <optional>
#include <stop_token>

namespace takt {

/// What a body may ask about its run. Valid until the run ends. `finish` must not race with the end
/// of the run; the rest is thread-safe.
class run_context {
public:
  run_context(const run_context&) = delete;

  /// Set by `cancel`, by `shutdown_now` and by the task's `timeout`.
  [[nodiscard]] std::stop_token stop_token() const { return task_.stop_token(); }

  /// Whether the run has been asked to stop. It looks at the clock, so it sees the `timeout` even
  /// if no other thread is free to.
  [[nodiscard]] bool stop_requested() const noexcept {
    return task_.stop_requested() != detail::stop_reason::none;
  }

  /// Ends a run that has been asked to stop, as cancelled or timed out.
  /// @throws cancelled_error, or a `boost::system::system_error` with `asio::error::timed_out`.
  void throw_if_stopped() const {
    const detail::stop_reason reason = task_.stop_requested();
    if (reason == detail::stop_reason::cancel)
      throw cancelled_error{};
    if (reason == detail::stop_reason::timeout)
      throw detail::timeout_error();
  }

  /// When this run was due, without jitter.
  [[nodiscard]] time_point scheduled_time() const noexcept { return run_.scheduled; }

  /// The wall-clock time or occurrence that this run stands for; of several that were missed, the
  /// first. Empty for other tasks, and for a run caused by `run_now` or `reschedule`.
  [[nodiscard]] std::optional<wall_time_point> scheduled_wall_time() const noexcept {
    return run_.wall_scheduled;
  }

  /// How many runs, or attempts, came before this one.
  [[nodiscard]] std::uint64_t run_index() const noexcept { return run_.index; }

  /// How many runs `missed_runs::skip` passed over just before this one.
  [[nodiscard]] std::uint64_t missed() const noexcept { return run_.missed; }

  /// Makes this run the last. A series then counts as completed, unless the run ends it by a throw.
  /// A `retry` makes no further attempt, and ends as this one does.
  void finish() noexcept { run_.is_last = true; }

  /// In an attempt of `retry`: if another follows, `wait` replaces the backoff before it, even if
  /// that is more than `backoff::max`. It has no effect in other tasks.
  /// @throws std::invalid_argument for a NaN.
  void retry_after(time_span wait) { task_.retry_after(detail::or_zero(wait, "wait")); }

private:
  friend detail::access;

  run_context(detail::extended_task& task, detail::run_record& record) noexcept
      : task_(task), run_(record) {}

  detail::extended_task& task_;
  detail::run_record& run_;
};

} // namespace takt
