#pragma once

#include <takt/detail/task/recurrence.hpp>

#include <cstdint>
#include <utility>

namespace takt::detail {

/// Runs are due on a grid, one period apart. `missed_runs` decides whether those that are missed
/// are caught up, skipped or shifted.
class fixed_rate final : public recurrence {
public:
  static constexpr bool is_series = true;

  explicit fixed_rate(time_span period) : period_(positive(period, "period")) {}

  std::optional<next_run> next(const run_record& run,
                               const recurrence_context& task) noexcept override {
    const bool is_extra = run.kind == run_kind::extra;
    const time_point point = is_extra ? task.due : saturating_add(task.due, period_);
    // A run is not missed if it can still start within its jitter, or if an extra one overtook it.
    if (task.missed == missed_runs::catch_up || saturating_add(point, task.jitter) >= run.ended ||
        (is_extra && point <= run.started))
      return next_run{point};
    if (task.missed == missed_runs::shift)
      return next_run{run.ended};
    const auto passed = (run.ended - point - duration{1}) / period_;
    skipped_ += static_cast<std::uint64_t>(passed) + 1;
    return next_run{saturating_add(point + passed * period_, period_)};
  }

  void on_start(run_record& run, const recurrence_context&) noexcept override {
    if (run.kind == run_kind::regular)
      run.missed = std::exchange(skipped_, 0);
  }

  time_point after_pause(time_point now, const recurrence_context& task) noexcept override {
    if (task.missed == missed_runs::shift)
      return now;
    const auto passed = (now - task.due) / period_;
    if (task.missed == missed_runs::skip)
      skipped_ += static_cast<std::uint64_t>(passed);
    return task.due + passed * period_;
  }

  void on_reschedule() noexcept override { skipped_ = 0; }

  [[nodiscard]] bool has_overrun(const run_record& run) const noexcept override {
    return run.ended - run.started > period_;
  }

private:
  duration period_;
  std::uint64_t skipped_ = 0; // Since the last regular run.
};

} // namespace takt::detail
