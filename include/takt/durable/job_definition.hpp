#pragma once

// The values that pass between the protocol, which is compiled, and its Asio-facing headers.

#include <takt/durable_error.hpp>
#include <takt/job_status.hpp>
#include <takt/time_span.hpp>

#include <chrono>
#include <cstdint>
#include <functional>
#include <memory>
#include <optional>
#include <string>
#include <vector>

namespace takt::detail::durable {

class job_runner;

/// A job as this process has declared it.
struct job_definition {
  std::string name{};
  std::string schedule{}; ///< The trigger's `id()`.
  std::function<std::optional<std::chrono::sys_seconds>(std::chrono::sys_seconds)> next_after{};
  bool is_repeatable = false; ///< `at_least_once`
  std::uint64_t max_recoveries = 0;
  std::uint64_t max_attempts = 1; ///< Interrupted attempts do not count.
  duration first_backoff{};
  duration max_backoff{};
  duration jitter{};
  duration max_lateness = (duration::max)();
  std::optional<std::weak_ptr<const void>> owner{};
  std::weak_ptr<job_runner> runner{};
};

using definition_ptr = std::shared_ptr<const job_definition>;

/// The right to make one attempt, which the store has confirmed.
struct claim {
  definition_ptr job;
  std::chrono::sys_seconds occurrence;
  bool is_manual;
  std::uint64_t attempt;
  std::uint64_t fencing_token;
};

/// How a body has ended.
struct attempt_result {
  job_outcome outcome = job_outcome::interrupted;
  std::string error{};
  bool is_last = false; ///< No attempt is to follow a failure.
  std::optional<duration> retry_after{};
};

enum class request_kind : std::uint8_t { status, run_now, pause, resume, forget, shutdown };

struct reply {
  std::optional<durable_errc> error{};
  bool grace_expired = false;
  std::vector<job_status> jobs{};
};

/// One of the `async_*` calls. `complete` is called once, with no lock held.
struct request {
  request_kind kind;
  std::string job{};
  duration grace{};
  std::function<void(reply)> complete{};
};

} // namespace takt::detail::durable
