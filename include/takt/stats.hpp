#pragma once

#include <takt/time_span.hpp>

#include <cstddef>
#include <cstdint>

namespace takt {

/// How long after their deadlines runs began. Percentiles are at most an eighth too high.
struct lateness_stats {
  duration p50{};
  duration p90{};
  duration p99{};
  duration p999{};
  duration max{};
};

/// A consistent snapshot of a scheduler's counts since it was made. Sleeps are not tasks.
struct scheduler_stats {
  std::size_t pending = 0; ///< Accepted and unfinished: waiting, paused or running.
  std::uint64_t completed = 0;
  std::uint64_t failed = 0;
  std::uint64_t cancelled = 0;
  std::uint64_t rejected = 0;
  std::uint64_t runs = 0;     ///< Runs begun.
  std::size_t threads = 0;    ///< Owned threads that are alive.
  std::uint64_t overruns = 0; ///< Runs of fixed-rate tasks that lasted longer than their period.
  lateness_stats lateness{};
  std::uint64_t timeouts = 0; ///< Runs that reached their `timeout`.
};

} // namespace takt
