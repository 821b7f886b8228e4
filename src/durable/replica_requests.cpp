// What users and runs ask of a replica.

#include "replica.hpp"

#include "text.hpp"
#include "transitions.hpp"

#include <takt/detail/support/time_math.hpp>

#include <algorithm>
#include <utility>

namespace takt::detail::durable {

bool replica::declare(definition_ptr job, time_point now) {
  entry& item = entry_for(job->name);
  if (const definition_ptr& old = item.job.definition(); old && old->owner && old->owner->expired())
    item.job.withdraw();
  if (item.job.definition())
    return false;
  item.job.declare(std::move(job), now);
  stale_.set(item, now);
  has_new_jobs_ = true;
  return true;
}

void replica::submit(request call, time_point now) {
  if (call.kind == request_kind::shutdown) {
    close();
    const time_point deadline = saturating_add(now, call.grace);
    shutdowns_.push_back({std::move(call), deadline});
    next_check_ = std::min(next_check_, deadline);
    if (is_recovering_)
      next_poll_ = now;
  } else if (call.kind != request_kind::status &&
             !is_storable(call.job, job_record::max_name_size)) {
    context_.answer(call, {durable_errc::no_such_job});
  } else {
    requests_.push_back(std::move(call));
  }
}

void replica::close() {
  if (!std::exchange(context_.is_open, false))
    return;
  for (auto& [name, item] : jobs_)
    if (item.job.revoke_run() && !is_recovering_)
      enqueue(item, finished_);
}

void replica::collect(job_list& jobs) const {
  for (const auto& [name, item] : jobs_)
    if (item.job.definition())
      jobs.emplace_back(name, item.job.figures());
}

// A status must show the declarations and commands that came before it.
bool replica::can_take_requests() const noexcept {
  if (requests_.empty())
    return false;
  if (requests_.front().kind != request_kind::status)
    return status_requests_.empty();
  return context_.open_commands == 0 && (!has_new_jobs_ || is_recovering_);
}

void replica::take_requests(time_point now) {
  if (has_new_jobs_ && requests_.front().kind == request_kind::status)
    return; // While recovering, this load is for the new jobs, and the next one for the status.
  for (; can_take_requests(); requests_.pop_front()) {
    request& call = requests_.front();
    if (call.kind == request_kind::status) {
      status_requests_.push_back(std::move(call));
      continue;
    }
    entry& item = entry_for(call.job);
    item.job.add_command(std::move(call), now + context_.timing.call_timeout());
    stale_.set(item, now);
  }
}

void replica::answer_status(const std::vector<job_record>& records) {
  if (status_requests_.empty())
    return;
  reply result;
  for (const job_record& record : records) {
    if (record.format != job_record::current_format)
      result.jobs.push_back({.name = record.name, .last_error = format_error(record).what()});
    else if (!record.forgotten)
      result.jobs.push_back(to_status(record));
  }
  std::sort(result.jobs.begin(), result.jobs.end(),
            [](const job_status& a, const job_status& b) { return a.name < b.name; });
  for (request& call : std::exchange(status_requests_, {}))
    context_.answer(call, result);
}

void replica::fail_requests(durable_errc reason) {
  for (auto& [name, item] : jobs_)
    item.job.fail_commands(reason);
  for (request& call : std::exchange(status_requests_, {}))
    context_.answer(call, {reason});
  for (request& call : std::exchange(requests_, {}))
    context_.answer(call, {reason});
}

// A replica that claims nothing goes on trying only for the sake of its claims, and only until the
// grace of a shutdown is over.
void replica::give_up_if_closing(durable_errc reason, time_point now) {
  if (context_.is_open && context_.declared_jobs != 0)
    return;
  if (context_.held_claims != 0) {
    const auto is_overdue = [&](const shutdown_request& item) { return item.deadline <= now; };
    if (context_.running_bodies != 0 || std::ranges::none_of(shutdowns_, is_overdue))
      return;
    for (auto& [name, item] : jobs_)
      item.job.abandon_claim();
    for (shutdown_request& waiting : shutdowns_)
      waiting.result.error = reason;
  }
  for (auto& [name, item] : jobs_)
    stale_.set(item, std::nullopt);
  is_recovering_ = has_new_jobs_ = false;
  next_poll_ = now;
}

void replica::finish_shutdowns() {
  if (context_.held_claims != 0 || context_.running_bodies != 0 || is_recovering_ ||
      stale_.first_time() || !requests_.empty())
    return;
  for (shutdown_request& done : std::exchange(shutdowns_, {}))
    context_.answer(done.call, std::move(done.result));
}

bool replica::is_run_wanted(const claim& granted) const {
  return jobs_.at(granted.job->name).job.is_run_wanted();
}

bool replica::begin_run(const claim& granted, time_point now) {
  tracked_job& job = jobs_.at(granted.job->name).job;
  const bool may_begin = job.begin_run(now);
  next_check_ = std::min(next_check_, job.check_run(now));
  return may_begin;
}

void replica::end_run(const claim& granted, attempt_result result, time_point now) {
  entry& item = jobs_.at(granted.job->name);
  item.job.end_run(std::move(result), now);
  if (!item.is_queued)
    file(item);
}

void replica::on_run_refused(const claim& granted, std::string_view details, bool is_permanent) {
  const auto found = jobs_.find(granted.job->name);
  if (found == jobs_.end() || found->second.job.definition() != granted.job || !context_.is_open)
    return;
  found->second.job.note_refusal(details);
  if (is_permanent)
    found->second.job.withdraw();
}

void replica::check_deadlines(time_point now) {
  if (now < next_check_)
    return;
  next_check_ = time_point::max();
  bool is_grace_over = false;
  for (shutdown_request& waiting : shutdowns_) {
    if (waiting.deadline > now)
      next_check_ = std::min(next_check_, waiting.deadline);
    else if (context_.running_bodies != 0 && !std::exchange(waiting.result.grace_expired, true))
      is_grace_over = true;
  }
  if (context_.running_bodies == 0)
    return;
  for (auto& [name, item] : jobs_) {
    if (is_grace_over)
      item.job.stop_run(now);
    next_check_ = std::min(next_check_, item.job.check_run(now));
  }
}

} // namespace takt::detail::durable
