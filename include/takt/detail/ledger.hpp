#pragma once

#include <takt/detail/lateness_histogram.hpp>
#include <takt/stats.hpp>
#include <takt/task_info.hpp>

#include <cstddef>

namespace takt::detail {

/// The counts behind `stats()`.
class ledger {
public:
  [[nodiscard]] std::size_t pending() const noexcept { return counts_.pending; }

  void accepted() noexcept { ++counts_.pending; }
  void rejected() noexcept { ++counts_.rejected; }
  void overran() noexcept { ++counts_.overruns; }

  void run_began(duration lateness) noexcept {
    ++counts_.runs;
    lateness_.record(lateness);
  }

  void ended(task_state outcome) noexcept {
    --counts_.pending;
    ++(outcome == task_state::completed ? counts_.completed
       : outcome == task_state::failed  ? counts_.failed
                                        : counts_.cancelled);
  }

  [[nodiscard]] scheduler_stats snapshot(std::size_t threads) const noexcept {
    scheduler_stats stats = counts_;
    stats.threads = threads;
    stats.lateness = lateness_.summary();
    return stats;
  }

private:
  scheduler_stats counts_;
  lateness_histogram lateness_;
};

} // namespace takt::detail
