#pragma once

// A hierarchical timing wheel with exact order. It has no lock or clock, and cannot fail.
//
// Time is cut into ticks of about 16 us. A slot on level L spans 256^L ticks, and a node is linked
// on the lowest level that reaches its deadline. Slots cascade one level at a time, and a slot of
// level 0 is sorted when its tick comes. Invariants:
//
//  - Every slot starts at or after `cursor_`. Nodes with earlier deadlines are in `due_`.
//  - A level spans two slots of the level above. So a large slot can cascade early, in batches,
//    instead of stalling everything when its time comes.
//  - Of two nodes with one deadline, the older is on the higher level or earlier in the same list.
//    So ties need no sequence number: new nodes join at the back, and cascaded ones at the front.

#include <takt/detail/wheel/slot_sort.hpp>
#include <takt/detail/wheel/slot_table.hpp>
#include <takt/detail/wheel/sorted_lists.hpp>

#include <boost/assert.hpp>
#include <boost/config.hpp>

#include <algorithm>
#include <array>
#include <bit>
#include <cstddef>
#include <cstdint>
#include <iterator>

namespace takt::detail {

class timer_wheel {
public:
  struct expiry {
    time_point earliest = never; ///< No deadline is before this.
    time_point wake = never;     ///< When to call `advance` next.
  };

  /// Adds `node`, and returns the time by which `advance` must be called for it. `now` must not be
  /// later than the `now` of the `advance` that expires it. Allocating is never needed, but makes
  /// a large wheel faster.
  BOOST_FORCEINLINE time_point insert(timer_node& node, time_point now,
                                      bool may_allocate = true) noexcept {
    BOOST_ASSERT(!node.is_linked());
    if (node.deadline() < now || tick_of(now) > cursor_) [[unlikely]]
      advance_cursor(node.deadline(), now);
    return (std::min)(node.latest_deadline(), link(node, may_allocate));
  }

  /// Moves a deadline later by only storing it: the node is relinked when its old slot cascades,
  /// behind its ties. Returns false, changing nothing, if that is not possible.
  bool postpone(timer_node& node, time_point deadline, duration slack) noexcept {
    timer_node wanted;
    wanted.set_deadline(deadline, slack);
    if (tick_of(node.deadline()) < cursor_ + slot_table::slots_per_level ||
        deadline < node.deadline() || wanted.latest_deadline() < node.latest_deadline())
      return false;
    node.set_deadline(deadline, slack);
    return true;
  }

  /// Takes out the earliest node, if it is due and `advance` has reached it.
  timer_node* pop(time_point now) noexcept {
    node_list& list = due_.earliest_list();
    if (!starts_by(list, now))
      return nullptr;
    timer_node& node = list.front();
    list.pop_front();
    return &node;
  }

  /// The two nodes that are likely to come out next. Either is null if it is not known.
  [[nodiscard]] std::array<const timer_node*, 2> upcoming() const noexcept {
    const node_list& list = due_.newest_list();
    return {list.empty() ? nullptr : &list.front(), second_of(list.begin(), list.end())};
  }

  /// For when `pop` has nothing: does a bounded amount of work. Returns false if nothing is due and
  /// nothing is left to do.
  bool advance(time_point now) noexcept {
    int budget = cascade_batch;
    while (budget > 0) {
      const slot_id first = first_slot();
      if (first.start() > tick_of(now)) {
        cursor_ = (std::max)(cursor_, tick_of(now));
        break;
      }
      cursor_ = first.start();
      if (first.level == 0)
        collect_expired(first, tick_of(now), budget);
      else
        cascade(first, budget);
    }
    if (budget <= 0 || starts_by(due_.earliest_list(), now))
      return true;
    for (unsigned level = 1; level < slots_.used_levels(); ++level) {
      const slot_id next = slots_.find(cursor_on(level), cursor_on(level).index + 2);
      if (next && early_cascade_time(next) <= now) {
        cascade(next, budget);
        return true;
      }
    }
    return false;
  }

  /// Coalesces nodes with close deadlines, within the slack of each. A lone node is not delayed.
  expiry next_expiry() noexcept {
    deadline_bounds all;
    time_point early_cascade = never;
    duration backlog{};
    for (const node_list& list : due_.lists())
      if (!list.empty())
        all = {(std::min)(all.earliest, list.front().deadline()),
               (std::max)(all.latest, list.back().deadline()), due_limit_};
    for_each_slot(all.limit, [&](slot_id where, const deadline_bounds& bounds) {
      all.earliest = (std::min)(all.earliest, bounds.earliest);
      if (where.level <= 1) // Delaying these must leave time to list them before a later limit.
        backlog += static_cast<duration::rep>(slots_[where].inserted_count) * time_per_node;
      all.limit = (std::min)(all.limit, (std::max)(bounds.limit - backlog, all.earliest));
      early_cascade = (std::min)(early_cascade, early_cascade_time(where));
    });
    all.limit = (std::max)(all.limit, all.earliest);

    time_point last = (std::max)(all.earliest, (std::min)(all.latest, all.limit));
    bool straddles = false;
    for_each_slot(all.limit, [&](slot_id, const deadline_bounds& bounds) {
      if (bounds.earliest > all.limit)
        return;
      straddles |= bounds.latest > all.limit;
      last = (std::max)(last, bounds.latest > all.limit ? bounds.earliest : bounds.latest);
    });
    // Slots keep only bounds, so if one straddles the limit, a shared wake-up is put at the limit.
    return {all.earliest,
            (std::min)(early_cascade, straddles && last > all.earliest ? all.limit : last)};
  }

