#pragma once

// A hierarchical timing wheel with exact order. It has no lock or clock, and never allocates.
//
// Time is cut into ticks of about 4 us. A slot on level L spans 64^L ticks, and a node is filed on
// the lowest level whose ring reaches its deadline. Slots move down one level at a time, and a
// lowest slot is sorted when its tick comes. Invariants:
//
//  - Every slot starts at or after `cursor_`. Nodes of earlier ticks are in `due_` or `strays_`.
//  - A ring spans two slots of the level above. So a crowded slot can move down ahead of its time,
//    in pieces, instead of stalling everything when it starts.
//  - Of two nodes with one deadline, the older is on the higher level or earlier in the same lane.
//    So ties need no sequence number: new nodes join at the back, and lowered ones at the front.

#include <takt/detail/wheel_level.hpp>

#include <algorithm>
#include <array>
#include <bit>
#include <cstdint>

namespace takt::detail {

class deadline_queue {
public:
  struct forecast {
    time_point earliest = never; ///< No deadline is before this.
    time_point wake = never;     ///< When to call `advance` next.
  };

  /// Adds `node`, and returns the time by which `advance` must be called on its account. `now` is
  /// never after a time that is later given to `advance` with this node in mind.
  time_point insert(deadline_node& node, time_point now) noexcept {
    if (floor_ == no_tick && due_.empty() && strays_.empty() && node.deadline() < now)
      cursor_ = 0; // More past deadlines may follow, and the wheel sorts better than `strays_`.
    else
      cursor_ = std::max(cursor_, std::min(tick_of(std::min(now, node.deadline())), floor_));
    return std::min(node.limit(), file(node));
  }

  /// Moves a deadline later by only storing it: the node is refiled when its old slot comes up, and
  /// then goes behind its ties. Returns false, changing nothing, if that is not possible.
  bool postpone(deadline_node& node, time_point deadline, duration slack) noexcept {
    deadline_node wanted;
    wanted.set_deadline(deadline, slack);
    if (tick_of(node.deadline()) < cursor_ + wheel_level::size || deadline < node.deadline() ||
        wanted.limit() < node.limit())
      return false;
    node.set_deadline(deadline, slack);
    return true;
  }

  /// Takes out the earliest node, if it is due and `advance` has reached it.
  deadline_node* pop(time_point now) noexcept {
    merge_strays();
    if (due_.empty() || due_.front().deadline() > now)
      return nullptr;
    deadline_node& node = due_.front();
    due_.pop_front();
    return &node;
  }

  /// Does a bounded piece of work. Returns false if nothing is due and nothing is left to do.
  bool advance(time_point now) noexcept {
    merge_strays();
    int budget = piece;
    while (due_.empty()) {
      const place first = first_place();
      if (first.start() > tick_of(now)) {
        cursor_ = std::max(cursor_, tick_of(now));
        break;
      }
      cursor_ = first.start();
      if (first.level == 0)
        open(first);
      else if (!lower(first, budget))
        return true;
    }
    if (!due_.empty() && due_.front().deadline() <= now)
      return true;
    for (unsigned level = 1; level < height_; ++level) {
      const place next = find(level, cursor_index(level));
      if (next && next.index <= cursor_index(level) + 1 && preparation_time(next) <= now) {
        lower(next, budget);
        return true;
      }
    }
    return false;
  }

  /// A lone node is woken for exactly. Neighbours share a wake-up that none of them minds.
  forecast look_ahead() noexcept {
    merge_strays();
    deadline_bounds all;
    time_point preparation = never;
    duration backlog{};
    if (!due_.empty())
      all = {due_.front().deadline(), due_.back().deadline(), due_limit_};
    for_each_slot(all.limit, [&](place where, const deadline_bounds& bounds) {
      all.earliest = std::min(all.earliest, bounds.earliest);
      if (where.level <= 1) // Holding these must leave time to run them before a later limit.
        backlog += slot_at(where).filed * time_per_node;
      all.limit = std::min(all.limit, std::max(bounds.limit - backlog, all.earliest));
      preparation = std::min(preparation, preparation_time(where));
    });
    all.limit = std::max(all.limit, all.earliest);

    time_point last = std::max(all.earliest, std::min(all.latest, all.limit));
    bool crowded = false;
    for_each_slot(all.limit, [&](place, const deadline_bounds& bounds) {
      if (bounds.earliest > all.limit)
        return;
      crowded |= bounds.latest > all.limit;
      last = std::max(last, bounds.latest > all.limit ? bounds.earliest : bounds.latest);
    });
    // A slot that reaches past the limit hides its deadlines. With a neighbour known, assume more.
    return {all.earliest, std::min(preparation, crowded && last > all.earliest ? all.limit : last)};
  }

  bool empty() noexcept { return due_.empty() && strays_.empty() && !first_place(); }

  /// Visits every node. The visitor may take out the node it is given, and no other.
  template <class Visitor>
  void for_each(Visitor visit) {
    for_each_in(due_, visit);
    for_each_in(strays_, visit);
    for_each_slot(never, [&](place where, const deadline_bounds&) {
      for (node_list& lane : slot_at(where).lists())
        for_each_in(lane, visit);
    });
  }

  template <class Visitor>
  static void for_each_in(node_list& nodes, Visitor& visit) {
    for (auto next = nodes.begin(); next != nodes.end();)
      visit(*next++);
  }

private:
  using tick = std::uint64_t;

  static constexpr unsigned tick_bits = 12;
  static constexpr unsigned level_bits = 6;
  static constexpr unsigned level_count = 9; // Enough for 63 bits of nanoseconds.
  static constexpr tick no_tick = ~tick{};
  static constexpr int piece = 64;
  static constexpr std::uint32_t crowd = 1024;
  static constexpr duration lead_per_node{512}; // Ample for moving a node down.
  static constexpr duration time_per_node{256}; // About what running a small task takes.

