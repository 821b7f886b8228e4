#pragma once

#include "replica.hpp"

#include <takt/detail/support/time_math.hpp>
#include <takt/durable/coordinator.hpp>

#include <array>
#include <condition_variable>
#include <memory>
#include <mutex>
#include <thread>
#include <unordered_map>
#include <utility>

namespace takt::detail::durable {

/// Drives a replica: on two threads of its own, or from `dispatch` on virtual time.
///
/// One lock guards the replica and these members. It is released for the store, and for all that
/// may run user code, except for triggers. Private members need it, unless they say otherwise.
class replica_driver final : public coordinator,
                             public std::enable_shared_from_this<replica_driver> {
public:
  replica_driver(std::unique_ptr<job_store> store, std::shared_ptr<scheduler_link> link,
                 settings config);
  ~replica_driver() override;

  void start_threads();

  bool declare(job_definition job, std::shared_ptr<job_runner> runner) override;
  void submit(request call) override;
  void close() noexcept override;
  void release() noexcept override;
  std::optional<duration> dispatch() override;
  void collect(job_list& jobs) override;

private:
  using lock_type = std::unique_lock<std::mutex>;

  // On the user's threads: coordinator.cpp

  /// These three take the lock.
  bool begin_run(const claim& granted) override;
  void end_run(const claim& granted, attempt_result result) noexcept override;
  void finish();

  [[nodiscard]] clock_reading now() const noexcept;
  [[nodiscard]] bool is_idle() const;
  /// Has the replica looked at, after a change.
  void notify() noexcept;
  void wake_dispatcher() noexcept;
  void start_runs(lock_type& lock);
  /// The lock must not be held. If the run is refused, returns why, and whether that is permanent.
  std::optional<std::pair<std::string, bool>> start_run(const claim& granted, bool is_wanted);
  /// Makes the reports, and then sends the replies.
  void deliver(lock_type& lock);
  static void send_replies(decltype(outbox::replies) replies, lock_type& lock);
  /// After `release` and the last run, the process may be about to exit, and the threads with it.
  void wait_if_last(lock_type& lock);

  // On the driver's threads: driver_threads.cpp

  /// The two threads. They take the lock.
  void serve_store() noexcept;
  void serve_deadlines() noexcept;
  /// Does the work of both, on virtual time.
  void step(lock_type& lock);

  /// Each returns whether it had something to do, and so released the lock.
  bool call_store(lock_type& lock);
  bool hand_over(lock_type& lock);
  bool stop_runs(lock_type& lock);

  std::unique_ptr<job_store> store_;
  const std::shared_ptr<scheduler_link> link_;
  const std::string application_;
  const bool is_virtual_;

  std::mutex mutex_;
  replica replica_;
  std::unordered_map<definition_ptr, std::shared_ptr<job_runner>> runners_;
  std::size_t deliveries_ = 0;
  bool is_wake_pending_ = false;
  bool is_stopping_runs_ = false;
  bool is_stepping_ = false;
  bool is_released_ = false;
  bool has_waited_ = false;
  bool is_finished_ = false;

  std::condition_variable work_changed_;
  std::condition_variable deadline_changed_;
  time_point awaited_check_ = never;
  std::array<std::thread, 2> threads_;
};

} // namespace takt::detail::durable
