#pragma once

#include <takt/time_span.hpp>

#include <algorithm>
#include <array>
#include <bit>
#include <cstddef>
#include <cstdint>
#include <numeric>

namespace takt::detail {

/// Counts durations in eight buckets per power of two, for percentiles.
class lateness_histogram {
public:
  void record(duration lateness) noexcept {
    const auto value = static_cast<std::uint64_t>(lateness.count());
    const auto shift = static_cast<unsigned>(std::bit_width(value / (2 * steps)));
    ++buckets_[static_cast<std::size_t>(shift * steps + (value >> shift))];
  }

  /// Leaves what was recorded since the copy `earlier` was made.
  void subtract(const lateness_histogram& earlier) noexcept {
    for (std::size_t bucket = 0; bucket < buckets_.size(); ++bucket)
      buckets_[bucket] -= (std::min)(buckets_[bucket], earlier.buckets_[bucket]);
  }

  /// Never too low, and at most an eighth too high. Zero if it is empty.
  [[nodiscard]] duration percentile(std::uint64_t per_mille) const noexcept {
    const std::uint64_t count = std::reduce(buckets_.begin(), buckets_.end());
    const std::uint64_t rank = (count * per_mille + 999) / 1000;
    std::size_t bucket = 0;
    for (std::uint64_t seen = buckets_[0]; seen < rank;)
      seen += buckets_[++bucket];
    const std::uint64_t shift = (std::max)(bucket / steps, std::uint64_t{1}) - 1;
    return duration{static_cast<duration::rep>(((bucket - shift * steps + 1) << shift) - 1)};
  }

private:
  static constexpr std::uint64_t steps = 8;

  std::array<std::uint64_t, 61 * steps> buckets_{};
};

} // namespace takt::detail
