#pragma once

#include <takt/detail/config.hpp>

#include <chrono>
#include <cstddef>
#include <cstdint>
#include <optional>
#include <string>

namespace takt {

/// A time on a store's clock, in the years 1970 to 9999.
using store_time = std::chrono::sys_time<std::chrono::microseconds>;

/// All that is stored of a durable job. A store keeps each field as it is given, and understands
/// only `name` and `version`. Text is UTF-8 without NUL.
struct job_record {
  /// The `format` that this release reads and writes. It leaves any other record alone.
  static constexpr std::int64_t current_format = 1;
  /// The `format` that a store gives a record with a value that it cannot convert. It may
  /// name that field in `last_error`.
  static constexpr std::int64_t unreadable_format = 0;

  /// In bytes. A longer name is refused.
  static constexpr std::size_t max_name_size = 255;
  /// In bytes. A longer `id()` is refused.
  static constexpr std::size_t max_schedule_size = 4096;
  /// In bytes. A longer error is cut.
  static constexpr std::size_t max_error_size = 1000;

  std::string name{};       ///< The job's, which is unique within its application.
  std::int64_t version = 0; ///< Random, and new with each write. Zero stands for no record.
  std::int64_t format = current_format; ///< Says how to read the other fields.

  std::string schedule{};               ///< The `id()` of the trigger in force.
  std::optional<store_time> next_run{}; ///< The first occurrence that has not been claimed.
  std::string proposed_schedule{};      ///< The `id()` of a trigger that is waiting to replace it.
  std::optional<store_time> proposed_at{}; ///< When that was proposed.
  /// When `schedule` replaced another. No occurrence of it counts from before then.
  std::optional<store_time> adopted_at{};
  bool paused = false;    ///< By `async_pause`.
  bool forgotten = false; ///< By `async_forget`. The record stays, for its fencing token.
  std::optional<store_time> run_requested_at{}; ///< By an `async_run_now` that has not been served.

  /// The occurrence that has been claimed and has not ended, if there is one.
  std::optional<store_time> occurrence{};
  bool manual = false;                    ///< `async_run_now` asked for it.
  bool repeatable = false;                ///< It was claimed under `at_least_once`.
  std::int64_t attempt = 0;               ///< How many times it has been started.
  std::int64_t interruptions = 0;         ///< How many of those attempts were interrupted.
  std::string holder{};                   ///< The process that runs it. Empty between attempts.
  std::optional<store_time> claimed_at{}; ///< When the latest attempt was claimed.
  std::int64_t heartbeat = 0;             ///< Grows with each renewal of the lease.
  std::int64_t lease_ms = 0;              ///< Of the process that last declared or claimed the job.
  std::int64_t fencing_token = 0;         ///< Grows with each claim.
  std::optional<store_time> retry_at{};   ///< When the next attempt is due, after a failure.

  std::string last_outcome{};                  ///< `to_string` of a `job_outcome`, or empty.
  std::optional<store_time> last_occurrence{}; ///< The occurrence that `last_outcome` is of.
  std::optional<store_time> last_ended_at{};   ///< When that attempt ended.
  std::int64_t last_duration_us = 0;           ///< How long it took.
  std::optional<store_time> last_success_at{}; ///< When the latest success ended.
  std::string last_error{};                    ///< Why the latest other outcome came about.
  std::int64_t succeeded = 0;                  ///< Attempts that returned.
  std::int64_t failed = 0;                     ///< Attempts that threw.
  std::int64_t interrupted = 0; ///< Attempts that were stopped, or ended with their process.
  std::int64_t skipped = 0;     ///< Times that `max_lateness` passed over occurrences.

  /// Compares every field.
  friend bool operator==(const job_record&, const job_record&) = default;

  /// Calls `visit(name, pointer to member)` for each field, in order. A field is a `std::string`,
  /// a `std::int64_t`, a `bool` or a `std::optional<store_time>`.
  static constexpr void for_each_field(auto&& visit) {
    visit("name", &job_record::name);
    visit("version", &job_record::version);
    visit("format", &job_record::format);
    visit("schedule", &job_record::schedule);
    visit("next_run", &job_record::next_run);
    visit("proposed_schedule", &job_record::proposed_schedule);
    visit("proposed_at", &job_record::proposed_at);
    visit("adopted_at", &job_record::adopted_at);
    visit("paused", &job_record::paused);
    visit("forgotten", &job_record::forgotten);
    visit("run_requested_at", &job_record::run_requested_at);
    visit("occurrence", &job_record::occurrence);
    visit("manual", &job_record::manual);
    visit("repeatable", &job_record::repeatable);
    visit("attempt", &job_record::attempt);
    visit("interruptions", &job_record::interruptions);
    visit("holder", &job_record::holder);
    visit("claimed_at", &job_record::claimed_at);
    visit("heartbeat", &job_record::heartbeat);
    visit("lease_ms", &job_record::lease_ms);
    visit("fencing_token", &job_record::fencing_token);
    visit("retry_at", &job_record::retry_at);
    visit("last_outcome", &job_record::last_outcome);
    visit("last_occurrence", &job_record::last_occurrence);
    visit("last_ended_at", &job_record::last_ended_at);
    visit("last_duration_us", &job_record::last_duration_us);
    visit("last_success_at", &job_record::last_success_at);
    visit("last_error", &job_record::last_error);
    visit("succeeded", &job_record::succeeded);
    visit("failed", &job_record::failed);
    visit("interrupted", &job_record::interrupted);
    visit("skipped", &job_record::skipped);
  }
};

} // namespace takt
