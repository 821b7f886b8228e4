#pragma once

#include <takt/detail/wheel/timer_node.hpp>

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

  BOOST_FORCEINLINE void add(const timer_node& node) noexcept {
    earliest = (std::min)(earliest, node.deadline());
    latest = (std::max)(latest, node.deadline());
    limit = (std::min)(limit, node.latest_deadline());
  }
};

/// The nodes of one span of time. A few share one list. Walking a list waits for one cache miss at
/// a time, so more are split into sublists that can be walked together.
struct alignas(64) wheel_slot {
  static constexpr std::size_t sublist_count = 16;
  static constexpr std::uint32_t split_threshold = 128;

  deadline_bounds bounds;
  std::uint64_t inserted_count = 0; ///< How many were added. A node that leaves is not counted off.
  bool sorted = true;               ///< Kept only on level 0, which is never split.
  node_list nodes;
  std::unique_ptr<std::array<node_list, sublist_count>> sublists;

  [[nodiscard]] bool is_split() const noexcept { return sublists != nullptr; }

  /// The lists that hold the nodes.
  [[nodiscard]] node_list* begin() noexcept { return sublists ? sublists->data() : &nodes; }
  [[nodiscard]] node_list* end() noexcept { return begin() + (sublists ? sublist_count : 1); }

  [[nodiscard]] bool empty() const noexcept {
    if (!sublists)
      return nodes.empty();
    return std::all_of(sublists->begin(), sublists->end(),
                       [](const node_list& sublist) { return sublist.empty(); });
  }

  /// Counts `node`, and returns the list it should join. Deadlines that are equal after `shift`
  /// share a list, and so keep their order. A slot is split only while that is still quick.
  BOOST_FORCEINLINE node_list& add(const timer_node& node, unsigned shift,
                                   bool may_split) noexcept {
    bounds.add(node);
    if (++inserted_count / split_threshold == 1 && may_split && !sublists) [[unlikely]]
      split(shift);
    return sublists ? sublist_of(node, shift) : nodes;
  }

  [[nodiscard]] node_list& sublist_of(const timer_node& node, unsigned shift) const noexcept {
    const auto time = static_cast<std::uint64_t>(node.deadline().time_since_epoch().count());
    return (*sublists)[(time >> shift) % sublist_count];
  }

  // Without memory for sublists, the slot is only slower.
  BOOST_NOINLINE void split(unsigned shift) noexcept {
    sublists.reset(new (std::nothrow) std::array<node_list, sublist_count>);
    while (sublists && !nodes.empty()) {
      node_list& sublist = sublist_of(nodes.front(), shift);
      sublist.splice(sublist.end(), nodes, nodes.begin());
    }
  }

  /// Undoes `split`, if there are no more nodes left than sublists.
  void shrink() noexcept {
    if (!sublists)
      return;
    std::size_t left = 0;
    for (const node_list& sublist : *sublists)
      for (auto node = sublist.begin(); node != sublist.end(); ++node)
        if (++left > sublist_count)
          return;
    for (node_list& sublist : *sublists)
      nodes.splice(nodes.end(), sublist);
    sublists.reset();
    inserted_count = left;
  }
};

} // namespace takt::detail
