#pragma once

#include <takt/detail/engine/timer_entry.hpp>
#include <takt/detail/exec/outstanding_work.hpp>

#include <algorithm>
#include <cstdint>
#include <map>
#include <memory>
#include <set>
#include <utility>

namespace takt::detail {

/// An executor that a task or scope keeps, and that the engine takes away when its context is shut
/// down.
struct executor_registration : list_hook<executor_registration> {
  asio::any_io_executor executor;
  asio::execution_context* context = nullptr; ///< Stays set, to tell "taken away" from "none".
  std::unique_ptr<outstanding_work> work;     ///< On a context other than the engine's.
  std::uint32_t unfinished = 0;               ///< Tasks that use it.
};

/// What an engine has on each context, so that a context that closes pays only for its own.
/// Guarded by the engine's lock.
class context_users {
public:
  struct group {
    list_of<executor_registration> registrations;
    std::set<timer_entry*>
        entries; ///< Not kept for the engine's own context, which concerns them all.
  };

  void add(executor_registration& item) { groups_[item.context].registrations.push_back(item); }
  void add(const asio::execution_context* context, timer_entry& item) {
    groups_[context].entries.insert(&item);
  }

  /// Uses only the address of `item`.
  void remove(const asio::execution_context* context, timer_entry* item) noexcept {
    if (const auto found = groups_.find(context); found != groups_.end())
      found->second.entries.erase(item);
  }

  /// For a context that is closing.
  [[nodiscard]] group extract(const asio::execution_context& context) noexcept {
    const auto node = groups_.extract(&context);
    return node ? std::move(node.mapped()) : group{};
  }

  template <class Predicate>
  [[nodiscard]] bool any_registration(Predicate holds) const {
    return std::any_of(groups_.begin(), groups_.end(), [&](const auto& known) {
      return std::any_of(known.second.registrations.begin(), known.second.registrations.end(),
                         holds);
    });
  }

private:
  std::map<const asio::execution_context*, group> groups_;
};

} // namespace takt::detail
