#pragma once

#include <takt/stats.hpp>

#include <algorithm>
#include <array>
#include <bit>
#include <cstdint>

namespace takt::detail {

/// Counts durations in eight buckets per power of two.
class lateness_histogram {
public:
  void record(duration lateness) noexcept {
    const auto value = static_cast<std::uint64_t>(lateness.count());
    const auto shift = static_cast<unsigned>(std::bit_width(value / (2 * steps)));
    ++buckets_[static_cast<std::size_t>(shift * steps + (value >> shift))];
    ++count_;
    max_ = (std::max)(max_, lateness);
  }

  [[nodiscard]] lateness_stats summary() const noexcept {
    return {percentile(500), percentile(900), percentile(990), percentile(999), max_};
  }

private:
  static constexpr std::uint64_t steps = 8;

  [[nodiscard]] duration percentile(std::uint64_t per_mille) const noexcept {
    const std::uint64_t rank = (count_ * per_mille + 999) / 1000;
    std::size_t bucket = 0;
    for (std::uint64_t seen = buckets_[0]; seen < rank;)
      seen += buckets_[++bucket];
    const std::uint64_t shift = (std::max)(bucket / steps, std::uint64_t{1}) - 1;
    const std::uint64_t top = ((bucket - shift * steps + 1) << shift) - 1;
    return (std::min)(duration{static_cast<duration::rep>(top)}, max_);
  }

  std::uint64_t count_ = 0;
  duration max_{};
  std::array<std::uint64_t, 61 * steps> buckets_{};
};

} // namespace takt::detail
