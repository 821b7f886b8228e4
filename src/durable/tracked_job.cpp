// The decisions about a job's record. Those about its run are in tracked_run.cpp.

#include "tracked_job.hpp"

#include "text.hpp"
#include "transitions.hpp"

#include <takt/detail/support/time_math.hpp>

#include <boost/assert.hpp>

#include <algorithm>
#include <exception>
#include <utility>

namespace takt::detail::durable {

bool tracked_job::is_unused() const noexcept {
  // While the record names this replica, only `last_begun_token_` says whether the body began.
  return !definition_ && !run_ && commands_.empty() && !unconfirmed_ &&
         record_.holder != context_.holder;
}

void tracked_job::declare(definition_ptr job, time_point now) {
  BOOST_ASSERT(!definition_);
  definition_ = std::move(job);
  declared_at_ = now;
  is_stored_ = is_fresh_ = has_proposed_ = has_reported_conflict_ = has_trigger_failed_ = false;
  ++context_.declared_jobs;
}

void tracked_job::withdraw() {
  if (!definition_)
    return;
  context_.out.withdrawn.push_back(std::exchange(definition_, nullptr));
  --context_.declared_jobs;
}

void tracked_job::add_command(request call, time_point deadline) {
  commands_.push_back({std::move(call), deadline});
  ++context_.open_commands;
}

void tracked_job::fail_commands(durable_errc reason) {
  for (command& waiting : commands_)
    waiting.result.error = reason;
  answer_commands();
}

void tracked_job::answer_commands() {
  for (command& done : commands_)
    context_.answer(done.call, std::move(done.result));
  context_.open_commands -= commands_.size();
  commands_.clear();
}

void tracked_job::report(durable_errc reason, std::string_view details) {
  context_.out.reports.push_back({name_, {reason, details}});
}

bool tracked_job::is_readable() const noexcept {
  return record_.format == job_record::current_format;
}

duration tracked_job::stored_lease() const {
  using std::chrono::milliseconds;
  return std::clamp(milliseconds{record_.lease_ms}, milliseconds{1},
                    std::chrono::floor<milliseconds>(lease_timing::longest));
}

void tracked_job::accept(job_record record) {
  record_ = std::move(record);
  if (record_.forgotten && is_stored_ && is_readable())
    withdraw();
}

// A job that begins afresh sets its counts back.
void tracked_job::count_outcomes(const job_record& written) {
  const auto added = [&](std::int64_t job_record::* count) {
    return static_cast<std::uint64_t>(std::max<std::int64_t>(written.*count - record_.*count, 0));
  };
  stored_here_.merge({added(&job_record::succeeded), added(&job_record::failed),
                      added(&job_record::interrupted), added(&job_record::skipped)});
}

job_figures tracked_job::figures() const {
  job_figures result = stored_here_;
  if (!is_readable())
    return result;
  if (record_.last_success_at)
    result.last_success = to_time_point(*record_.last_success_at);
  if (const std::optional<store_time> due = due_time(record_, *definition_))
    result.next_run =
        to_time_point(*due == store_time{} ? context_.clock.now : *due); // Or at once.
  return result;
}

void tracked_job::observe(job_record record) {
  const time_point now = context_.clock.received;
  if (record.format != record_.format && record.format != job_record::current_format)
    context_.out.reports.push_back({name_, format_error(record)});

  // If the version has changed, the write may have been made. Twice is better than never.
  const std::optional<effects> doubtful = std::exchange(unconfirmed_, std::nullopt);
  const bool may_be_written = doubtful && record.version != record_.version;
  if (may_be_written)
    for (const error_report& owed : doubtful->reports)
      context_.out.reports.push_back(owed);

  if (record.version != 0 && !record.forgotten) {
    is_stored_ = true;
  } else if (record.version == 0 && std::exchange(is_stored_, false)) {
    declared_at_ = now; // Someone has deleted the row.
  }
  accept(std::move(record));
  is_fresh_ = true;
  heartbeat_.observe({record_.fencing_token, record_.heartbeat}, now, 2 * context_.timing.poll());
  proposal_.observe(record_.proposed_at, now, 2 * context_.timing.poll());

  if (!run_ || !run_->holds_claim ||
      (is_readable() && record_.holder == context_.holder &&
       record_.fencing_token == run_->fencing_token))
    return;
  if (may_be_written && doubtful->releases)
    release_claim();
  else
    lose_claim(now);
}

std::optional<job_write> tracked_job::decide() {
  const bool is_fresh = std::exchange(is_fresh_, false);
  pending_ = {};
  if (!is_readable()) {
    fail_commands(format_error(record_).reason());
    return std::nullopt;
  }
  if (definition_ && definition_->owner && definition_->owner->expired())
    withdraw();

  job_record next = record_;
  if (run_ && run_->holds_claim)
    settle_own_claim(next, is_fresh);
  else if (is_fresh && !next.holder.empty())
    settle_other_claim(next);
  if (is_fresh) {
    guard_trigger(&tracked_job::plan, next);
    for (command& waiting : commands_) {
      const bool exists = apply_command(next, waiting.call.kind, context_.clock.now);
      waiting.result.error = exists ? std::nullopt : std::optional{durable_errc::no_such_job};
    }
    guard_trigger(&tracked_job::claim_if_due, next);
    pending_.answers_commands = true;
  }
  if (next != record_)
    return job_write{record_.version, std::move(next)};
  refused_writes_ = 0;
  if (is_fresh)
    answer_commands();
  return std::nullopt;
}

void tracked_job::settle_own_claim(job_record& next, bool is_fresh) {
  if (run_->state == local_run::phase::waiting &&
      context_.clock.received - run_->since >= context_.timing.start_within())
    revoke_run();
  pending_.releases = has_claim_to_release();
  pending_.renews = !pending_.releases && is_fresh;
  if (pending_.renews)
    ++next.heartbeat;
  else if (run_->result)
    end_with(next, *run_->job, *run_->result, context_.clock.at(run_->ended_at),
             run_->ended_at - run_->since);
  else if (pending_.releases)
    give_back(next);
}

void tracked_job::settle_other_claim(job_record& next) {
  // A claim of this replica's that it never heard confirmed. Its body cannot have begun.
  if (next.holder == context_.holder && next.fencing_token > last_begun_token_)
    return give_back(next);
  if (is_active() && heartbeat_.elapsed() >= stored_lease())
    end_with(next, *definition_,
             {job_outcome::interrupted, next.holder + " stopped renewing its lease"},
             context_.clock.now, {});
}

void tracked_job::end_with(job_record& next, const job_definition& job,
                           const attempt_result& result, store_time ended_at, duration took) {
  const std::int64_t attempt = next.attempt;
  end_attempt(next, job, result, ended_at, took);
  if (result.outcome != job_outcome::interrupted) // A failure is reported by its task.
    return;
  const std::string details = "attempt " + std::to_string(attempt) + " at the occurrence of " +
                              format_time(*next.last_occurrence) + " UTC, which will " +
                              (next.occurrence ? "" : "not ") + "run again: " + next.last_error;
  pending_.reports.push_back({name_, {durable_errc::interrupted, details}});
}

void tracked_job::guard_trigger(void (tracked_job::*step)(job_record&), job_record& next) {
  std::string details = "an exception of unknown type";
  try {
    return (this->*step)(next);
  } catch (const std::exception& error) {
    details = error.what();
  } catch (...) {
    // Intended: it has no text.
  }
  claim_after_ = context_.clock.received + context_.timing.poll();
  if (!std::exchange(has_trigger_failed_, true))
    report(durable_errc::trigger_failed, details);
}

void tracked_job::plan(job_record& next) {
  if (definition_ && !is_stored_) {
    create(next, *definition_, context_.clock.at(declared_at_), context_.timing.lease);
    pending_.declares = definition_;
  } else if (is_active()) {
    agree_on_schedule(next);
  }
}

// A process that has the schedule in force clears any proposal. So a proposal stands for a lease
// only once no such process is left.
void tracked_job::agree_on_schedule(job_record& next) {
  const job_definition& job = *definition_;
  if (next.schedule == job.schedule) {
    has_proposed_ = has_reported_conflict_ = false;
    return clear_proposal(next);
  }
  const duration wait = std::max(context_.timing.lease, stored_lease());
  if (next.proposed_schedule == job.schedule) {
    has_proposed_ = true;
    if (proposal_.elapsed() >= wait)
      adopt_schedule(next, job, context_.clock.now, context_.timing.lease);
    return;
  }
  if ((has_proposed_ || next.proposed_at) && !std::exchange(has_reported_conflict_, true))
    report(durable_errc::schedule_conflict, "this process has \"" + job.schedule +
                                                "\", and stands by while \"" + next.schedule +
                                                "\" is in force");
  // Two proposers that replaced each other's proposals would both wait for ever.
  if (!next.proposed_at || proposal_.elapsed() >= 2 * wait) {
    propose_schedule(next, job, context_.clock.now);
    pending_.proposes = true;
  }
}

void tracked_job::claim_if_due(job_record& next) {
  const store_time now = context_.clock.now;
  const auto is_due = [&] { return due_time(next, *definition_).value_or(end_of_time) <= now; };
  // A body of this job that is still running here rules it out, even if its claim was lost.
  const bool is_free = !run_ || (run_->state == local_run::phase::ended && pending_.releases);
  if (!definition_ || !is_free || !next.holder.empty() || context_.room_for_runs() == 0 ||
      context_.clock.received < claim_after_ || !is_due())
    return;
  if (skip_if_late(next, *definition_, now)) {
    const std::string details =
        "the occurrence of " + format_time(*next.last_occurrence) + " UTC: " + next.last_error;
    pending_.reports.push_back({name_, {durable_errc::too_late, details}});
    if (!is_due())
      return;
  }
  claim_attempt(next, *definition_, now, context_.holder, context_.timing.lease);
  // The row may have been deleted, or restored from a backup.
  next.fencing_token = std::max(next.fencing_token, last_begun_token_ + 1);
  pending_.claims = definition_;
  has_trigger_failed_ = false;
  ++context_.waiting_runs;
}

void tracked_job::on_written(job_record record, time_point sent, time_point now) {
  effects done = std::exchange(pending_, {});
  refused_writes_ = 0;
  has_proposed_ |= done.proposes;
  is_stored_ |= done.declares && done.declares == definition_;
  count_outcomes(record);
  accept(std::move(record));
  for (error_report& owed : done.reports)
    context_.out.reports.push_back(std::move(owed));
  if (done.answers_commands)
    answer_commands();
  if (done.releases)
    release_claim();
  if (done.renews && run_ && !run_->is_stopping)
    run_->stop_at = sent + context_.timing.stop_after();
  if (done.claims)
    start_run(std::move(done.claims), sent, now);
}

void tracked_job::cancel_pending_claim() {
  if (std::exchange(pending_.claims, nullptr))
    --context_.waiting_runs;
}

time_point tracked_job::on_refused(time_point now) {
  cancel_pending_claim();
  if (!commands_.empty() && now >= commands_.front().deadline)
    fail_commands(durable_errc::store_timed_out);
  if (refused_writes_ + 1 == max_refusals)
    report(durable_errc::store_timed_out, "the job's record cannot be written, and may be locked");
  // Usually another replica was quicker. If it happens again, the row may be locked.
  return refused_writes_++ == 0 ? now : now + context_.timing.backoff(refused_writes_);
}

void tracked_job::on_unknown_outcome() {
  cancel_pending_claim();
  unconfirmed_ = std::exchange(pending_, {});
}

std::optional<store_time> tracked_job::next_claim_time() const {
  if (!is_active() || !is_readable() || run_)
    return std::nullopt;
  const std::optional<store_time> due = due_time(record_, *definition_);
  // The holder will see to what comes due during its run. If it dies, the polls notice.
  if (!due || (!record_.holder.empty() && *due <= context_.clock.now))
    return std::nullopt;
  if (claim_after_ <= context_.clock.received)
    return due;
  return std::max(*due, context_.clock.at(claim_after_) + std::chrono::microseconds{1});
}

} // namespace takt::detail::durable
