#pragma once

#include <takt/detail/engine/lateness_histogram.hpp>
#include <takt/detail/task/task_status.hpp>
#include <takt/stats.hpp>
#include <takt/task_info.hpp>

#include <array>
#include <cstddef>

namespace takt::detail {

/// The counts behind `stats()` and the graceful shutdown.
class counters {
public:
  [[nodiscard]] std::size_t pending() const noexcept { return counts_.pending; }

  [[nodiscard]] bool has_series() const noexcept { return by_phase_[true] != phase_counts{}; }
  [[nodiscard]] bool has_queued_one_shots() const noexcept {
    return by_phase_[false][index(phase::queued)] != 0;
  }
  /// Those that have come due, or are being cancelled.
  [[nodiscard]] bool has_active_one_shots() const noexcept {
    phase_counts active = by_phase_[false];
    active[index(phase::queued)] = active[index(phase::paused)] = 0;
    return active != phase_counts{};
  }

  void accepted(bool is_series) noexcept {
    ++counts_.pending;
    ++by_phase_[is_series][index(phase::queued)];
  }

  /// `to` is not `done`.
  void moved(bool is_series, phase from, phase to) noexcept {
    --by_phase_[is_series][index(from)];
    ++by_phase_[is_series][index(to)];
  }

  void rejected() noexcept { ++counts_.rejected; }
  void on_overrun() noexcept { ++counts_.overruns; }
  void timed_out() noexcept { ++counts_.timeouts; }

  void run_began(duration lateness) noexcept {
    ++counts_.runs;
    lateness_.record(lateness);
  }

  void ended(bool is_series, phase from, task_state outcome) noexcept {
    --counts_.pending;
    --by_phase_[is_series][index(from)];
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
  using phase_counts = std::array<std::size_t, static_cast<std::size_t>(phase::done)>;

  static constexpr std::size_t index(phase value) noexcept {
    return static_cast<std::size_t>(value);
  }

  std::array<phase_counts, 2> by_phase_{}; // Of one-shots, and of series.
  scheduler_stats counts_;
  lateness_histogram lateness_;
};

} // namespace takt::detail
