#pragma once

#include <cstdint>
#include <map>
#include <optional>
#include <utility>

namespace takt::detail::durable {

/// Items in order of a time, and then of their unique `rank`. Each keeps its time in `Slot`.
template <class Item, class Time, std::optional<Time> Item::* Slot>
class agenda {
public:
  /// Adds or moves `item`, or removes it if `time` is empty.
  void set(Item& item, std::optional<Time> time) {
    if (item.*Slot == time)
      return;
    if (item.*Slot)
      items_.erase({*(item.*Slot), item.rank});
    if (time)
      items_.emplace(std::pair{*time, item.rank}, &item);
    item.*Slot = time;
  }

  [[nodiscard]] std::optional<Time> first_time() const {
    return items_.empty() ? std::nullopt : std::optional{items_.begin()->first.first};
  }

  /// Removes and returns the first item, unless its time is after `limit`.
  Item* take_until(Time limit) {
    if (items_.empty() || *first_time() > limit)
      return nullptr;
    Item* const first = items_.begin()->second;
    set(*first, std::nullopt);
    return first;
  }

private:
  std::map<std::pair<Time, std::uint64_t>, Item*> items_;
};

} // namespace takt::detail::durable
