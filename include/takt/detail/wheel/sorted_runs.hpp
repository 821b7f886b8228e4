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
/// It is a merge sort that is never finished. A node extends the newest sorted run if it can, and
/// otherwise starts another. Runs are merged as a binary counter carries, so a node takes part in
/// a logarithmic number of merges, and in none if the nodes arrive in order.
///
/// Invariant: of two nodes with one deadline, the older is in the higher run, or earlier in the
/// same run.
class sorted_runs {
public:
  [[nodiscard]] bool empty() noexcept { return earliest_run().empty(); }

  /// The run whose front is the earliest node. It is empty if there is no node.
  [[nodiscard]] BOOST_FORCEINLINE node_list& earliest_run() noexcept {
    return used_ == 1 ? runs_.front() : search();
  }

  /// Some may be empty.
  [[nodiscard]] std::span<node_list> runs() noexcept { return {runs_.data(), used_}; }
  [[nodiscard]] const node_list& newest_run() const noexcept { return runs_.front(); }

  void push(timer_node& node) noexcept {
    if (!runs_.front().empty() && by_deadline(node, runs_.front().back())) [[unlikely]]
      carry();
    runs_.front().push_back(node);
  }

  /// Takes sorted `nodes`, none of which is before a node that is here.
  void append(node_list& nodes) noexcept {
    node_list& newest = runs_.front();
    BOOST_ASSERT(nodes.empty() || newest.empty() || !by_deadline(nodes.front(), newest.back()));
    newest.splice(newest.end(), nodes);
  }

private:
  BOOST_NOINLINE node_list& search() noexcept {
    while (used_ > 1 && runs_[used_ - 1].empty())
      --used_;
    node_list* best = &runs_.front();
    for (node_list& run : runs())
      if (!run.empty() && (best->empty() || !by_deadline(best->front(), run.front())))
        best = &run;
    return *best;
  }

  // Empties the newest run. `merge` puts its argument's nodes behind their ties.
  BOOST_NOINLINE void carry() noexcept {
    for (std::size_t rank = 1; rank < runs_.size(); ++rank) {
      const bool was_free = runs_[rank].empty();
      runs_[rank].merge(runs_[rank - 1], by_deadline);
      used_ = std::max(used_, rank + 1);
      if (was_free)
        return;
    }
  }

  std::size_t used_ = 1; // The runs from here up are empty.
  std::array<node_list, 32> runs_;
};

} // namespace takt::detail
