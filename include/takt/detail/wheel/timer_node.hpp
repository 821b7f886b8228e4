#pragma once

#include <takt/detail/support/intrusive_list.hpp>
#include <takt/detail/support/prefetch.hpp>
#include <takt/detail/support/time_math.hpp>

#include <algorithm>
#include <chrono>
#include <cstdint>
#include <ratio>

namespace takt::detail {

/// What the timer wheel knows of an entry.
class timer_node : public list_hook<timer_node> {
public:
  [[nodiscard]] time_point deadline() const noexcept { return deadline_; }

  /// The deadline plus the slack: the node may be delayed until then, to share a wake-up.
  [[nodiscard]] time_point latest_deadline() const noexcept { return deadline_ + slack_; }

  /// Only for a node that is not in a wheel. The slack is rounded down.
  void set_deadline(time_point deadline, duration slack = {}) noexcept {
    deadline_ = deadline;
    const auto units = static_cast<std::uint64_t>(slack.count()) / slack_unit;
    slack_ = coarse_duration{std::min<std::uint64_t>(units, coarse_duration::max().count())};
    if (deadline_ > never - duration{coarse_duration::max()}) [[unlikely]]
      slack_ = {};
  }

  /// Makes a later `unlink` cheap.
  void prefetch_neighbours() const noexcept {
    prefetch(node_traits::get_next(this));
    prefetch(node_traits::get_previous(this));
  }

private:
  using node_traits = boost::intrusive::list_node_traits<void*>;
  static constexpr std::intmax_t slack_unit = 1024;
  using coarse_duration =
      std::chrono::duration<std::uint16_t, std::ratio<slack_unit, std::nano::den>>;

  time_point deadline_{};
  coarse_duration slack_{};
};

inline void prefetch(const timer_node& node) noexcept {
  prefetch(&node, 0, sizeof node);
}

using node_list = list_of<timer_node>;

inline constexpr auto by_deadline = [](const timer_node& a, const timer_node& b) noexcept {
  return a.deadline() < b.deadline();
};

} // namespace takt::detail
