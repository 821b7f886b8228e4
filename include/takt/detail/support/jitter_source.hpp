#pragma once

#include <takt/time_span.hpp>

#include <cstdint>

namespace takt::detail {

/// SplitMix64. Unlike the standard distributions, it gives the same waits on every platform.
class jitter_source {
public:
  explicit constexpr jitter_source(std::uint64_t seed) noexcept : state_(seed) {}

  /// From zero to `most`, inclusive.
  constexpr duration up_to(duration most) noexcept {
    std::uint64_t bits = state_ += 0x9e3779b97f4a7c15;
    bits = (bits ^ (bits >> 30)) * 0xbf58476d1ce4e5b9;
    bits = (bits ^ (bits >> 27)) * 0x94d049bb133111eb;
    bits ^= bits >> 31;
    return duration{
        static_cast<duration::rep>(bits % (static_cast<std::uint64_t>(most.count()) + 1))};
  }

private:
  std::uint64_t state_;
};

} // namespace takt::detail
