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

template <class Traits>
std::basic_ostream<char, Traits>& operator<<(std::basic_ostream<char, Traits>& out,
                                             job_outcome outcome) {
  return out << to_string(outcome);
}

/// A durable job as the whole fleet sees it. Times are the store's.
struct job_status {
  std::string name{};
  /// The `id()` of the trigger in force, and of one that is waiting to replace it, if any.
  std::string schedule{};
  std::string proposed_schedule{};
  /// The first occurrence that has not been claimed. It is in the past while the job is overdue.
  std::optional<std::chrono::sys_seconds> next_run{};
  bool paused = false;
  /// Whether `async_run_now` has asked for a run that has not been claimed.
  bool run_requested = false;

  /// Whether a process holds a claim. `holder` names it.
  bool running = false;
  std::string holder{};
  /// The occurrence that is running or waiting for another attempt, and its attempts so far.
  std::optional<std::chrono::sys_seconds> occurrence{};
  std::uint64_t attempt = 0;
  std::optional<store_time> retry_at{};
  /// Of the latest claim.
  std::uint64_t fencing_token = 0;

  /// Of the latest attempt to have ended.
  std::optional<job_outcome> last_outcome{};
  std::optional<std::chrono::sys_seconds> last_occurrence{};
  std::optional<store_time> last_ended{};
  std::chrono::microseconds last_duration{};
  /// When the latest success ended, and why the latest other outcome came about.
  std::optional<store_time> last_success{};
  std::string last_error{};

  /// Attempts by outcome, since the job was first declared.
  std::uint64_t succeeded = 0;
  std::uint64_t failed = 0;
  std::uint64_t interrupted = 0;
  std::uint64_t skipped = 0;
};

} // namespace takt
