// What a coordinator does on its own threads.

#include "replica_driver.hpp"

#include <takt/detail/support/block_until.hpp>

namespace takt::detail::durable {
namespace {

void sleep_until(std::condition_variable& event, std::unique_lock<std::mutex>& lock,
                 time_point time) {
  if (time > std::chrono::steady_clock::now())
    event.wait_until(lock, within_a_day(time));
}

} // namespace

void replica_driver::start_threads() try {
  if (is_virtual_)
    return;
  threads_[0] = std::thread{&replica_driver::serve_deadlines, shared_from_this()};
  threads_[1] = std::thread{&replica_driver::serve_store, shared_from_this()};
} catch (...) {
  const lock_type lock{mutex_};
  is_finished_ = true;
  deadline_changed_.notify_all();
  throw;
}

// The threads share this object, so this may be one of them.
replica_driver::~replica_driver() {
  for (std::thread& thread : threads_)
    if (thread.joinable())
      thread.detach();
}

void replica_driver::serve_store() noexcept {
  lock_type lock{mutex_};
  while (!is_finished_) {
    const bool has_called = call_store(lock);
    if (!hand_over(lock) && !has_called)
      sleep_until(work_changed_, lock, replica_.next_call_time());
  }
  lock.unlock();
  store_.reset();
}

void replica_driver::serve_deadlines() noexcept {
  lock_type lock{mutex_};
  while (!is_finished_) {
    if (stop_runs(lock))
      continue;
    awaited_check_ = replica_.next_check_time();
    sleep_until(deadline_changed_, lock, awaited_check_);
  }
}

// Renewals come first, so that time which a body has spent costs no lease.
void replica_driver::step(lock_type& lock) {
  if (std::exchange(is_stepping_, true))
    return;
  while (call_store(lock) || stop_runs(lock)) {
  }
  is_stepping_ = false;
}

bool replica_driver::call_store(lock_type& lock) {
  const clock_reading start = now();
  const next_call* const call = replica_.begin_call(start.steady);
  if (!call)
    return false;
  const store_call about{
      application_, std::chrono::steady_clock::now() + replica_.context().timing.call_timeout(),
      std::chrono::floor<std::chrono::microseconds>(start.wall)};
  lock.unlock();
  call_result result = make_call(*store_, about, *call);
  lock.lock();
  replica_.end_call(std::move(result), now().steady);
  return true;
}

bool replica_driver::hand_over(lock_type& lock) {
  outbox& out = replica_.out();
  if (!out.stops.empty())
    deadline_changed_.notify_all();
  if (!out.starts.empty() || !out.withdrawn.empty() || !out.reports.empty())
    wake_dispatcher();
  // A caller should have seen the details of an error by the time its call completes.
  const bool awaits_reports = !is_released_ && (!out.reports.empty() || deliveries_ != 0);
  if (out.replies.empty())
    return false;
  if (awaits_reports)
    wake_dispatcher();
  else
    send_replies(std::exchange(out.replies, {}), lock);
  return !awaits_reports;
}

bool replica_driver::stop_runs(lock_type& lock) {
  replica_.check_deadlines(now().steady);
  auto jobs = std::exchange(replica_.out().stops, {});
  if (jobs.empty())
    return false;
  is_stopping_runs_ = true;
  lock.unlock();
  for (const definition_ptr& job : std::exchange(jobs, {}))
    if (const auto runner = job->runner.lock())
      runner->stop();
  lock.lock();
  is_stopping_runs_ = false;
  wake_dispatcher();
  return true;
}

} // namespace takt::detail::durable
