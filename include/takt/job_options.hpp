#pragma once

#include <takt/detail/config.hpp>
#include <takt/detail/support/weak_owner.hpp>
#include <takt/policies.hpp>
#include <takt/time_span.hpp>

#include <boost/asio/any_io_executor.hpp>

#include <chrono>
#include <cstdint>
#include <memory>
#include <optional>
#include <string>

namespace takt {

/// What becomes of an occurrence whose run is interrupted, as by a crash.
enum class delivery : std::uint8_t {
  at_least_once, ///< It runs again, up to `job_options::max_recoveries` times.
  at_most_once   ///< It does not.
};

/// Short for `delivery::at_least_once`.
inline constexpr delivery at_least_once = delivery::at_least_once;
/// Short for `delivery::at_most_once`.
inline constexpr delivery at_most_once = delivery::at_most_once;

/// Options of one durable job. The first three are those of `task_options`.
struct job_options {
  /// Where its runs go. By default, the scheduler's executor.
  boost::asio::any_io_executor executor{};
  /// Kept alive during each run. Once it has expired, this process leaves the job to others.
  std::optional<detail::weak_owner> owner{};
  /// Asks a run to stop once it has lasted this long.
  std::optional<time_span> timeout{};
  /// The most that is added to each occurrence. The amount follows from the name and the
  /// occurrence, so it is the same in every process.
  std::optional<time_span> jitter{};
  /// Further attempts after a throw. The wait is stored, and any process may make the next one.
  backoff retry{.attempts = 1};
  /// An occurrence that cannot be claimed within this time is skipped, and reported.
  std::optional<time_span> max_lateness{};
  /// How many times `at_least_once` starts an occurrence again. There is a limit because the run
  /// may be what kills the process.
  int max_recoveries = 3;
};

/// Options of a `durable_scheduler`.
struct durable_options {
  /// How long a claim outlasts its last renewal: from 100 ms to a day. The store is polled, and
  /// claims are renewed, six times per lease.
  time_span lease = std::chrono::seconds{30};
  /// What operators see as the holder of a claim, before a random suffix. By default, the host's
  /// name and the process id.
  std::string replica_name{};
};

} // namespace takt
