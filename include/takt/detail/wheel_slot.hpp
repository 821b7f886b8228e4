#pragma once

#include <takt/detail/deadline_node.hpp>

#include <boost/config.hpp>

#include <algorithm>
#include <array>
#include <cstddef>
#include <cstdint>
#include <memory>
#include <new>

namespace takt::detail {

/// Bounds over the nodes that were ever added. A node that leaves does not tighten them.
struct deadline_bounds {
  time_point earliest = never;
  time_point latest{};
  time_point limit = never;

  BOOST_FORCEINLINE void add(const deadline_node& node) noexcept {
    earliest = std::min(earliest, node.deadline());
    latest = std::max(latest, node.deadline());
    limit = std::min(limit, node.limit());
  }
};

/// The nodes of one span of time. A few share one list. Walking a list waits for one cache miss at
/// a time, so more are spread over lanes that can be walked together.
struct alignas(64) wheel_slot {
  static constexpr std::size_t lane_count = 16;
  static constexpr std::uint32_t few = 128;

  deadline_bounds bounds;
  std::uint64_t filed = 0; ///< How many were added. A node that leaves is not counted off.
  bool sorted = true;      ///< Kept on the lowest level, which is never spread.
  node_list nodes;
  std::unique_ptr<std::array<node_list, lane_count>> lanes;

  [[nodiscard]] bool is_spread() const noexcept { return lanes != nullptr; }

  /// The lists that hold the nodes.
  [[nodiscard]] node_list* begin() noexcept { return lanes ? lanes->data() : &nodes; }
  [[nodiscard]] node_list* end() noexcept { return begin() + (lanes ? lane_count : 1); }

  [[nodiscard]] bool empty() const noexcept {
    if (!lanes)
      return nodes.empty();
    return std::all_of(lanes->begin(), lanes->end(),
                       [](const node_list& lane) { return lane.empty(); });
  }

  /// Counts `node`, and returns the list it should join. Deadlines that are equal after
  /// `lane_shift` share a lane, and so keep their order. Zero keeps the slot to one list.
  BOOST_FORCEINLINE node_list& enter(const deadline_node& node, unsigned lane_shift) noexcept {
    bounds.add(node);
    if (++filed == few && lane_shift != 0) [[unlikely]]
      spread(lane_shift);
    return lanes ? lane_of(node, lane_shift) : nodes;
  }

  [[nodiscard]] node_list& lane_of(const deadline_node& node, unsigned lane_shift) const noexcept {
    const auto time = static_cast<std::uint64_t>(node.deadline().time_since_epoch().count());
    return (*lanes)[(time >> lane_shift) % lane_count];
  }

  // Without memory for lanes, the slot is only slower.
  BOOST_NOINLINE void spread(unsigned lane_shift) noexcept {
    lanes.reset(new (std::nothrow) std::array<node_list, lane_count>);
    while (lanes && !nodes.empty()) {
      node_list& lane = lane_of(nodes.front(), lane_shift);
      lane.splice(lane.end(), nodes, nodes.begin());
    }
  }

  /// Undoes `spread`, if there are no more nodes left than lanes.
  void shrink() noexcept {
    if (!lanes)
      return;
    std::size_t left = 0;
    for (const node_list& lane : *lanes)
      for (auto node = lane.begin(); node != lane.end(); ++node)
        if (++left > lane_count)
          return;
    for (node_list& lane : *lanes)
      nodes.splice(nodes.end(), lane);
    lanes.reset();
    filed = left;
  }
};

} // namespace takt::detail
