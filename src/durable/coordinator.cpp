// What a coordinator does on the user's threads.

#include "replica_driver.hpp"
#include "text.hpp"

#include <random>
#include <stdexcept>

#ifdef _WIN32
#include <cstdlib>
#include <process.h>
#else
#include <unistd.h>
#endif

namespace takt::detail::durable {
namespace {

std::string default_replica_name() {
  std::array<char, 128> host{};
#ifdef _WIN32 // There, `gethostname` needs Winsock to have been started.
  std::size_t size = 0;
  ::getenv_s(&size, host.data(), host.size(), "COMPUTERNAME");
  const int process = ::_getpid();
#else
  ::gethostname(host.data(), host.size() - 1);
  const auto process = ::getpid();
#endif
  return to_valid_utf8(host.data(), host.size()) + ':' + std::to_string(process);
}

std::uint64_t random_seed() {
  std::random_device source;
  return std::uint64_t{source()} << 32 | source();
}

} // namespace

std::shared_ptr<coordinator> coordinator::create(std::unique_ptr<job_store> store,
                                                 std::shared_ptr<scheduler_link> link,
                                                 settings config) {
  if (config.replica_name.empty())
    config.replica_name = default_replica_name();
  check_storable("the application's name", config.application, job_record::max_name_size);
  check_storable("replica_name", config.replica_name, job_record::max_name_size);
  if (config.lease < lease_timing::shortest || config.lease > lease_timing::longest)
    throw std::invalid_argument("takt: lease must be from 100 ms to 24 hours");
  const auto driver =
      std::make_shared<replica_driver>(std::move(store), std::move(link), std::move(config));
  driver->start_threads();
  return driver;
}

void coordinator::check(const job_definition& job) {
  check_storable("the job's name", job.name, job_record::max_name_size);
  check_storable("the trigger's id", job.schedule, job_record::max_schedule_size);
}

run_ticket::~run_ticket() {
  if (issuer_)
    issuer_->end_run(claim_, std::move(result_));
}

bool run_ticket::begin() {
  result_ = {job_outcome::interrupted, "its task was destroyed"};
  return issuer_->begin_run(claim_);
}

replica_driver::replica_driver(std::unique_ptr<job_store> store,
                               std::shared_ptr<scheduler_link> link, settings config)
    : store_(std::move(store)),
      link_(std::move(link)),
      application_(std::move(config.application)),
      is_virtual_(link_->virtual_now().has_value()),
      replica_(config.replica_name, config.lease, random_seed()) {}

bool replica_driver::declare(job_definition job, std::shared_ptr<job_runner> runner) {
  job.runner = runner;
  const auto definition = std::make_shared<const job_definition>(std::move(job));
  const lock_type lock{mutex_};
  if (!replica_.context().is_open)
    return false;
  if (!replica_.declare(definition, now().steady))
    throw std::invalid_argument("takt: there is already a job named \"" + definition->name + '"');
  runners_.emplace(definition, std::move(runner));
  notify();
  return true;
}

void replica_driver::submit(request call) {
  const bool closes = call.kind == request_kind::shutdown;
  {
    const lock_type lock{mutex_};
    replica_.submit(std::move(call), now().steady);
    notify();
  }
  if (closes)
    link_->detach();
}

void replica_driver::close() noexcept {
  const lock_type lock{mutex_};
  replica_.close();
  notify();
}

void replica_driver::release() noexcept {
  submit({.kind = request_kind::shutdown, .complete = [this](const reply&) { finish(); }});
  lock_type lock{mutex_};
  auto runners = std::exchange(runners_, {});
  is_released_ = true;
  lock.unlock();
  for (const auto& [definition, runner] : std::exchange(runners, {}))
    runner->stop();
  lock.lock();
  wait_if_last(lock);
}

std::optional<duration> replica_driver::dispatch() {
  lock_type lock{mutex_};
  is_wake_pending_ = false;
  if (is_virtual_)
    step(lock);
  start_runs(lock);
  deliver(lock);
  const time_point next = std::min(replica_.next_call_time(), replica_.next_check_time());
  if (!is_virtual_ || next == never || is_finished_ || is_idle())
    return std::nullopt;
  return time_until(next, now().steady);
}

void replica_driver::collect(job_list& jobs) {
  const lock_type lock{mutex_};
  if (!is_released_)
    replica_.collect(jobs);
}

bool replica_driver::begin_run(const claim& granted) {
  const lock_type lock{mutex_};
  const bool may_begin = replica_.begin_run(granted, now().steady);
  notify();
  return may_begin;
}

void replica_driver::end_run(const claim& granted, attempt_result result) noexcept {
  lock_type lock{mutex_};
  replica_.end_run(granted, std::move(result), now().steady);
  notify();
  wait_if_last(lock);
}

void replica_driver::finish() {
  const lock_type lock{mutex_};
  is_finished_ = true;
  work_changed_.notify_all();
  deadline_changed_.notify_all();
}

clock_reading replica_driver::now() const noexcept {
  return is_virtual_
             ? *link_->virtual_now()
             : clock_reading{std::chrono::steady_clock::now(), std::chrono::system_clock::now()};
}

// A timer on virtual time is work in flight, so none may be left to hold up a drain.
bool replica_driver::is_idle() const {
  return replica_.next_call_time() == never && replica_.context().running_bodies == 0;
}

void replica_driver::notify() noexcept {
  if (is_virtual_)
    return wake_dispatcher();
  work_changed_.notify_all();
  if (replica_.next_check_time() < awaited_check_)
    deadline_changed_.notify_all();
}

void replica_driver::wake_dispatcher() noexcept try {
  if (!is_wake_pending_)
    link_->wake(weak_from_this());
  is_wake_pending_ = true;
} catch (const std::exception&) {
  // Intended: there is no memory or no thread. The next poll tries again.
}

void replica_driver::start_runs(lock_type& lock) {
  // A stop is aimed at the job's scope, so it must not find the job's next run there.
  if (is_stopping_runs_ || !replica_.out().stops.empty())
    return;
  for (const claim& granted : std::exchange(replica_.out().starts, {})) {
    const bool is_wanted = replica_.is_run_wanted(granted);
    lock.unlock();
    const auto refusal = start_run(granted, is_wanted);
    lock.lock();
    if (refusal)
      replica_.on_run_refused(granted, refusal->first, refusal->second);
  }
}

std::optional<std::pair<std::string, bool>> replica_driver::start_run(const claim& granted,
                                                                      bool is_wanted) try {
  run_ticket ticket{shared_from_this(), granted};
  const auto runner = granted.job->runner.lock();
  if (!is_wanted || !runner || runner->start(std::move(ticket)))
    return std::nullopt;
  return std::pair{"it, or the job's executor, is shut down; the job is left to others", true};
} catch (const std::exception& error) {
  return std::pair{error.what(), false};
} catch (...) {
  return std::pair{"an exception of unknown type", false};
}

void replica_driver::deliver(lock_type& lock) {
  outbox& out = replica_.out();
  const auto reports = std::exchange(out.reports, {});
  std::vector<std::shared_ptr<job_runner>> withdrawn;
  for (const definition_ptr& job : std::exchange(out.withdrawn, {}))
    if (auto node = runners_.extract(job))
      withdrawn.push_back(std::move(node.mapped()));
  auto replies = std::exchange(out.replies, {});

  ++deliveries_;
  lock.unlock();
  withdrawn.clear();
  for (const error_report& report : reports)
    link_->report(report.job.empty() ? task_name_for(application_) : report.job,
                  std::make_exception_ptr(report.error));
  lock.lock();
  --deliveries_;
  send_replies(std::move(replies), lock);
}

void replica_driver::send_replies(decltype(outbox::replies) replies, lock_type& lock) {
  lock.unlock();
  for (auto& [complete, result] : std::exchange(replies, {}))
    complete(std::move(result));
  lock.lock();
}

void replica_driver::wait_if_last(lock_type& lock) {
  if (!is_released_ || replica_.context().running_bodies != 0 || std::exchange(has_waited_, true))
    return;
  if (is_virtual_) {
    step(lock);
    return deliver(lock);
  }
  work_changed_.notify_all();
  // The call in progress, a load and a write. The limit is for a store that ignores deadlines.
  const bool has_finished = work_changed_.wait_for(
      lock, 3 * replica_.context().timing.call_timeout(), [this] { return is_finished_; });
  deliver(lock);
  lock.unlock();
  for (std::thread& thread : threads_)
    if (has_finished && thread.get_id() != std::this_thread::get_id())
      thread.join();
  lock.lock();
}

} // namespace takt::detail::durable
