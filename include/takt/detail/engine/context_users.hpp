#pragma once

#include <takt/detail/engine/timer_entry.hpp>
#include <takt/detail/exec/executor_traits.hpp>
#include <takt/detail/exec/outstanding_work.hpp>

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
    std::set<timer_entry*> entries; ///< Empty for the engine's own context, which has them all.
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

  /// Whether this thread is inside the strand of an unfinished task.
  [[nodiscard]] bool is_inside_used_strand() const noexcept {
    for (const auto& [context, users] : groups_)
      for (const executor_registration& item : users.registrations)
        if (item.unfinished != 0 && is_inside_strand(item.executor))
          return true;
    return false;
  }

private:
  std::map<const asio::execution_context*, group> groups_;
};

} // namespace takt::detail
