#pragma once

#include <takt/detail/engine/simulated_time.hpp>

#include <chrono>
#include <memory>

namespace takt::detail {

/// Real or simulated time, chosen at run time so that no user code needs a clock template.
struct clock_source {
  [[nodiscard]] bool is_simulated() const noexcept { return simulated != nullptr; }

  [[nodiscard]] time_point now() const noexcept {
    return simulated ? simulated->time->now.load() : time_point{std::chrono::steady_clock::now()};
  }

  [[nodiscard]] wall_time_point wall_now() const noexcept {
    return simulated ? simulated->time->wall_now.load()
                     : wall_time_point{std::chrono::system_clock::now()};
  }

  /// Whether nothing may start, because a slow body has carried the clock past an `advance`.
  [[nodiscard]] bool is_past_advance_limit() const noexcept {
    return simulated && simulated->time->now.load() > simulated->time->end.load();
  }

  /// Simulated time looks only at the engines that have told it of a new deadline.
  void deadline_added() const noexcept {
    if (simulated) [[unlikely]]
      simulated->set_earliest((time_point::min)());
  }

  /// Where to count work that `is_foreign`, so that simulated time waits for it. Otherwise null.
  [[nodiscard]] std::shared_ptr<handoffs> handoffs_if(bool is_foreign) const noexcept {
    return is_foreign && simulated ? simulated->time->elsewhere : nullptr;
  }

  std::unique_ptr<simulated_time::member> simulated;
};

} // namespace takt::detail