  /// One of the earlier nodes, or null if there is none.
  timer_node* any() noexcept {
    if (!due_.empty())
      return &due_.earliest_list().front();
    if (const slot_id first = first_slot())
      for (node_list& sublist : slots_[first])
        if (!sublist.empty())
          return &sublist.front();
    return nullptr;
  }

  bool empty() noexcept { return due_.empty() && !first_slot(); }

  /// Frees the memory that a burst took. Nodes unlink themselves, so the caller must say roughly
  /// how many are left. Not to be called from `for_each`.
  void on_count_decreased(std::size_t nodes) noexcept {
    peak_ = (std::max)(peak_, nodes);
    if (peak_ >= wheel_slot::split_threshold && nodes < peak_ / 4) [[unlikely]]
      shrink(nodes);
  }

  /// Visits every node. The visitor may take out the node it is given, and no other.
  template <class Visitor>
  void for_each(Visitor visit) {
    for (node_list& list : due_.lists())
      for_each_in(list, visit);
    for_each_slot(never, [&](slot_id where, const deadline_bounds&) {
      for (node_list& sublist : slots_[where])
        for_each_in(sublist, visit);
    });
  }

  template <class Visitor>
  static void for_each_in(node_list& nodes, Visitor& visit) {
    for (auto next = nodes.begin(); next != nodes.end();)
      visit(*next++);
  }

private:
  using tick = std::uint64_t;
  using slot_id = slot_table::slot_id;

  static constexpr unsigned level_bits = slot_table::level_bits;
  static constexpr tick no_tick = slot_table::none;
  static_assert((slot_table::slots_per_level << (slot_table::level_count - 1) * level_bits) >>
                        (63 - tick_bits) !=
                    0,
                "the highest level reaches every deadline");
  static constexpr int cascade_batch = 64;
  static constexpr std::uint64_t prefetch_min = 5;
  static constexpr std::uint64_t early_cascade_min = 1024;
  static constexpr duration lead_per_node{512}; // Ample for cascading a node.
  static constexpr duration time_per_node{256}; // About what running a small task takes.

  template <class Iterator>
  static const timer_node* second_of(Iterator first, Iterator last) noexcept {
    return first == last || std::next(first) == last ? nullptr : &*std::next(first);
  }

  static bool starts_by(const node_list& list, time_point time) noexcept {
    return !list.empty() && list.front().deadline() <= time;
  }

  static tick tick_of(time_point time) noexcept {
    return static_cast<tick>((std::max)(time, time_point{}).time_since_epoch().count()) >>
           tick_bits;
  }
  static time_point time_of(tick value) noexcept {
    return time_point{duration{static_cast<duration::rep>(value << tick_bits)}};
  }
  static slot_id slot_on(unsigned level, const timer_node& node) noexcept {
    return {level, tick_of(node.deadline()) >> level * level_bits};
  }

  [[nodiscard]] slot_id cursor_on(unsigned level) const noexcept {
    return {level, cursor_ >> level * level_bits};
  }

  slot_id find(slot_id from) noexcept {
    return slots_.find(from, cursor_on(from.level).index + slot_table::slots_per_level);
  }

  // Of two slots that start together the higher comes first, as it may hold the earlier node.
  slot_id first_slot() noexcept {
    slot_id first;
    for (unsigned level = 0; level < slots_.used_levels(); ++level)
      if (const slot_id found = find(cursor_on(level)); found.start() <= first.start())
        first = found;
    first_slot_bound_ = first.start();
    return first;
  }

  // Visits the slots that may need attention by `end`, which the visitor may make earlier.
  template <class Visitor>
  void for_each_slot(const time_point& end, Visitor visit) {
    for (unsigned level = 0; level < slots_.used_levels(); ++level)
      for (slot_id next = find(cursor_on(level)); next && time_of(next.previous().start()) <= end;
           next = find(next.next()))
        visit(next, slots_[next].bounds);
  }

  BOOST_NOINLINE void shrink(std::size_t nodes) noexcept {
    peak_ = nodes;
    for_each_slot(never, [this](slot_id where, const deadline_bounds&) { slots_[where].shrink(); });
  }

  // When a large slot starts to cascade: early enough to finish, but not before it fits below.
  time_point early_cascade_time(slot_id where) noexcept {
    const std::uint64_t inserted_count = slots_[where].inserted_count;
    if (where.level == 0 || inserted_count < early_cascade_min)
      return never;
    return (std::max)(time_of(where.previous().start()),
                      time_of(where.start()) -
                          static_cast<duration::rep>(std::bit_floor(inserted_count)) *
                              lead_per_node);
  }

