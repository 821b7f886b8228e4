#pragma once

#include <takt/detail/task/recurrence.hpp>

namespace takt::detail {

/// Each run is due a fixed time after the previous one has ended.
class fixed_delay final : public recurrence {
public:
  static constexpr bool is_series = true;

  explicit fixed_delay(time_span delay) : delay_(positive(delay, "delay")) {}

  std::optional<next_run> next(const run_record& run, const recurrence_context&) noexcept override {
    return next_run{saturating_add(run.ended, delay_)};
  }

private:
  duration delay_;
};

} // namespace takt::detail
