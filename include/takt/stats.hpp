#pragma once

#include <takt/detail/support/lateness_histogram.hpp>
#include <takt/time_span.hpp>

#include <algorithm>
#include <array>
#include <chrono>
#include <cstddef>
#include <cstdint>
#include <stdexcept>

namespace takt {

/// How long after their deadlines runs began.
struct lateness_stats {
  /// The upper limits of all but the last of `buckets`, from 100 microseconds to a minute.
  static constexpr std::array<duration, 18> bounds = [] {
    using namespace std::chrono_literals;
    return std::array<duration, 18>{100us, 250us, 500us, 1ms, 2500us, 5ms, 10ms, 25ms, 50ms,
                                    100ms, 250ms, 500ms, 1s,  2500ms, 5s,  10s,  30s,  60s};
  }();

  duration p50{};  ///< The median. Percentiles are never too low, and at most an eighth too high.
  duration p90{};  ///< The 90th percentile.
  duration p99{};  ///< The 99th.
  duration p999{}; ///< The 99.9th.
  /// Exact, except in the difference of two snapshots, where it is like a percentile.
  duration max{};
  std::uint64_t count = 0; ///< Runs.
  /// Floating, because a busy scheduler's sum can pass the 292 years of a `duration`.
  std::chrono::duration<double, std::nano> sum{};
  /// `buckets[i]` counts the runs that were later than `bounds[i - 1]`, and at most `bounds[i]`
  /// late.
  std::array<std::uint64_t, bounds.size() + 1> buckets{};
  /// Not for users: the finer counts behind the percentiles.
  detail::lateness_histogram histogram{};
};

/// A consistent snapshot of a scheduler's counts since it was made. Sleeps are not tasks.
struct scheduler_stats {
  std::size_t pending = 0;     ///< Accepted and unfinished: waiting, paused or running.
  std::uint64_t completed = 0; ///< Tasks that have completed.
  std::uint64_t failed = 0;    ///< Tasks that have failed.
  std::uint64_t cancelled = 0; ///< Tasks that have been cancelled.
  std::uint64_t rejected = 0;  ///< Tasks that were refused.
  std::uint64_t runs = 0;      ///< Runs begun.
  std::size_t threads = 0;     ///< Owned threads that are alive and run bodies.
  std::uint64_t overruns = 0;  ///< Runs of fixed-rate tasks that lasted longer than their period.
  lateness_stats lateness{};   ///< Of the runs.
  std::uint64_t timeouts = 0;  ///< Runs that reached their `timeout`.
};

namespace detail {

/// Leaves the percentiles as they are.
inline void record(lateness_stats& stats, duration lateness) noexcept {
  std::size_t bucket = 0;
  while (bucket < lateness_stats::bounds.size() && lateness > lateness_stats::bounds[bucket])
    ++bucket;
  ++stats.buckets[bucket];
  ++stats.count;
  stats.sum += lateness;
  stats.max = (std::max)(stats.max, lateness);
  stats.histogram.record(lateness);
}

inline void update_percentiles(lateness_stats& stats) noexcept {
  const auto at = [&stats](std::uint64_t per_mille) {
    return (std::min)(stats.histogram.percentile(per_mille), stats.max);
  };
  stats.p50 = at(500);
  stats.p90 = at(900);
  stats.p99 = at(990);
  stats.p999 = at(999);
  stats.max = at(1000);
}

/// Takes from a count what it was before.
inline void subtract_count(std::uint64_t& later, std::uint64_t earlier) {
  if (later < earlier)
    throw std::invalid_argument("takt: in later - earlier, earlier must be an earlier snapshot of "
                                "the same scheduler");
  later -= earlier;
}

} // namespace detail

/// The figures of the runs that began between two snapshots of one scheduler.
/// @throws std::invalid_argument if a count would be negative.
[[nodiscard]] inline lateness_stats operator-(lateness_stats later, const lateness_stats& earlier) {
  detail::subtract_count(later.count, earlier.count);
  for (std::size_t bucket = 0; bucket < later.buckets.size(); ++bucket)
    detail::subtract_count(later.buckets[bucket], earlier.buckets[bucket]);
  later.sum -= earlier.sum;
  later.histogram.subtract(earlier.histogram);
  detail::update_percentiles(later);
  return later;
}

/// What happened between two snapshots of one scheduler. `pending` and `threads` are `later`'s.
/// @throws std::invalid_argument if a count would be negative.
[[nodiscard]] inline scheduler_stats operator-(scheduler_stats later,
                                               const scheduler_stats& earlier) {
  using stats = scheduler_stats;
  for (const auto count : {&stats::completed, &stats::failed, &stats::cancelled, &stats::rejected,
                           &stats::runs, &stats::overruns, &stats::timeouts})
    detail::subtract_count(later.*count, earlier.*count);
  later.lateness = later.lateness - earlier.lateness;
  return later;
}

} // namespace takt
