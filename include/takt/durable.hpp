#pragma once

#include <takt/detail/config.hpp>
#include <takt/durable/request_op.hpp>
#include <takt/durable/scheduler_bridge.hpp>
#include <takt/durable/task_runner.hpp>
#include <takt/every.hpp>
#include <takt/job_options.hpp>
#include <takt/job_run.hpp>
#include <takt/job_status.hpp>
#include <takt/memory_store.hpp>
#include <takt/scheduler.hpp>
#include <takt/trigger.hpp>

#include <concepts>
#include <memory>
#include <stdexcept>
#include <string>
#include <type_traits>
#include <utility>
#include <vector>

namespace takt {

/// Takes nothing or a `job_run&`. It may return whatever a `task_body` may; a result is discarded.
template <class F>
concept job_body = std::constructible_from<std::decay_t<F>, F> &&
                   (std::invocable<std::decay_t<F>&> || std::invocable<std::decay_t<F>&, job_run&>);

/// Runs jobs that survive a restart, once among all the processes that share a store. Each run is a
/// task of a `scheduler`. Link `takt::durable`; docs/durable.md has the guarantees.
///
/// Every member is thread-safe, and may be called from a job. Calls need the scheduler to exist,
/// but the two may be destroyed in either order.
///
/// Each `async_*` call completes with a `durable_errc` if the store fails, and `on_error` gets the
/// details. Terminal cancellation ends the wait. In both cases the call may still take effect.
class durable_scheduler {
  using done_signature = void(boost::system::error_code);
  using status_signature = void(boost::system::error_code, std::vector<job_status>);
  using default_token = boost::asio::default_completion_token_t<boost::asio::any_io_executor>;
  using request_kind = detail::durable::request_kind;

public:
  /// The type of `get_executor()`.
  using executor_type = boost::asio::any_io_executor;

  /// Does no I/O. Processes with the same store and `application` are one fleet.
  /// @throws std::invalid_argument for a bad name or option.
  template <std::derived_from<job_store> Store>
  durable_scheduler(scheduler& parent, Store store, std::string application,
                    durable_options options = {})
      : parent_(parent),
        application_(std::move(application)),
        bridge_(std::make_shared<detail::durable::scheduler_bridge>(parent)),
        coordinator_(detail::durable::coordinator::create(
            std::make_unique<Store>(std::move(store)), bridge_,
            {application_, std::move(options.replica_name), options.lease.get("lease")})) {
    try {
      detail::engine& engine = detail::access::engine_of(parent);
      const auto lock = engine.lock();
      engine.jobs.add_source(coordinator_);
    } catch (...) {
      coordinator_->release();
      throw;
    }
  }

  durable_scheduler(const durable_scheduler&) = delete;
  durable_scheduler& operator=(const durable_scheduler&) = delete;

  /// Asks runs to stop, and does not wait for them. It does wait for the store to take what is
  /// still to be written; if a run is in progress, that run waits instead, as it ends.
  ~durable_scheduler() { coordinator_->release(); }

  /// Declares a job, and keeps the scheduler's context running until a shutdown. Does no I/O.
  /// `instants.next_after` is called on the store's thread, and must neither block nor call takt.
  ///
  /// @throws std::invalid_argument for a bad argument, a name that is taken or the zone "local".
  /// @throws rejected_error after a shutdown of this object or the scheduler.
  template <durable_trigger Trigger, job_body F>
  void schedule(std::string name, Trigger instants, delivery on_crash, F&& body,
                job_options options = {}) {
    detail::durable::job_definition job = define(name, on_crash, options);
    job.schedule = std::string{instants.id()};
    job.next_after = [shared = std::make_shared<Trigger>(std::move(instants))](auto time) {
      return shared->next_after(time);
    };
    detail::durable::coordinator::check(job);
    task_options for_runs{.name = std::move(name),
                          .executor = std::move(options.executor),
                          .owner = std::move(options.owner),
                          .timeout = options.timeout};
    declare(std::move(job),
            std::make_shared<detail::durable::body_runner<std::decay_t<F>>>(
                parent_, std::move(for_runs), options.retry, std::forward<F>(body)));
  }

