#pragma once

// Puts the nodes of a tick in deadline order. Ties keep their order.

#include <takt/detail/wheel/slot.hpp>

#include <array>
#include <cstddef>
#include <cstdint>
#include <utility>

namespace takt::detail {

/// The deadlines of one tick differ only in this many low bits.
inline constexpr unsigned tick_bits = 14;

/// Sorts the lists of several ticks at once. They are walked together, so that their cache misses
/// overlap, and a radix sort has no branch to mispredict.
class slot_sorter {
public:
  static constexpr std::size_t most_nodes = 1024;

  /// Takes a level-0 slot that is not empty, and marks it sorted. False if there is no room.
  bool add(wheel_slot& slot) noexcept {
    if (list_count_ == lists_.size() || slot.inserted_count > capacity_)
      return false;
    capacity_ -= slot.inserted_count;
    lists_[list_count_++] = &slot.nodes;
    is_in_order_ &= std::exchange(slot.sorted, true);
    return true;
  }

  void sort() noexcept {
    const std::size_t count = gather();
    if (is_in_order_) // The walk has still loaded them.
      return;
    for (std::size_t pass = 0; pass < 2; ++pass) {
      std::uint16_t total = 0;
      for (std::uint16_t& offset : bucket_offsets_[pass])
        total = static_cast<std::uint16_t>(total + std::exchange(offset, total));
      for (std::size_t i = 0; i < count; ++i)
        items_[1 - pass][bucket_offsets_[pass][items_[pass][i].digits[pass]]++] = items_[pass][i];
    }
    for (std::size_t i = 0; i < count; ++i) {
      const item next = items_[0][i];
      node_list& list = *lists_[next.list];
      list.splice(list.end(), list, list.iterator_to(*nodes_[next.node]));
    }
  }

private:
  static constexpr std::size_t most_lists = 16;
  static constexpr unsigned digit_bits = tick_bits / 2;
  static constexpr unsigned radix = 1U << digit_bits;

  struct item {
    std::uint16_t node : 12;
    std::uint16_t list : 4;
    std::array<std::uint8_t, 2> digits;
  };

  std::size_t gather() noexcept {
    struct walk {
      node_list::iterator next;
      std::size_t list = 0;
    };
    std::array<walk, most_lists> walks;
    for (std::size_t list = 0; list < list_count_; ++list)
      walks[list] = {lists_[list]->begin(), list};
    std::size_t count = 0;
    for (std::size_t left = list_count_; left != 0;) {
      for (std::size_t i = left; i-- > 0;) {
        record(count++, walks[i].list, *walks[i].next++);
        if (walks[i].next == lists_[walks[i].list]->end())
          walks[i] = walks[--left];
        else
          prefetch(*walks[i].next);
      }
    }
    return count;
  }

  void record(std::size_t index, std::size_t list, timer_node& node) noexcept {
    const auto time = static_cast<std::uint64_t>(node.deadline().time_since_epoch().count());
    const auto low = static_cast<std::uint8_t>(time % radix);
    const auto high = static_cast<std::uint8_t>((time >> digit_bits) % radix);
    ++bucket_offsets_[0][low];
    ++bucket_offsets_[1][high];
    nodes_[index] = &node;
    items_[0][index] = {static_cast<std::uint16_t>(index % most_nodes),
                        static_cast<std::uint16_t>(list % most_lists),
                        {low, high}};
  }

  bool is_in_order_ = true;
  std::size_t list_count_ = 0;
  std::uint64_t capacity_ = most_nodes;
  std::array<std::array<std::uint16_t, radix>, 2> bucket_offsets_{};
  // The rest is written before it is read.
  std::array<node_list*, most_lists> lists_;
  std::array<timer_node*, most_nodes> nodes_;
  std::array<std::array<item, most_nodes>, 2> items_;
};

} // namespace takt::detail
