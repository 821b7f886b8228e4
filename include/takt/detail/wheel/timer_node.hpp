#pragma once

#include <takt/detail/support/intrusive_list.hpp>
#include <takt/detail/support/prefetch.hpp>
#include <takt/detail/support/time_math.hpp>

#include <algorithm>
#include <atomic>
#include <chrono>
#include <cstdint>

namespace takt::detail {

/// What the timer wheel knows of an entry.
class timer_node : public list_hook<timer_node> {
public:
  [[nodiscard]] time_point deadline() const noexcept { return deadline_; }

  /// The deadline plus the slack: the node may be delayed until then, to share a wake-up.
  [[nodiscard]] time_point latest_deadline() const noexcept {
    return deadline_ +
           duration{std::int64_t{slack_ / 2} << (slack_ % 2 == 0 ? fine_bits : coarse_bits)};
  }

  /// Only for a node that is not in a wheel. The slack is rounded down, and to at most 34 s.
  void set_deadline(time_point deadline, duration slack = {}) noexcept {
    deadline_ = deadline;
    std::int64_t code = 2 * (slack.count() >> fine_bits);
    if (code > 2 * most_units) [[unlikely]]
      code = 2 * std::min<std::int64_t>(slack.count() >> coarse_bits, most_units) + 1;
    slack_ = deadline < never - duration{most_units << coarse_bits}
                 ? static_cast<std::uint16_t>(code)
                 : 0;
  }

  /// For a node whose deadline is also read without the lock, and that has no slack.
  [[nodiscard]] time_point load_deadline() noexcept { return std::atomic_ref{deadline_}.load(); }
  void store_deadline(time_point deadline) noexcept { std::atomic_ref{deadline_}.store(deadline); }

  /// Makes a later `unlink` cheap.
  void prefetch_neighbours() const noexcept {
    prefetch(node_traits::get_next(this));
    prefetch(node_traits::get_previous(this));
  }

private:
  using node_traits = boost::intrusive::list_node_traits<void*>;
  static constexpr int fine_bits = 10; // The units of slack, as powers of two: about 1 us and 1 ms.
  static constexpr int coarse_bits = 20;
  static constexpr std::int64_t most_units = 0x7fff;

  alignas(std::atomic_ref<time_point>::required_alignment) time_point deadline_{};
  std::uint16_t slack_ = 0; // Twice the number of units, plus one if they are coarse.
};

inline void prefetch(const timer_node& node) noexcept {
  prefetch(&node, 0, sizeof node);
}

using node_list = list_of<timer_node>;

inline constexpr auto by_deadline = [](const timer_node& a, const timer_node& b) noexcept {
  return a.deadline() < b.deadline();
};

} // namespace takt::detail