  // Keeps the cursor near the present, so that a new node goes on the lowest level that it can.
  BOOST_NOINLINE void advance_cursor(time_point deadline, time_point now) noexcept {
    if (first_slot_bound_ == no_tick && due_.empty() && deadline < now)
      cursor_ = 0; // More past deadlines may follow, and the wheel sorts faster than `due_`.
    else
      cursor_ =
          (std::max)(cursor_, (std::min)(tick_of((std::min)(now, deadline)), first_slot_bound_));
  }

  // Returns the slot's `early_cascade_time` if this node may have changed it.
  BOOST_FORCEINLINE time_point link(timer_node& node, bool may_allocate) noexcept {
    slot_id where = slot_on(0, node);
    if (where.index < cursor_ || node.deadline() < time_point{}) {
      add_due_limit(node.latest_deadline());
      due_.push(node);
      return never;
    }
    for (tick reached = cursor_; where.index - reached >= slot_table::slots_per_level;
         reached >>= level_bits)
      where = {where.level + 1, where.index >> level_bits};

    wheel_slot& slot = get_or_create_slot(where);
    if (where.level == 0)
      slot.sorted &= node.deadline() >= slot.bounds.latest;
    slot.add(node, sublist_shift(where), may_allocate && where.level != 0).push_back(node);
    return slot.inserted_count % early_cascade_min == 0 ? early_cascade_time(where) : never;
  }

  BOOST_NOINLINE void relink(timer_node& node) noexcept { link(node, true); }

  BOOST_FORCEINLINE wheel_slot& get_or_create_slot(slot_id where) noexcept {
    BOOST_ASSERT(where.level < slot_table::level_count &&
                 where.index - cursor_on(where.level).index < slot_table::slots_per_level);
    if (wheel_slot* const slot = slots_.in_use(where)) [[likely]]
      return *slot;
    first_slot_bound_ = (std::min)(first_slot_bound_, where.start());
    return slots_.create_slot(where);
  }

  // Nodes that will cascade to the same slot share a sublist.
  static unsigned sublist_shift(slot_id where) noexcept {
    return where.level == 0 ? 0 : tick_bits + (where.level - 1) * level_bits;
  }

  void cascade(slot_id from, int& budget) noexcept {
    BOOST_ASSERT(from.level != 0);
    wheel_slot& slot = slots_[from];
    while (budget > 0 && !slot.empty()) {
      for (node_list& sublist : slot) {
        if (sublist.empty())
          continue;
        --budget;
        timer_node& node = sublist.back();
        sublist.pop_back();
        if (const timer_node* after_next = second_of(sublist.rbegin(), sublist.rend()))
          prefetch(*after_next); // Popping the next one will write to it.
        cascade_node(from, node);
      }
    }
  }

  BOOST_FORCEINLINE void cascade_node(slot_id from, timer_node& node) noexcept {
    if (slot_on(from.level, node).index != from.index) // It was postponed.
      return relink(node);
    const slot_id where = slot_on(from.level - 1, node);
    wheel_slot& slot = get_or_create_slot(where);
    slot.sorted &= node.deadline() <= slot.bounds.earliest;
    slot.add(node, sublist_shift(where), where.level != 0).push_front(node);
  }

  // Sorts a slot of level 0 and, if they are small enough, some that follow it.
  BOOST_NOINLINE void sort_from(slot_id first) noexcept {
    wheel_slot& slot = slots_[first];
    if (slot.inserted_count <= slot_sorter::most_nodes) {
      slot_sorter sorter;
      for (slot_id next = first; next && sorter.add(slots_[next]); next = find(next.next()))
        prefetched_until_ = next.index + 1;
      sorter.sort();
    } else if (!slot.sorted) {
      slot.nodes.sort(by_deadline);
    }
  }

  // Moves slots of level 0 to `due_`: up to `last`, or to where a higher slot may start.
  void collect_expired(slot_id first, tick last, int& budget) noexcept {
    const tick end = (std::min)(last + 1, slot_id{1, cursor_on(1).index + 1}.start());
    for (slot_id next = first; next && budget > 0; next = slots_.find(next.next(), end)) {
      wheel_slot& slot = slots_[next];
      if (!slot.sorted || (slot.inserted_count >= prefetch_min && next.index >= prefetched_until_))
        sort_from(next);
      budget -= static_cast<int>(std::min<std::uint64_t>(slot.inserted_count, cascade_batch));
      add_due_limit(slot.bounds.limit);
      due_.append(slot.nodes);
      slots_.free_slot(next);
      first_slot_bound_ = cursor_ = next.index + 1;
    }
  }

  void add_due_limit(time_point limit) noexcept {
    due_limit_ = due_.empty() ? limit : (std::min)(due_limit_, limit);
  }

  tick cursor_ = 0;
  tick first_slot_bound_ = no_tick; // No slot starts before this.
  tick prefetched_until_ = 0;       // Slots before this have been through a `slot_sorter`.
  std::size_t peak_ = 0;            // The most nodes since the last `shrink`.
  time_point due_limit_ = never;
  sorted_lists due_;
  slot_table slots_;
};

} // namespace takt::detail
