#pragma once

// Every change that can be made to a record, as a function of the record, the job and the store's
// time. One that asks the trigger may throw, and has then changed nothing.

#include <takt/durable/job_definition.hpp>

#include <optional>
#include <string>

namespace takt::detail::durable {

/// When the job may next be claimed, if nobody holds it.
std::optional<store_time> due_time(const job_record& record, const job_definition& job);

/// Begins the record of a job that is new or was forgotten.
void create(job_record& record, const job_definition& job, store_time declared_at, duration lease);

/// Puts the job's schedule in force. An occurrence of the old one that is overdue still runs.
void adopt_schedule(job_record& record, const job_definition& job, store_time now, duration lease);
void propose_schedule(job_record& record, const job_definition& job, store_time now);
void clear_proposal(job_record& record);

/// Passes over the occurrences that `max_lateness` rules out. Returns whether there were any.
bool skip_if_late(job_record& record, const job_definition& job, store_time now);

/// Begins an attempt. The job must be due.
void claim_attempt(job_record& record, const job_definition& job, store_time now,
                   const std::string& holder, duration lease);

/// Undoes a claim whose body never began.
void give_back(job_record& record);

/// Records an outcome, and releases the claim. The occurrence stays if another attempt is to come.
void end_attempt(job_record& record, const job_definition& job, const attempt_result& result,
                 store_time ended_at, duration took);

/// Applies an operator's command. Returns false if there is no such job.
bool apply_command(job_record& record, request_kind command, store_time now);

/// Names a field with a value that these functions could not have left, as after an edit by hand.
[[nodiscard]] const char* find_bad_field(const job_record& record);

/// Why a record whose format is not the current one is left alone.
durable_error format_error(const job_record& record);

job_status to_status(const job_record& record);

} // namespace takt::detail::durable
