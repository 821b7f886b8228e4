#include "transitions.hpp"

#include "text.hpp"

#include <boost/assert.hpp>

#include <algorithm>
#include <stdexcept>
#include <type_traits>
#include <utility>

namespace takt::detail::durable {
namespace {

using std::chrono::ceil;
using std::chrono::floor;
using std::chrono::microseconds;
using std::chrono::milliseconds;
using std::chrono::seconds;

// From zero to `limit`. Every process and every release must find the same amount, which rules out
// `std::hash`. This is FNV-1a, and then a shift that brings its well-mixed high bits down.
milliseconds spread(const std::string& name, store_time occurrence, std::int64_t attempt,
                    duration limit) {
  const auto choices = static_cast<std::uint64_t>(floor<milliseconds>(limit).count()) + 1;
  if (choices == 1)
    return {};
  std::uint64_t hash = 0xcbf29ce484222325;
  for (const char byte : std::to_string(occurrence.time_since_epoch().count() + attempt) + name)
    hash = (hash ^ static_cast<unsigned char>(byte)) * 0x100000001b3;
  return milliseconds{(hash ^ hash >> 32) % choices};
}

milliseconds jitter_of(const job_definition& job, store_time occurrence) {
  return spread(job.name, occurrence, 0, job.jitter);
}

std::optional<store_time> occurrence_after(const job_definition& job, store_time time) {
  const auto after = floor<seconds>(time);
  const std::optional<std::chrono::sys_seconds> next = job.next_after(after);
  if (next && *next <= after)
    throw std::logic_error("next_after returned a time that is not later than its argument");
  if (!next || *next >= floor<seconds>(end_of_time))
    return std::nullopt;
  return *next;
}

// Where a new schedule starts. If the clock was set back, that must not repeat an occurrence.
store_time after_last_claim(const job_record& record, store_time time) {
  return std::max({time, record.claimed_at.value_or(time), record.last_occurrence.value_or(time)});
}

// The occurrence to follow `next_run`, which may still be one of an earlier schedule.
std::optional<store_time> successor_after(const job_record& record, const job_definition& job,
                                          store_time time) {
  return occurrence_after(job, std::max(time, record.adopted_at.value_or(time)));
}

bool is_occurrence_due(const job_record& record, const job_definition& job, store_time now) {
  return record.next_run && *record.next_run + jitter_of(job, *record.next_run) <= now;
}

// As for `scheduler::retry`: from the upper half of a limit that doubles with each failure.
microseconds backoff_after(const job_record& record, const job_definition& job,
                           std::int64_t failures) {
  duration limit = std::min(job.first_backoff, job.max_backoff);
  for (std::int64_t i = 1; i < std::min<std::int64_t>(failures, 64); ++i)
    limit += std::min(limit, job.max_backoff - limit);
  return ceil<microseconds>(limit) - spread(job.name, *record.occurrence, failures, limit / 2);
}

// Later occurrences wait for a retry, in every replica, so one bad header must not stop the job.
store_time requested_retry_time(const job_record& record, const job_definition& job,
                                store_time ended_at, duration wait) {
  const store_time by_backoff = ended_at + ceil<microseconds>(job.max_backoff);
  const store_time latest = std::max(by_backoff, record.next_run.value_or(end_of_time));
  return std::min(ended_at + ceil<microseconds>(wait), latest);
}

void close_occurrence(job_record& record) {
  record.occurrence = record.retry_at = std::nullopt;
  record.manual = record.repeatable = false;
  record.attempt = record.interruptions = 0;
}

void note_outcome(job_record& record, const attempt_result& result, store_time occurrence,
                  store_time ended_at, duration took) {
  record.last_outcome = to_string(result.outcome);
  record.last_occurrence = occurrence;
  record.last_ended_at = ended_at;
  record.last_duration_us = floor<microseconds>(took).count();
  if (result.outcome == job_outcome::succeeded)
    record.last_success_at = ended_at;
  else
    record.last_error = to_valid_utf8(result.error, job_record::max_error_size);
}

std::optional<std::chrono::sys_seconds> in_seconds(std::optional<store_time> time) {
  return time ? std::optional{floor<seconds>(*time)} : std::nullopt;
}

} // namespace

std::optional<store_time> due_time(const job_record& record, const job_definition& job) {
  if (record.paused || record.forgotten || record.schedule != job.schedule)
    return std::nullopt;
  if (record.occurrence && record.holder.empty())
    return record.retry_at.value_or(store_time{});
  if (record.run_requested_at)
    return store_time{};
  if (!record.next_run)
    return std::nullopt;
  return *record.next_run + jitter_of(job, *record.next_run);
}

void create(job_record& record, const job_definition& job, store_time declared_at, duration lease) {
  record.next_run = occurrence_after(job, after_last_claim(record, declared_at));
  record.name = job.name;
  record.schedule = job.schedule;
  record.adopted_at.reset();
  record.forgotten = record.paused = record.repeatable = false;
  record.last_outcome = record.last_error = {};
  record.last_occurrence = record.last_ended_at = record.last_success_at = std::nullopt;
  record.succeeded = record.failed = record.interrupted = record.skipped = 0;
  record.last_duration_us = 0;
  if (record.holder.empty()) {
    close_occurrence(record);
    record.lease_ms = ceil<milliseconds>(lease).count();
  }
}

void adopt_schedule(job_record& record, const job_definition& job, store_time now, duration lease) {
  if (!record.next_run || *record.next_run > now)
    record.next_run = occurrence_after(job, after_last_claim(record, now));
  record.schedule = job.schedule;
  record.adopted_at = now;
  clear_proposal(record);
  if (record.holder.empty())
    record.lease_ms = ceil<milliseconds>(lease).count();
}

void propose_schedule(job_record& record, const job_definition& job, store_time now) {
  record.proposed_schedule = job.schedule;
  record.proposed_at = now;
}

void clear_proposal(job_record& record) {
  record.proposed_schedule.clear();
  record.proposed_at.reset();
}

bool skip_if_late(job_record& record, const job_definition& job, store_time now) {
  const store_time cutoff = now - ceil<microseconds>(job.max_lateness);
  if (record.occurrence || !is_occurrence_due(record, job, cutoff - microseconds{1}))
    return false;
  const store_time missed = *record.next_run;
  // Jitter may have held back an earlier occurrence until after the cutoff.
  const store_time surely_late = cutoff - ceil<microseconds>(job.jitter) - microseconds{1};
  do
    record.next_run = successor_after(record, job, std::max(*record.next_run, surely_late));
  while (is_occurrence_due(record, job, cutoff - microseconds{1}));
  ++record.skipped;
  const std::string lateness = std::to_string(floor<seconds>(now - missed).count());
  note_outcome(record,
               {job_outcome::skipped, "it was " + lateness + " s late, which is past max_lateness"},
               missed, now, {});
  return true;
}

void claim_attempt(job_record& record, const job_definition& job, store_time now,
                   const std::string& holder, duration lease) {
  BOOST_ASSERT(record.holder.empty() && due_time(record, job) <= now);
  if (!record.occurrence) {
    const bool is_regular = is_occurrence_due(record, job, now);
    const store_time occurrence = is_regular ? *record.next_run : *record.run_requested_at;
    // The occurrences that jitter has held back were not missed, so they still get their runs.
    if (is_regular)
      record.next_run = successor_after(record, job, now - jitter_of(job, occurrence));
    record.occurrence = floor<seconds>(occurrence);
    record.manual = !is_regular;
    record.run_requested_at.reset();
  }
  record.repeatable = job.is_repeatable;
  record.holder = holder;
  record.claimed_at = now;
  record.lease_ms = ceil<milliseconds>(lease).count();
  record.retry_at.reset();
  record.heartbeat = 0;
  ++record.attempt;
  ++record.fencing_token;
}

void give_back(job_record& record) {
  BOOST_ASSERT(record.occurrence && !record.holder.empty());
  record.holder.clear();
  if (--record.attempt > 0)
    return;
  if (!record.forgotten)
    (record.manual ? record.run_requested_at : record.next_run) = record.occurrence;
  close_occurrence(record);
}

void end_attempt(job_record& record, const job_definition& job, const attempt_result& result,
                 store_time ended_at, duration took) {
  BOOST_ASSERT(record.occurrence && !record.holder.empty());
  note_outcome(record, result, *record.occurrence, ended_at, took);
  record.holder.clear();
  bool goes_on = false;
  if (result.outcome == job_outcome::succeeded) {
    ++record.succeeded;
  } else if (result.outcome == job_outcome::failed) {
    ++record.failed;
    const std::int64_t failures = record.attempt - record.interruptions;
    goes_on = !result.is_last && std::cmp_less(failures, job.max_attempts);
    record.retry_at = result.retry_after
                          ? requested_retry_time(record, job, ended_at, *result.retry_after)
                          : ended_at + backoff_after(record, job, failures);
  } else {
    ++record.interrupted;
    ++record.interruptions;
    // During a deploy, the holder and this process may differ.
    goes_on = record.repeatable && job.is_repeatable &&
              std::cmp_less_equal(record.interruptions, job.max_recoveries);
  }
  if (!goes_on || record.forgotten)
    close_occurrence(record);
}

bool apply_command(job_record& record, request_kind command, store_time now) {
  if (record.schedule.empty() || record.forgotten)
    return false;
  if (command == request_kind::run_now) {
    record.run_requested_at = record.run_requested_at.value_or(now);
  } else if (command == request_kind::forget) {
    record.forgotten = true;
    record.next_run = record.run_requested_at = std::nullopt;
    clear_proposal(record);
  } else {
    BOOST_ASSERT(command == request_kind::pause || command == request_kind::resume);
    record.paused = command == request_kind::pause;
  }
  return true;
}

const char* find_bad_field(const job_record& record) {
  const char* bad = record.version == 0 ? "version" : nullptr;
  job_record::for_each_field([&]<class Field>(const char* name, Field job_record::* member) {
    const Field& value = record.*member;
    if constexpr (std::is_same_v<Field, std::int64_t>) {
      if (member != &job_record::version && (value < 0 || value >= INT64_MAX / 2))
        bad = name;
    } else if constexpr (std::is_same_v<Field, std::optional<store_time>>) {
      if (value && (*value < store_time{} || *value >= end_of_time))
        bad = name;
    }
  });
  return record.holder.empty() || record.occurrence ? bad : "occurrence";
}

durable_error format_error(const job_record& record) {
  if (record.format > job_record::current_format)
    return {durable_errc::newer_format,
            "the job's record has format " + std::to_string(record.format) + ", and is left alone"};
  return {durable_errc::store_corrupt,
          "the job's record has a bad value, and is left alone" +
              (record.last_error.empty() ? "" : ": " + record.last_error)};
}

job_status to_status(const job_record& record) {
  const auto count = [](std::int64_t value) { return static_cast<std::uint64_t>(value); };
  std::optional<job_outcome> last_outcome;
  using enum job_outcome;
  for (const job_outcome outcome : {succeeded, failed, interrupted, skipped})
    if (record.last_outcome == to_string(outcome))
      last_outcome = outcome;
  return {.name = record.name,
          .schedule = record.schedule,
          .proposed_schedule = record.proposed_schedule,
          .next_run = in_seconds(record.next_run),
          .paused = record.paused,
          .run_requested = record.run_requested_at.has_value(),
          .running = !record.holder.empty(),
          .holder = record.holder,
          .occurrence = in_seconds(record.occurrence),
          .attempt = count(record.attempt),
          .retry_at = record.retry_at,
          .fencing_token = count(record.fencing_token),
          .last_outcome = last_outcome,
          .last_occurrence = in_seconds(record.last_occurrence),
          .last_ended = record.last_ended_at,
          .last_duration = microseconds{record.last_duration_us},
          .last_success = record.last_success_at,
          .last_error = record.last_error,
          .succeeded = count(record.succeeded),
          .failed = count(record.failed),
          .interrupted = count(record.interrupted),
          .skipped = count(record.skipped)};
}

} // namespace takt::detail::durable
