#pragma once

#include <takt/durable/coordinator.hpp>
#include <takt/job_run.hpp>
#include <takt/scope.hpp>

#include <boost/asio/awaitable.hpp>

#include <concepts>
#include <exception>
#include <functional>
#include <memory>
#include <string>
#include <type_traits>
#include <utility>

namespace takt::detail::durable {

/// Submits each run of a job to a scope that has the job's options. `Result` is `void` or
/// `awaitable<void>`, so however many jobs a program has, it compiles two kinds of task at most.
template <class Result>
class task_runner : public job_runner, public std::enable_shared_from_this<task_runner<Result>> {
public:
  task_runner(scheduler& parent, task_options options, const backoff& retry)
      : name_(options.name), retry_if_(retry), runs_(parent, std::move(options)) {}

  bool start(run_ticket ticket) final try {
    runs_.submit(attempt{std::move(ticket), this->shared_from_this()});
    return true;
  } catch (const rejected_error& refusal) {
    if (refusal.reason() == rejection::full)
      throw;
    return false;
  }

  void stop() noexcept final { runs_.cancel(); }

private:
  virtual Result invoke(job_run& run) = 0;

  // For the exception that is being handled. Any exception after a cancellation is an interruption,
  // as the body may have stopped in its own way.
  void note_failure(const run_context& task, attempt_result& result) {
    std::exception_ptr error = std::current_exception();
    visit_message(error, [&result](const char* message) { result.error = message; });
    try {
      task.throw_if_stopped();
    } catch (const cancelled_error&) {
      result = {job_outcome::interrupted, "it was asked to stop: " + result.error};
      return;
    } catch (const boost::system::system_error&) {
      result.error.insert(0, "it timed out: ");
      if (classify(error) == error_kind::aborted)
        error = std::current_exception();
    }
    result.outcome = job_outcome::failed;
    const auto report = [this](const std::exception_ptr& thrown) {
      runs_.report_error({.name = text_for_hook(name_), .state = task_state::running}, thrown);
    };
    result.is_last = result.is_last || !retry_if_.allows(error, report);
  }

  // An exception is passed on, so that hooks and `on_error` see it as they would for any task.
  struct attempt {
    void operator()(run_context& task)
      requires std::is_void_v<Result>
    {
      if (!ticket.begin())
        return;
      auto run = access::make<job_run>(task, ticket.get_claim(), ticket.result());
      try {
        runner->invoke(run);
      } catch (...) {
        runner->note_failure(task, ticket.result());
        throw;
      }
      ticket.result() = {job_outcome::succeeded};
    }

    Result operator()(run_context& task)
      requires(!std::is_void_v<Result>)
    {
      if (!ticket.begin())
        co_return;
      auto run = access::make<job_run>(task, ticket.get_claim(), ticket.result());
      try {
        co_await runner->invoke(run);
      } catch (...) {
        runner->note_failure(task, ticket.result());
        throw;
      }
      ticket.result() = {job_outcome::succeeded};
    }

    run_ticket ticket;
    std::shared_ptr<task_runner> runner;
  };

  const std::string name_;
  const retry_condition retry_if_;
  scope runs_;
};

/// A job's body and its run, as a callable without arguments, which is what takt's traits know.
template <class F>
struct bound_body {
  decltype(auto) operator()() const {
    if constexpr (std::invocable<F&>)
      return std::invoke(body);
    else
      return std::invoke(body, run);
  }

  F& body;
  job_run& run;
};

template <class F>
using runner_result = std::conditional_t<is_coroutine<bound_body<F>>, asio::awaitable<void>, void>;

/// Holds the body `F`, and discards its results.
template <class F>
class body_runner final : public task_runner<runner_result<F>> {
public:
  template <class G>
  body_runner(scheduler& parent, task_options options, const backoff& retry, G&& body)
      : task_runner<runner_result<F>>(parent, std::move(options), retry),
        body_(std::forward<G>(body)) {
    throw_if_empty(body_);
  }

private:
  runner_result<F> invoke(job_run& run) override {
    const bound_body<F> call{body_, run};
    check_body(call);
    if constexpr (is_coroutine<bound_body<F>>)
      return discard_result(as_awaitable(call()));
    else
      static_cast<void>(call());
  }

  template <class T>
  static asio::awaitable<void> discard_result(asio::awaitable<T> work) {
    static_cast<void>(co_await std::move(work));
  }

  F body_;
};

} // namespace takt::detail::durable
