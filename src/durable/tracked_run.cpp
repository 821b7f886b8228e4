// The life of a job's run in this process: waiting, then running or revoked, then ended. It lasts
// until its task has gone and its claim is released or lost, which may happen in either order.

#include "tracked_job.hpp"

#include <boost/assert.hpp>

#include <utility>

namespace takt::detail::durable {

void tracked_job::start_run(definition_ptr job, time_point sent, time_point now) {
  BOOST_ASSERT(!run_ && record_.occurrence);
  run_ = {job, record_.fencing_token, now, sent + context_.timing.stop_after()};
  ++context_.held_claims;
  if (!context_.is_open)
    revoke_run();
  context_.out.starts.push_back({std::move(job),
                                 std::chrono::floor<std::chrono::seconds>(*record_.occurrence),
                                 record_.manual, static_cast<std::uint64_t>(record_.attempt),
                                 static_cast<std::uint64_t>(record_.fencing_token)});
}

bool tracked_job::is_run_wanted() const noexcept {
  return run_ && run_->state == local_run::phase::waiting;
}

bool tracked_job::begin_run(time_point now) {
  BOOST_ASSERT(run_ && run_->state <= local_run::phase::revoked);
  if (now >= run_->stop_at) // The process was frozen, or the store is away.
    revoke_run();
  if (!is_run_wanted())
    return false;
  run_->state = local_run::phase::running;
  run_->since = now;
  last_begun_token_ = run_->fencing_token;
  refused_runs_ = 0;
  --context_.waiting_runs;
  ++context_.running_bodies;
  return true;
}

void tracked_job::end_run(attempt_result result, time_point now) {
  BOOST_ASSERT(run_ && run_->state != local_run::phase::ended);
  if (run_->state == local_run::phase::running) {
    --context_.running_bodies;
    run_->result = std::move(result);
    run_->ended_at = now;
  } else if (revoke_run()) { // The scheduler would not run it.
    claim_after_ = now + context_.timing.backoff(4 + refused_runs_++);
  }
  run_->state = local_run::phase::ended;
  forget_finished_run();
}

void tracked_job::note_refusal(std::string_view details) {
  if (refused_runs_ <= 1)
    report(durable_errc::run_refused, details);
}

bool tracked_job::has_claim_to_release() const noexcept {
  return run_ && run_->holds_claim &&
         (run_->state == local_run::phase::revoked || run_->state == local_run::phase::ended);
}

// Its task stays in the executor's queue. So this replica claims the job again only once it has a
// thread for it.
bool tracked_job::revoke_run() {
  if (!is_run_wanted())
    return false;
  run_->state = local_run::phase::revoked;
  --context_.waiting_runs;
  return true;
}

void tracked_job::stop_run(time_point now) {
  if (!run_ || run_->state != local_run::phase::running)
    return;
  context_.out.stops.push_back(run_->job);
  run_->is_stopping = true;
  run_->stop_at = now + std::chrono::seconds{1}; // An operation can miss a cancellation.
}

time_point tracked_job::check_run(time_point now) {
  if (!run_ || run_->state != local_run::phase::running)
    return time_point::max();
  if (now >= run_->stop_at) {
    if (!run_->is_stopping)
      report(durable_errc::lease_lost, "it could not be renewed, so the run is asked to stop");
    stop_run(now);
  }
  return run_->stop_at;
}

void tracked_job::lose_claim(time_point now) {
  if (run_->result || run_->state == local_run::phase::running)
    report(durable_errc::lease_lost,
           "the claim is no longer this process's, so the outcome of its run is not recorded");
  revoke_run();
  stop_run(now);
  release_claim();
}

void tracked_job::abandon_claim() {
  if (!has_claim_to_release())
    return;
  report(durable_errc::lease_lost, "the store failed during the shutdown, so the run's outcome is "
                                   "not recorded, and it will count as interrupted");
  release_claim();
}

void tracked_job::release_claim() {
  BOOST_ASSERT(run_ && run_->holds_claim);
  run_->holds_claim = false;
  --context_.held_claims;
  forget_finished_run();
}

void tracked_job::forget_finished_run() {
  if (run_->state == local_run::phase::ended && !run_->holds_claim)
    run_.reset();
}

} // namespace takt::detail::durable
