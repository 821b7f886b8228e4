#pragma once

#include <takt/time_span.hpp>

#include <boost/intrusive/list.hpp>

#include <algorithm>
#include <array>
#include <cstddef>
#include <cstdint>
#include <iterator>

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
    slack_ = static_cast<std::uint16_t>(std::min<std::int64_t>(slack.count() / slack_unit, 0xffff));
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
  static constexpr std::int64_t slack_unit = 1024;

  time_point deadline_{};
  std::uint16_t slack_ = 0;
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

/// The nodes of one span of time.
struct wheel_slot {
  /// Walking a list waits for one cache miss at a time; walking several overlaps them.
  static constexpr std::size_t lane_count = 4;

  deadline_bounds bounds;
  std::uint32_t filed = 0; ///< How many were ever added.
  bool sorted = true;      ///< Kept on the lowest level, which uses only the first lane.
  std::array<node_list, lane_count> lanes;

  [[nodiscard]] bool empty() const noexcept {
    return std::all_of(lanes.begin(), lanes.end(), [](const auto& lane) { return lane.empty(); });
  }

  /// Puts the first lane in deadline order. Ties keep their order.
  void sort() noexcept {
    node_list& nodes = lanes.front();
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
