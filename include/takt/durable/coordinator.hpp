#pragma once

// The interface of the compiled library. It has no Asio types, so the library works with whatever
// version and configuration of Asio the program has.

#include <takt/detail/support/job_figures.hpp>
#include <takt/durable/job_definition.hpp>
#include <takt/job_store.hpp>

#include <exception>
#include <memory>
#include <optional>
#include <string>
#include <utility>

namespace takt::detail::durable {

class coordinator;

/// The name under which `tasks()` lists a `durable_scheduler`, and its store's errors are reported.
inline std::string task_name_for(const std::string& application) {
  return "durable jobs: " + application;
}

/// A reading of the scheduler's two clocks.
struct clock_reading {
  time_point steady;
  wall_time_point wall;
};

/// Ties a claim to the task that runs it. Its destructor ends the run, so that no way of losing the
/// task can leave the claim held. If the body never began, the occurrence goes back to the fleet.
class run_ticket {
public:
  run_ticket(std::shared_ptr<coordinator> issuer, claim granted) noexcept
      : issuer_(std::move(issuer)), claim_(std::move(granted)) {}
  run_ticket(run_ticket&&) noexcept = default;
  ~run_ticket();

  [[nodiscard]] const claim& get_claim() const noexcept { return claim_; }

  /// Whether the body may begin. If so, it counts as interrupted until `result` says otherwise.
  [[nodiscard]] bool begin();
  [[nodiscard]] attempt_result& result() noexcept { return result_; }

private:
  std::shared_ptr<coordinator> issuer_;
  claim claim_;
  attempt_result result_{};
};

/// Runs one job's body as a task.
class job_runner {
public:
  virtual ~job_runner() = default;

  /// Returns false if the scheduler will never take a task of this job again. Throws for a
  /// refusal that may pass.
  virtual bool start(run_ticket ticket) = 0;
  /// Asks the run to stop.
  virtual void stop() noexcept = 0;
};

/// What a coordinator needs of the scheduler. Every member may outlive the scheduler.
class scheduler_link {
public:
  virtual ~scheduler_link() = default;

  /// The virtual time, or nothing on the real clock. It stands still once the scheduler has
  /// stopped.
  virtual std::optional<clock_reading> virtual_now() noexcept = 0;
  /// No more runs will start, so `run()` need no longer be kept going.
  virtual void detach() noexcept = 0;
  /// Has `dispatch` called soon, on the scheduler's executor.
  virtual void wake(std::weak_ptr<coordinator> target) = 0;
  /// Calls `on_error`.
  virtual void report(const std::string& job, const std::exception_ptr& error) noexcept = 0;
};

/// Runs the protocol for one `durable_scheduler`. Every member is thread-safe.
///
/// On the real clock it has two threads: one calls the store, and one asks runs to stop, which must
/// not wait for a store call. On virtual time it has none, and `dispatch` does their work.
class coordinator : public job_source {
public:
  struct settings {
    std::string application;
    std::string replica_name;
    duration lease;
  };

  /// @throws std::invalid_argument for a bad setting.
  static std::shared_ptr<coordinator> create(std::unique_ptr<job_store> store,
                                             std::shared_ptr<scheduler_link> link, settings config);

  /// Throws `std::invalid_argument` for a bad name or schedule.
  static void check(const job_definition& job);

  virtual ~coordinator() = default;

  /// Returns false after `close`.
  /// @throws std::invalid_argument if the name is taken.
  virtual bool declare(job_definition job, std::shared_ptr<job_runner> runner) = 0;
  virtual void submit(request call) = 0;

  /// Claims nothing more, but sees the runs in progress through.
  virtual void close() noexcept = 0;

  /// For the owner's destructor: closes, and asks runs to stop. Whoever finishes last, this call or
  /// a run, waits until the outcomes are stored.
  virtual void release() noexcept = 0;

  /// Starts the runs that have been claimed, and makes the reports that are waiting. On virtual
  /// time, returns how long it may be until the next call.
  virtual std::optional<duration> dispatch() = 0;

private:
  friend run_ticket;

  virtual bool begin_run(const claim& granted) = 0;
  virtual void end_run(const claim& granted, attempt_result result) noexcept = 0;
};

} // namespace takt::detail::durable
