#pragma once

#include <takt/detail/task/recurrence.hpp>

#include <algorithm>
#include <cstdint>
#include <utility>

namespace takt::detail {

/// For `retry`: a failed attempt is followed by another, after a wait that grows.
class with_backoff final : public recurrence {
public:
  static constexpr bool is_series = false;

  explicit with_backoff(const backoff& policy) : attempts_(policy.attempts), retry_if_(policy) {
    check_backoff(policy);
    max_ = policy.max.get();
    ceiling_ = (std::min)(policy.first.get(), max_);
  }

  [[nodiscard]] const retry_condition* retry_if() const noexcept override { return &retry_if_; }

  void on_retry_after(duration wait) noexcept override { requested_wait_ = wait; }

  bool prepare_next(const run_record& run) override { return run.index + 1 < attempts_; }

  std::optional<next_run> next(const run_record& run,
                               const recurrence_context& task) noexcept override {
    const duration drawn = ceiling_ - task.random.up_to(ceiling_ / 2);
    const duration wait = std::exchange(requested_wait_, std::nullopt).value_or(drawn);
    ceiling_ += (std::min)(ceiling_, max_ - ceiling_);
    return next_run{saturating_add(run.ended, wait)};
  }

private:
  duration max_{};
  duration ceiling_{};
  std::uint64_t attempts_;
  std::optional<duration> requested_wait_;
  retry_condition retry_if_;
};

} // namespace takt::detail
