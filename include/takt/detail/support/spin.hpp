#pragma once

#include <takt/time_span.hpp>

#include <atomic>
#include <chrono>

namespace takt::detail {

/// How long to spin for another thread. It must exceed the latency of a wake-up, or a pair of
/// threads that hand work back and forth would never return to spinning once one had slept.
inline constexpr std::chrono::microseconds spin_time{30};

/// Keeps the core busy until `done()` or for `limit`. The clock read doubles as the pause.
template <class Predicate>
bool spin(duration limit, Predicate done) noexcept {
  const auto end = std::chrono::steady_clock::now() + limit;
  while (!done())
    if (std::chrono::steady_clock::now() >= end)
      return false;
  return true;
}

/// Learns whether spinning before a sleep pays. It does between busy threads with a core each, and
/// is waste on an idle or an overloaded machine. It is only advice, so updates may be lost.
class spin_heuristic {
public:
  [[nodiscard]] bool worth_trying() const noexcept {
    return misses() < max_misses || misses() % retry_interval == 0;
  }

  void record(bool hit) noexcept {
    misses_.store(hit ? 0 : misses() + 1, std::memory_order_relaxed);
  }

private:
  static constexpr unsigned max_misses = 4;
  static constexpr unsigned retry_interval = 256;

  [[nodiscard]] unsigned misses() const noexcept { return misses_.load(std::memory_order_relaxed); }

  std::atomic<unsigned> misses_{0};
};

} // namespace takt::detail
