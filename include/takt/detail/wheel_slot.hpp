#pragma once

#include <takt/time_span.hpp>

#include <boost/intrusive/list.hpp>

#include <algorithm>
#include <array>
#include <cstddef>
#include <cstdint>
#include <iterator>
#include <memory>
#include <span>

namespace takt::detail {

/// Leaves its list in constant time, without being told which list that is.
template <class Tag>
using list_hook =
    boost::intrusive::list_base_hook<boost::intrusive::tag<Tag>,
                                     boost::intrusive::link_mode<boost::intrusive::auto_unlink>>;

template <class T, class Tag = T>
using list_of = boost::intrusive::list<T, boost::intrusive::base_hook<list_hook<Tag>>,
                                       boost::intrusive::constant_time_size<false>>;

/// Starts loading memory that is about to be written.
inline void prefetch([[maybe_unused]] const void* address) noexcept {
#ifdef __GNUC__
  __builtin_prefetch(address, 1);
  __asm__ volatile(""); // Or GCC finds that the caller has no effect, and drops the call.
#endif
}

/// What the deadline queue knows of an entry.
class deadline_node : public list_hook<deadline_node> {
public:
  [[nodiscard]] time_point deadline() const noexcept { return deadline_; }

  /// How long the node may be held to share a wake-up.
  [[nodiscard]] time_point limit() const noexcept {
    return deadline_ + std::min(duration{slack_ * slack_unit}, never - deadline_);
  }

  /// Only for a node that is not in a deadline queue. The slack is rounded down.
  void set_deadline(time_point deadline, duration slack = {}) noexcept {
    deadline_ = std::max(deadline, time_point{});
    slack_ =
        static_cast<std::uint16_t>(std::min<std::int64_t>(slack.count() / slack_unit, 0x7fff)) &
        0x7fff;
  }

  /// Takes the node out of its list, if it is in one.
  void leave() noexcept { unlink(); }

  /// Makes a later `leave` cheap.
  void prefetch_neighbours() const noexcept {
    prefetch(node_traits::get_next(this));
    prefetch(node_traits::get_previous(this));
  }

  /// Loads what the entry will touch when it expires. A bulky one was allocated between its options
  /// and its strand, so those are usually next to it.
  void prefetch_surroundings() const noexcept {
    if (!is_bulky_)
      return;
    const auto address = reinterpret_cast<std::uintptr_t>(this);
    for (std::uintptr_t line = address - 192; line < address + 384; line += 64)
      prefetch(reinterpret_cast<const void*>(line)); // NOLINT(performance-no-int-to-ptr)
  }

protected:
  void mark_bulky() noexcept { is_bulky_ = 1; }

private:
  using node_traits = boost::intrusive::list_node_traits<void*>;
  static constexpr std::int64_t slack_unit = 1024;

  time_point deadline_{};
  std::uint16_t slack_ : 15 = 0;
  std::uint16_t is_bulky_ : 1 = 0;
};

using node_list = list_of<deadline_node>;

inline constexpr auto by_deadline = [](const deadline_node& a, const deadline_node& b) noexcept {
  return a.deadline() < b.deadline();
};

/// Bounds over the nodes that were ever added. A node that leaves does not tighten them.
struct deadline_bounds {
  time_point earliest = never;
  time_point latest{};
  time_point limit = never;

  void add(const deadline_node& node) noexcept {
    earliest = std::min(earliest, node.deadline());
    latest = std::max(latest, node.deadline());
    limit = std::min(limit, node.limit());
  }
};

/// The nodes of one span of time. A few share one list. Walking a list waits for one cache miss at
/// a time, so more are spread over lanes that can be walked together.
struct alignas(64) wheel_slot {
  static constexpr std::size_t lane_count = 16;

  wheel_slot() noexcept {}  // NOLINT(modernize-use-equals-default): the union would delete it
  ~wheel_slot() noexcept {} // NOLINT(modernize-use-equals-default)

  deadline_bounds bounds;
  std::uint32_t filed = 0; ///< How many were ever added, saturating.
  bool sorted = true;      ///< Kept on the lowest level, which is never spread.
  bool is_spread = false;
  node_list nodes;
  union {
    std::array<node_list, lane_count> lanes; ///< Built by `spread`.
  };

  [[nodiscard]] std::span<node_list> lists() noexcept {
    return is_spread ? std::span<node_list>{lanes} : std::span<node_list>{&nodes, 1};
  }

  [[nodiscard]] bool empty() noexcept {
    if (!is_spread)
      return nodes.empty();
    return std::ranges::all_of(lanes, [](const node_list& lane) { return lane.empty(); });
  }

  /// Counts `node`, and returns the list it should join. Deadlines that are equal after
  /// `lane_shift` share a lane, and so keep their order. Zero keeps the slot to one list.
  node_list& enter(const deadline_node& node, unsigned lane_shift) noexcept {
    bounds.add(node);
    filed += filed >> 31 ^ 1;
    if (lane_shift == 0 || filed < lane_count)
      return nodes;
    if (!is_spread)
      spread(lane_shift);
    return lane_of(node, lane_shift);
  }

  node_list& lane_of(const deadline_node& node, unsigned lane_shift) noexcept {
    const auto time = static_cast<std::uint64_t>(node.deadline().time_since_epoch().count());
    return lanes[(time >> lane_shift) % lane_count];
  }

  void spread(unsigned lane_shift) noexcept {
    std::construct_at(&lanes);
    is_spread = true;
    while (!nodes.empty()) {
      node_list& lane = lane_of(nodes.front(), lane_shift);
      lane.splice(lane.end(), nodes, nodes.begin());
    }
  }

  /// Puts `nodes` in deadline order. Ties keep their order.
  void sort() noexcept {
    if (sorted || nodes.empty())
      return;
    if (filed > 48)
      return nodes.sort(by_deadline);
    // The usual slot holds a handful, for which a merge sort's set-up costs more than this.
    for (auto next = std::next(nodes.begin()); next != nodes.end();) {
      const auto node = next++;
      auto place = node;
      while (place != nodes.begin() && by_deadline(*node, *std::prev(place)))
        --place;
      if (place != node)
        nodes.splice(place, nodes, node);
    }
  }
};

} // namespace takt::detail