  struct place {
    unsigned level = 0;
    std::uint64_t index = wheel_level::none;

    explicit operator bool() const noexcept { return index != wheel_level::none; }
    [[nodiscard]] tick start() const noexcept {
      return *this ? index << level * level_bits : no_tick;
    }
    [[nodiscard]] place previous() const noexcept { return {level, index - (index != 0 ? 1 : 0)}; }
  };

  static tick tick_of(time_point time) noexcept {
    return static_cast<tick>(time.time_since_epoch().count()) >> tick_bits;
  }
  static time_point time_of(tick value) noexcept {
    return time_point{duration{static_cast<duration::rep>(value << tick_bits)}};
  }
  static place place_on(unsigned level, const deadline_node& node) noexcept {
    return {level, tick_of(node.deadline()) >> level * level_bits};
  }

  [[nodiscard]] std::uint64_t cursor_index(unsigned level) const noexcept {
    return cursor_ >> level * level_bits;
  }
  wheel_slot& slot_at(place where) noexcept { return levels_[where.level][where.index]; }

  place find(unsigned level, std::uint64_t from) noexcept {
    return {level, levels_[level].find(from, cursor_index(level) + wheel_level::size)};
  }

  // Of two slots that start together the higher comes first, as it may hold the earlier node.
  place first_place() noexcept {
    place first;
    unsigned height = 0;
    for (unsigned level = 0; level < height_; ++level) {
      if (const place found = find(level, cursor_index(level))) {
        height = level + 1;
        if (found.start() <= first.start())
          first = found;
      }
    }
    height_ = height;
    floor_ = first.start();
    return first;
  }

  // Visits the slots that may need attention by `end`, which the visitor may lower.
  template <class Visitor>
  void for_each_slot(const time_point& end, Visitor visit) {
    for (unsigned level = 0; level < height_; ++level)
      for (place next = find(level, cursor_index(level));
           next && time_of(next.previous().start()) <= end; next = find(level, next.index + 1))
        visit(next, slot_at(next).bounds);
  }

  // When a crowded slot starts to move down: early enough to finish, but not before it fits below.
  time_point preparation_time(place where) noexcept {
    const std::uint32_t filed = slot_at(where).filed;
    if (where.level == 0 || filed < crowd)
      return never;
    return std::max(time_of(where.previous().start()),
                    time_of(where.start()) - std::bit_floor(filed) * lead_per_node);
  }

  // Returns the slot's preparation time if this node may have changed it.
  time_point file(deadline_node& node) noexcept {
    if (tick_of(node.deadline()) < cursor_) {
      const bool alone = due_.empty() && strays_.empty();
      due_limit_ = alone ? node.limit() : std::min(due_limit_, node.limit());
      const bool in_order = strays_.empty() && (due_.empty() || !by_deadline(node, due_.back()));
      (in_order ? due_ : strays_).push_back(node);
      return never;
    }
    const auto bits = static_cast<unsigned>(std::bit_width(tick_of(node.deadline()) - cursor_));
    place where = place_on((std::max(bits, 2U) - 2) / level_bits, node);
    if (where.index - cursor_index(where.level) >= wheel_level::size)
      where = place_on(where.level + 1, node);

    wheel_slot& slot = occupy(where);
    slot.sorted &= node.deadline() >= slot.bounds.latest;
    slot.enter(node, lane_shift(where)).push_back(node);
    return slot.filed % crowd == 0 ? preparation_time(where) : never;
  }

  wheel_slot& occupy(place where) noexcept {
    floor_ = std::min(floor_, where.start());
    height_ = std::max(height_, where.level + 1);
    return levels_[where.level].occupy(where.index);
  }

  // Nodes that are bound for one slot below share a lane.
  static unsigned lane_shift(place where) noexcept {
    return where.level == 0 ? 0 : tick_bits + (where.level - 1) * level_bits;
  }

  // Moves nodes one level down. Returns false if the budget ran out first.
  bool lower(place from, int& budget) noexcept {
    wheel_slot& slot = slot_at(from);
    while (!slot.empty()) {
      if (budget <= 0)
        return false;
      for (node_list& lane : slot.lists()) {
        if (lane.empty())
          continue;
        --budget;
        deadline_node& node = lane.back();
        lane.pop_back();
        if (!lane.empty()) // Popping that one will write to the one before it.
          lane.back().prefetch_neighbours();
        lower_node(from, node);
      }
    }
    return true;
  }

  void lower_node(place from, deadline_node& node) noexcept {
    if (place_on(from.level, node).index != from.index) { // It was postponed.
      file(node);
      return;
    }
    const place where = place_on(from.level - 1, node);
    wheel_slot& slot = occupy(where);
    slot.sorted &= node.deadline() <= slot.bounds.earliest;
    slot.enter(node, lane_shift(where)).push_front(node);
    if (where.level == 0)
      node.prefetch_surroundings();
  }

  void open(place where) noexcept {
    wheel_slot& slot = slot_at(where);
    slot.sort();
    due_.splice(due_.end(), slot.nodes);
    due_limit_ = slot.bounds.limit;
    floor_ = ++cursor_;
  }

  void merge_strays() noexcept {
    if (strays_.empty()) [[likely]]
      return;
    strays_.sort(by_deadline);
    due_.merge(strays_, by_deadline);
  }

  tick cursor_ = 0;
  tick floor_ = no_tick; // No slot starts before this.
  unsigned height_ = 0;  // The levels from here up are empty.
  node_list due_;        // Sorted.
  node_list strays_;     // Belong in `due_`, but came out of order.
  time_point due_limit_ = never;
  std::array<wheel_level, level_count> levels_;
};

} // namespace takt::detail
