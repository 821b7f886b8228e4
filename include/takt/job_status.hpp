#pragma once

#include <takt/job_record.hpp>

#include <array>
#include <chrono>
#include <cstddef>
#include <cstdint>
#include <iosfwd>
#include <optional>
#include <string>
#include <string_view>

namespace takt {

/// How an attempt ended, or that `max_lateness` skipped it.
enum class job_outcome : std::uint8_t { succeeded, failed, interrupted, skipped };

/// The enumerator's name.
constexpr std::string_view to_string(job_outcome outcome) noexcept {
  constexpr std::array<std::string_view, 4> names{"succeeded", "failed", "interrupted", "skipped"};
  return names[static_cast<std::size_t>(outcome)];
}

/// Writes `to_string(outcome)`.
template <class Traits>
std::basic_ostream<char, Traits>& operator<<(std::basic_ostream<char, Traits>& out,
                                             job_outcome outcome) {
  return out << to_string(outcome);
}

/// A durable job as the whole fleet sees it. Times are the store's.
struct job_status {
  std::string name{};              ///< As given to `schedule`.
  std::string schedule{};          ///< The `id()` of the trigger in force.
  std::string proposed_schedule{}; ///< That of one that is waiting to replace it, if any.

  /// The first occurrence that has not been claimed. It is in the past while the job is overdue.
  std::optional<std::chrono::sys_seconds> next_run{};
  bool paused = false; ///< By `async_pause`.
  /// Whether `async_run_now` has asked for a run that has not been claimed.
  bool run_requested = false;

  bool running = false; ///< Whether a process holds a claim.
  std::string holder{}; ///< That process's `replica_name`, and a random suffix.
  /// The occurrence that is running or waiting for another attempt.
  std::optional<std::chrono::sys_seconds> occurrence{};
  std::uint64_t attempt = 0;            ///< Its attempts so far.
  std::optional<store_time> retry_at{}; ///< When the next is due, after a failure.
  std::uint64_t fencing_token = 0;      ///< Of the latest claim.

  std::optional<job_outcome> last_outcome{};                 ///< Of the latest attempt to end.
  std::optional<std::chrono::sys_seconds> last_occurrence{}; ///< What that attempt was for.
  std::optional<store_time> last_ended{};                    ///< When it ended.
  std::chrono::microseconds last_duration{};                 ///< How long it took.
  std::optional<store_time> last_success{};                  ///< When the latest success ended.
  std::string last_error{}; ///< Why the latest other outcome came about.

  std::uint64_t succeeded = 0;   ///< Attempts that returned, since the job was first declared.
  std::uint64_t failed = 0;      ///< Attempts that threw.
  std::uint64_t interrupted = 0; ///< Attempts that were stopped, or ended with their process.
  std::uint64_t skipped = 0;     ///< Times that `max_lateness` passed over occurrences.
};

} // namespace takt
