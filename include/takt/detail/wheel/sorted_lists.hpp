#pragma once

#include <takt/detail/wheel/timer_node.hpp>

#include <boost/assert.hpp>
#include <boost/config.hpp>

#include <algorithm>
#include <array>
#include <cstddef>
#include <span>

namespace takt::detail {

/// A stable priority queue of nodes, which allocates nothing and lets any node unlink itself.
///
/// It is a merge sort that is never finished. A node extends the newest sorted list if it can, and
/// otherwise starts another. Lists are merged as a binary counter carries, so a node takes part in
/// a logarithmic number of merges, and in none if the nodes arrive in order.
///
/// Invariant: of two nodes with one deadline, the older is in the higher list, or earlier in the
/// same list.
class sorted_lists {
public:
  [[nodiscard]] bool empty() noexcept { return earliest_list().empty(); }

  /// The list whose front is the earliest node. It is empty if there is no node.
  [[nodiscard]] BOOST_FORCEINLINE node_list& earliest_list() noexcept {
    return used_ == 1 ? lists_.front() : search();
  }

  /// Some may be empty.
  [[nodiscard]] std::span<node_list> lists() noexcept { return {lists_.data(), used_}; }
  [[nodiscard]] const node_list& newest_list() const noexcept { return lists_.front(); }

  void push(timer_node& node) noexcept {
    if (!lists_.front().empty() && by_deadline(node, lists_.front().back())) [[unlikely]]
      carry();
    lists_.front().push_back(node);
  }

  /// Takes sorted `nodes`, none of which is before a node that is here.
  void append(node_list& nodes) noexcept {
    node_list& newest = lists_.front();
    BOOST_ASSERT(nodes.empty() || newest.empty() || !by_deadline(nodes.front(), newest.back()));
    newest.splice(newest.end(), nodes);
  }

private:
  BOOST_NOINLINE node_list& search() noexcept {
    while (used_ > 1 && lists_[used_ - 1].empty())
      --used_;
    node_list* best = &lists_.front();
    for (node_list& list : lists())
      if (!list.empty() && (best->empty() || !by_deadline(best->front(), list.front())))
        best = &list;
    return *best;
  }

  // Empties the newest list. `merge` puts its argument's nodes behind their ties.
  BOOST_NOINLINE void carry() noexcept {
    for (std::size_t rank = 1; rank < lists_.size(); ++rank) {
      const bool was_free = lists_[rank].empty();
      lists_[rank].merge(lists_[rank - 1], by_deadline);
      used_ = (std::max)(used_, rank + 1);
      if (was_free)
        return;
    }
  }

  std::size_t used_ = 1; // The lists from here up are empty.
  std::array<node_list, 32> lists_;
};

} // namespace takt::detail
