#pragma once

#include <algorithm>
#include <cstddef>
#include <cstdint>
#include <iterator>
#include <map>
#include <optional>
#include <string>
#include <string_view>
#include <utility>
#include <vector>

namespace takt::detail::durable {

/// Items in order of a time, and then of their unique `name()`. Each keeps its time in `Slot`.
template <class Item, class Time, std::optional<Time> Item::* Slot>
class agenda {
public:
  /// Adds or moves `item`, or removes it if `time` is empty.
  void set(Item& item, std::optional<Time> time) {
    if (item.*Slot == time)
      return;
    if (item.*Slot)
      items_.erase({*(item.*Slot), item.name()});
    if (time)
      items_.emplace(key{*time, item.name()}, &item);
    item.*Slot = time;
  }

  [[nodiscard]] std::optional<Time> first_time() const {
    return items_.empty() ? std::nullopt : std::optional{items_.begin()->first.first};
  }

  /// Removes up to `count` items whose time is not after `limit`, and adds their names to `names`.
  ///
  /// If more than that share the first time, `random` chooses where among them to begin. So
  /// replicas try different jobs, and yet each batch has neighbours, which share a database's
  /// pages.
  void take(Time limit, std::vector<std::string>& names, std::size_t count = SIZE_MAX,
            std::uint64_t random = 0) {
    auto next = items_.begin();
    if (items_.size() > count && count != 0) {
      std::size_t ties = 0;
      for (auto tie = next; ties < 16 * count && tie != items_.end(); ++tie, ++ties)
        if (tie->first.first != next->first.first)
          break;
      std::advance(next, random % std::max<std::size_t>(ties / count, 1) * count);
    }
    for (; count != 0 && next != items_.end() && next->first.first <= limit; --count) {
      names.emplace_back(next->first.second);
      (next->second->*Slot).reset();
      next = items_.erase(next);
    }
  }

private:
  using key = std::pair<Time, std::string_view>;

  std::map<key, Item*> items_;
};

} // namespace takt::detail::durable
