#pragma once

#include <takt/detail/support/access.hpp>
#include <takt/durable/job_definition.hpp>
#include <takt/run_context.hpp>

#include <chrono>
#include <cstdint>
#include <stop_token>

namespace takt {

/// What the body of a durable job may ask about its run. Valid until the run ends. `retry_after`
/// and `finish` must not race with each other or the end of the run; the rest is thread-safe.
class job_run {
public:
  job_run(const job_run&) = delete;

  /// The occurrence that this run stands for; of several that were missed, the first. It is the
  /// same in every attempt, so it serves as an idempotency key.
  [[nodiscard]] std::chrono::sys_seconds occurrence() const noexcept { return claim_.occurrence; }

  /// Whether `async_run_now` asked for this run. Its occurrence is then the time of that call.
  [[nodiscard]] bool is_manual() const noexcept { return claim_.is_manual; }

  /// 1 for the first attempt at this occurrence, and one more after each failure or interruption.
  [[nodiscard]] std::uint64_t attempt() const noexcept { return claim_.attempt; }

  /// Greater than that of every earlier run of this job, in any process. A resource that refuses
  /// tokens below the highest that it has seen is safe from a process that was frozen.
  [[nodiscard]] std::uint64_t fencing_token() const noexcept { return claim_.fencing_token; }

  /// Set before the lease can be lost, by the job's `timeout`, and when a shutdown's grace ends.
  [[nodiscard]] std::stop_token stop_token() const { return task_.stop_token(); }
  /// Whether that token is set, or the `timeout` has passed.
  [[nodiscard]] bool stop_requested() const noexcept { return task_.stop_requested(); }

  /// Ends a run that has been asked to stop, as interrupted, or as failed after its `timeout`. A
  /// body that returns has succeeded, even if it was asked to stop.
  void throw_if_stopped() const { task_.throw_if_stopped(); }

  /// If this attempt fails and `job_options::retry` allows another, that is due `wait` after this
  /// one ends, in place of the backoff. It is cut short at the next occurrence or at
  /// `backoff::max`, whichever is later.
  /// @throws std::invalid_argument for a NaN.
  void retry_after(time_span wait) { result_.retry_after = detail::or_zero(wait, "wait"); }

  /// If this attempt fails, no other follows for this occurrence. Later occurrences still run.
  void finish() noexcept { result_.is_last = true; }

private:
  friend detail::access;

  job_run(const run_context& task, const detail::durable::claim& claim,
          detail::durable::attempt_result& result) noexcept
      : task_(task), claim_(claim), result_(result) {}

  const run_context& task_;
  const detail::durable::claim& claim_;
  detail::durable::attempt_result& result_;
};

} // namespace takt
