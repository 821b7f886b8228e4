// The store's side of a replica. Its runs and its users' calls are in replica_requests.cpp.

#include "replica.hpp"

#include "transitions.hpp"

#include <boost/assert.hpp>

#include <algorithm>
#include <tuple>
#include <utility>

namespace takt::detail::durable {
namespace {

// Keeps each call well inside its deadline, however many jobs there are.
constexpr std::size_t max_writes = 1000;

std::string random_suffix(std::mt19937_64& random) {
  std::string suffix = "#";
  for (std::uint64_t bits = random(); suffix.size() <= 12; bits >>= 5)
    suffix += "0123456789abcdefghjkmnpqrstvwxyz"[bits % 32];
  return suffix;
}

} // namespace

replica::replica(const std::string& name, duration lease, std::uint64_t seed)
    : random_(seed), context_{.holder = name + random_suffix(random_), .timing = {lease}} {}

replica::entry& replica::entry_for(const std::string& name) {
  if (const auto found = jobs_.find(name); found != jobs_.end())
    return found->second;
  return jobs_.emplace(name, entry{{name, context_}}).first->second;
}

void replica::enqueue(entry& item, std::vector<entry*>& queue) {
  if (!std::exchange(item.is_queued, true))
    queue.push_back(&item);
}

// Puts a job that has been dealt with where its next need will find it. It may be destroyed.
void replica::file(entry& item) {
  item.is_queued = false;
  due_.set(item, item.reload_at ? std::nullopt : item.job.next_claim_time());
  if (item.reload_at || is_recovering_)
    return;
  if (item.job.has_claim_to_release())
    enqueue(item, finished_);
  else if (item.job.is_unused())
    jobs_.erase(jobs_.find(item.job.name()));
}

bool replica::needs_polls() const noexcept {
  return (context_.is_open && context_.declared_jobs != 0) || context_.held_claims != 0 ||
         is_recovering_;
}

// When the store's clock may first show the time of the next claim. A load then finds out.
time_point replica::claim_wakeup() const {
  const std::optional<store_time> due = due_.first_time();
  if (!due || context_.room_for_runs() == 0 || is_recovering_)
    return time_point::max();
  const auto limit = std::chrono::floor<std::chrono::microseconds>(lease_timing::longest);
  return context_.clock.sent + std::clamp(*due - context_.clock.now, -limit, limit);
}

time_point replica::next_call_time() const {
  if (call_)
    return time_point::max();
  if (can_take_requests() || !undecided_.empty() || !finished_.empty())
    return time_point::min();
  const time_point reload =
      is_recovering_ ? time_point::max() : stale_.first_time().value_or(time_point::max());
  return std::min({needs_polls() ? next_poll_ : time_point::max(), reload, claim_wakeup()});
}

const next_call* replica::begin_call(time_point now) {
  BOOST_ASSERT(!call_);
  // Outcomes wait for a load that is due, so that they share a write with the claims that follow.
  if (!prepare_swap() && !prepare_load(now)) {
    undecided_ = std::exchange(finished_, {});
    if (!prepare_swap()) {
      finish_shutdowns();
      return nullptr;
    }
  }
  call_sent_ = now;
  return &*call_;
}

void replica::end_call(call_result result, time_point now) {
  if (auto* const snapshot = std::get_if<job_snapshot>(&result))
    on_loaded(std::move(*snapshot), now);
  else if (const auto* const written = std::get_if<std::vector<bool>>(&result))
    on_swapped(*written, now);
  else
    on_failed(std::get<durable_error>(result), now);
}

bool replica::prepare_load(time_point now) {
  const bool has_requests = can_take_requests();
  if (has_requests)
    take_requests(now);
  const bool wants_all = !status_requests_.empty() || (needs_polls() && now >= next_poll_) ||
                         (is_recovering_ && has_requests);
  if (is_recovering_ && !wants_all)
    return false;

  std::vector<std::string> names;
  stale_.take(wants_all ? time_point::max() : now, names);
  if (wants_all) {
    names.clear();
  } else if (now >= claim_wakeup()) {
    const store_time latest = context_.clock.now + std::chrono::ceil<std::chrono::microseconds>(
                                                       now - context_.clock.sent);
    due_.take(latest, names, context_.room_for_runs(), random_());
  }
  if (!wants_all && names.empty())
    return false;
  std::sort(names.begin(), names.end());
  names.erase(std::unique(names.begin(), names.end()), names.end());
  has_new_jobs_ = false;
  call_ = {.names = std::move(names)};
  return true;
}

void replica::on_loaded(job_snapshot snapshot, time_point now) {
  const std::vector<std::string> names = std::exchange(call_, std::nullopt)->names;
  context_.clock = {snapshot.now, call_sent_, now};
  ++loads_;
  for (job_record& record : snapshot.records) {
    if (record.format != job_record::current_format)
      continue;
    if (const char* const field = find_bad_field(record)) {
      record.format = job_record::unreadable_format;
      record.last_error = field;
    }
  }
  if (names.empty()) {
    next_poll_ = now + context_.timing.poll();
    is_recovering_ = false;
    answer_status(snapshot.records);
  }
  undecided_ = std::exchange(finished_, {});
  const auto observe = [&](entry& item, job_record&& record) {
    if (std::exchange(item.last_load, loads_) == loads_)
      return;
    item.job.observe(std::move(record));
    enqueue(item, undecided_);
  };
  for (job_record& record : snapshot.records)
    if (const auto found = jobs_.find(record.name); found != jobs_.end())
      observe(found->second, std::move(record));
  // The rest have no record.
  if (names.empty())
    for (auto& [name, item] : jobs_)
      observe(item, {});
  for (const std::string& name : names)
    if (const auto found = jobs_.find(name); found != jobs_.end())
      observe(found->second, {});
}

bool replica::prepare_swap() {
  std::vector<job_write> writes;
  while (!undecided_.empty() && writes.size() < max_writes) {
    entry& item = *undecided_.back();
    undecided_.pop_back();
    if (std::optional<job_write> write = item.job.decide()) {
      write->record.version = static_cast<std::int64_t>(random_() >> 1 | 1);
      writes.push_back(*std::move(write));
    } else {
      file(item);
    }
  }
  if (writes.empty())
    return false;
  std::sort(writes.begin(), writes.end(),
            [](const job_write& a, const job_write& b) { return a.record.name < b.record.name; });
  call_ = {.writes = std::move(writes)};
  return true;
}

void replica::on_swapped(const std::vector<bool>& written, time_point now) {
  std::vector<job_write> writes = std::exchange(call_, std::nullopt)->writes;
  BOOST_ASSERT(written.size() == writes.size());
  bool is_locked_out = false;
  for (std::size_t i = 0; i < writes.size(); ++i) {
    entry& item = jobs_.at(writes[i].record.name);
    if (written[i])
      item.job.on_written(std::move(writes[i].record), call_sent_, now);
    else
      stale_.set(item, item.job.on_refused(now));
    is_locked_out |= item.job.is_locked_out();
    file(item);
  }
  if (is_locked_out && !context_.is_open) {
    fail_requests(durable_errc::store_timed_out);
    give_up_if_closing(durable_errc::store_timed_out, now);
  }
  // On too few threads, the run that has waited longest goes first.
  std::sort(out().starts.begin(), out().starts.end(), [](const claim& a, const claim& b) {
    return std::tie(a.occurrence, a.job->name) < std::tie(b.occurrence, b.job->name);
  });
}

void replica::on_failed(const durable_error& error, time_point now) {
  const std::vector<job_write> writes = std::exchange(call_, std::nullopt)->writes;
  for (const job_write& write : writes)
    jobs_.at(write.record.name).job.on_unknown_outcome();
  for (auto& [name, item] : jobs_)
    item.is_queued = false;
  undecided_.clear();
  finished_.clear();

  // The first failure may be no more than a connection that the server closed while it was idle.
  const duration quiet = 2 * (context_.timing.poll() + context_.timing.call_timeout());
  const bool is_first = !last_failure_ || now - *last_failure_ > quiet;
  last_failure_ = now;
  is_recovering_ = true;
  has_new_jobs_ = context_.declared_jobs != 0; // Some may not have been stored.
  next_poll_ = is_first ? now : now + context_.timing.error_pause();
  if (throttle_.admits(error.reason(), now, std::max<duration>(quiet, std::chrono::minutes{1})))
    out().reports.push_back({{}, error});
  const bool deserves_retry = is_first && error.reason() == durable_errc::store_unreachable;
  if (!deserves_retry || !writes.empty()) // A command that may have been stored is not repeated.
    fail_requests(error.reason());
  if (!deserves_retry)
    give_up_if_closing(error.reason(), now);
}

} // namespace takt::detail::durable
