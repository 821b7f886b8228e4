#pragma once

#include <takt/detail/intrusive_list.hpp>
#include <takt/time_span.hpp>

#include <algorithm>
#include <chrono>
#include <cstddef>
#include <cstdint>
#include <ratio>

namespace takt::detail {

/// Starts loading memory that is about to be written.
inline void prefetch([[maybe_unused]] const void* address) noexcept {
#ifdef __GNUC__
  __builtin_prefetch(address, 1);
  __asm__ volatile(""); // Or GCC finds that the caller has no effect, and drops the call.
#endif
}

/// Likewise for the bytes at offsets [from, to), which need not all belong to the object.
inline void prefetch(const void* object, std::ptrdiff_t from, std::ptrdiff_t to) noexcept {
  constexpr std::intptr_t line = 64;
  const auto address = reinterpret_cast<std::intptr_t>(object);
  // NOLINTBEGIN(performance-no-int-to-ptr)
  for (std::ptrdiff_t offset = from; offset < to - 1; offset += line)
    prefetch(reinterpret_cast<const void*>(address + offset));
  prefetch(reinterpret_cast<const void*>(address + to - 1));
  // NOLINTEND(performance-no-int-to-ptr)
}

/// What the deadline queue knows of an entry.
class deadline_node : public list_hook<deadline_node> {
public:
  [[nodiscard]] time_point deadline() const noexcept { return deadline_; }

  /// How long the node may be held to share a wake-up.
  [[nodiscard]] time_point limit() const noexcept { return deadline_ + slack_; }

  /// Only for a node that is not in a deadline queue. The slack is rounded down.
  void set_deadline(time_point deadline, duration slack = {}) noexcept {
    deadline_ = deadline;
    const auto units = static_cast<std::uint64_t>(slack.count()) / slack_unit;
    slack_ = coarse_duration{std::min<std::uint64_t>(units, coarse_duration::max().count())};
    if (deadline_ > never - duration{coarse_duration::max()}) [[unlikely]]
      slack_ = {};
  }

  /// Takes the node out of its list, if it is in one.
  void leave() noexcept { unlink(); }

  /// Makes a later `leave` cheap.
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

inline void prefetch(const deadline_node& node) noexcept {
  prefetch(&node, 0, sizeof node);
}

using node_list = list_of<deadline_node>;

inline constexpr auto by_deadline = [](const deadline_node& a, const deadline_node& b) noexcept {
  return a.deadline() < b.deadline();
};

} // namespace takt::detail