  /// Completes with `void(error_code, std::vector<job_status>)`: all of the application's jobs in
  /// the store, by name. It reflects every earlier call on this object.
  template <boost::asio::completion_token_for<status_signature> Token = default_token>
  auto async_status(Token&& token = {}) {
    return async_request<status_signature, Token>({request_kind::status}, token);
  }

  // These four work on any job in the store, declared here or not.

  /// Adds one run, after any that is in progress and after any pause. Calls before it starts add no
  /// more, and an occurrence that is due by then serves for it.
  /// Completes with `void(error_code)` once that is stored, or with `durable_errc::no_such_job`.
  template <boost::asio::completion_token_for<done_signature> Token = default_token>
  auto async_run_now(std::string name, Token&& token = {}) {
    return async_request<done_signature, Token>({request_kind::run_now, std::move(name)}, token);
  }

  /// Keeps every process from claiming the job. A run in progress goes on.
  /// Completes as `async_run_now` does.
  template <boost::asio::completion_token_for<done_signature> Token = default_token>
  auto async_pause(std::string name, Token&& token = {}) {
    return async_request<done_signature, Token>({request_kind::pause, std::move(name)}, token);
  }

  /// Undoes `async_pause`. An overdue job runs once.
  /// Completes as `async_run_now` does.
  template <boost::asio::completion_token_for<done_signature> Token = default_token>
  auto async_resume(std::string name, Token&& token = {}) {
    return async_request<done_signature, Token>({request_kind::resume, std::move(name)}, token);
  }

  /// Ends the job in every process. A run in progress goes on. A later `schedule` begins afresh,
  /// except that fencing tokens keep growing.
  /// Completes as `async_run_now` does.
  template <boost::asio::completion_token_for<done_signature> Token = default_token>
  auto async_forget(std::string name, Token&& token = {}) {
    return async_request<done_signature, Token>({request_kind::forget, std::move(name)}, token);
  }

  /// Claims nothing more. Completes with `void(error_code)` once the runs in progress have ended
  /// and their outcomes are stored. After `grace` it asks them to stop, and the code is
  /// `asio::error::timed_out`. The scheduler is left running, and the calls above still work.
  /// @throws std::invalid_argument for a NaN.
  template <boost::asio::completion_token_for<done_signature> Token = default_token>
  auto async_shutdown(time_span grace, Token&& token = {}) {
    return async_request<done_signature, Token>(
        {.kind = request_kind::shutdown, .grace = detail::or_zero(grace, "grace")}, token);
  }

  /// The scheduler's.
  [[nodiscard]] executor_type get_executor() const { return parent_.get_executor(); }

private:
  static detail::durable::job_definition define(const std::string& name, delivery on_crash,
                                                const job_options& options) {
    const backoff& retry = options.retry;
    detail::check_backoff(retry);
    if (options.max_recoveries < 0)
      throw std::invalid_argument("takt: max_recoveries must not be negative");
    return {.name = name,
            .is_repeatable = on_crash == at_least_once,
            .max_recoveries = static_cast<std::uint64_t>(options.max_recoveries),
            .max_attempts = retry.attempts,
            .first_backoff = retry.first.get(),
            .max_backoff = retry.max.get(),
            .jitter = detail::not_negative(options.jitter.value_or(time_span{}), "jitter"),
            .max_lateness =
                detail::positive(options.max_lateness.value_or((duration::max)()), "max_lateness"),
            .owner = options.owner};
  }

  void declare(detail::durable::job_definition job,
               std::shared_ptr<detail::durable::job_runner> runner) {
    bridge_->attach(application_, coordinator_);
    if (coordinator_->declare(std::move(job), std::move(runner)))
      return;
    bridge_->detach();
    throw rejected_error{rejection::shut_down};
  }

  template <class Signature, class Token>
  auto async_request(detail::durable::request call, std::remove_reference_t<Token>& token) {
    const executor_type executor = get_executor();
    bridge_->read_clocks();
    return boost::asio::async_compose<Token, Signature>(
        detail::durable::request_op<std::same_as<Signature, status_signature>>{
            coordinator_, std::move(call),
            std::make_shared<blocking_queue<detail::durable::reply>>(executor)},
        token, executor);
  }

  scheduler& parent_;
  const std::string application_;
  const std::shared_ptr<detail::durable::scheduler_bridge> bridge_;
  const std::shared_ptr<detail::durable::coordinator> coordinator_;
};

} // namespace takt
