#pragma once

#include <takt/detail/task/recurrence.hpp>

#include <algorithm>
#include <cstdint>
#include <stdexcept>

namespace takt::detail {

/// For `retry`: a failed attempt is followed by another, after a wait that grows.
class with_backoff final : public recurrence {
public:
  static constexpr bool is_series = false;

  explicit with_backoff(const backoff& policy)
      : max_(not_negative(policy.max, "backoff::max")),
        ceiling_((std::min)(not_negative(policy.first, "backoff::first"), max_)),
        attempts_(policy.attempts) {
    if (attempts_ == 0)
      throw std::invalid_argument("takt: backoff::attempts must be at least 1");
  }

  bool prepare_next(const run_record& run) override { return run.index + 1 < attempts_; }

  std::optional<next_run> next(const run_record& run,
                               const recurrence_context& task) noexcept override {
    const duration wait = ceiling_ - task.random.up_to(ceiling_ / 2);
    ceiling_ += (std::min)(ceiling_, max_ - ceiling_);
    return next_run{saturating_add(run.ended, wait)};
  }

private:
  duration max_;
  duration ceiling_;
  std::uint64_t attempts_;
};

} // namespace takt::detail
