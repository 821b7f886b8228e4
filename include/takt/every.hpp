#pragma once

#include <takt/time_span.hpp>

#include <chrono>
#include <optional>
#include <stdexcept>
#include <string>

namespace takt {

/// A trigger that fires at each multiple of a period since 1970-01-01 00:00 UTC. `every{10min}`
/// fires at :00, :10 and so on, whenever it was made, so all processes agree on its occurrences.
class every {
public:
  /// @throws std::invalid_argument unless `period` is a positive whole number of seconds.
  constexpr explicit every(time_span period)
      : period_(std::chrono::floor<std::chrono::seconds>(period.get("the period of every"))) {
    if (period_ <= period_.zero() || period_ != period.get())
      throw std::invalid_argument(
          "takt: the period of every must be a whole number of seconds, from 1 s to 292 years");
  }

  /// The first occurrence strictly later than `after`. Empty only if that cannot be represented.
  [[nodiscard]] constexpr std::optional<std::chrono::sys_seconds>
  next_after(std::chrono::sys_seconds after) const noexcept {
    const std::chrono::seconds past = (after.time_since_epoch() % period_ + period_) % period_;
    const std::chrono::seconds wait = period_ - past;
    return after <= (std::chrono::sys_seconds::max)() - wait ? std::optional{after + wait}
                                                             : std::nullopt;
  }

  /// As it was given.
  [[nodiscard]] constexpr std::chrono::seconds period() const noexcept { return period_; }

  /// Names the schedule in a durable job's record: "every 600s". It is the same in every release.
  [[nodiscard]] std::string id() const { return "every " + std::to_string(period_.count()) + 's'; }

private:
  std::chrono::seconds period_;
};

} // namespace takt
