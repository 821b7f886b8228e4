#pragma once

// When a task runs next. Plain arithmetic: no Asio, lock or clock.

#include <takt/detail/support/time_math.hpp>
#include <takt/policies.hpp>

#include <algorithm>
#include <cstdint>
#include <stdexcept>

namespace takt::detail {

struct next_run {
  time_point due;
  duration wait{};          ///< The delay or period that led here, which bounds the slack.
  std::uint64_t missed = 0; ///< Runs that were passed over on the way.
};

/// The run that follows when the grid's next point is `point` and the task is free at `now`. A run
/// that can still start within `jitter` of its point has not been missed.
constexpr next_run next_fixed_rate_run(time_point point, duration period, missed_runs policy,
                                       time_point now, duration jitter = {}) noexcept {
  if (saturating_add(point, jitter) >= now || policy == missed_runs::catch_up)
    return {point, period};
  if (policy == missed_runs::shift)
    return {now, period};
  const auto passed = (now - point - duration{1}) / period;
  return {saturating_add(point + passed * period, period), period,
          static_cast<std::uint64_t>(passed) + 1};
}

/// The one run that stands for all those from `point` to `now`, after a pause.
constexpr next_run after_pause(time_point point, duration period, missed_runs policy,
                               time_point now) noexcept {
  if (policy == missed_runs::shift)
    return {now, period};
  const auto passed = (now - point) / period;
  return {point + passed * period, period, static_cast<std::uint64_t>(passed)};
}

/// SplitMix64. Unlike the standard distributions, it gives the same waits on every platform.
class jitter_source {
public:
  explicit constexpr jitter_source(std::uint64_t seed) noexcept : state_(seed) {}

  /// From zero to `most`, inclusive.
  constexpr duration up_to(duration most) noexcept {
    std::uint64_t bits = state_ += 0x9e3779b97f4a7c15;
    bits = (bits ^ (bits >> 30)) * 0xbf58476d1ce4e5b9;
    bits = (bits ^ (bits >> 27)) * 0x94d049bb133111eb;
    bits ^= bits >> 31;
    return duration{
        static_cast<duration::rep>(bits % (static_cast<std::uint64_t>(most.count()) + 1))};
  }

private:
  std::uint64_t state_;
};

/// The waits between the attempts of one `retry`.
class backoff_sequence {
public:
  explicit backoff_sequence(const backoff& policy)
      : max_(not_negative(policy.max, "backoff::max")),
        ceiling_(std::min(not_negative(policy.first, "backoff::first"), max_)),
        retries_(policy.attempts - 1) {
    if (policy.attempts == std::uint64_t{0})
      throw std::invalid_argument("takt: backoff::attempts must be at least 1");
  }

  [[nodiscard]] bool exhausted() const noexcept { return retries_ == 0; }

  duration next(jitter_source& random) noexcept {
    const duration wait = ceiling_ - random.up_to(ceiling_ / 2);
    ceiling_ += std::min(ceiling_, max_ - ceiling_);
    --retries_;
    return wait;
  }

private:
  duration max_;
  duration ceiling_;
  std::uint64_t retries_;
};

} // namespace takt::detail
