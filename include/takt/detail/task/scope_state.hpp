#pragma once

#include <takt/detail/task/resolved_options.hpp>

#include <atomic>
#include <cstdint>
#include <utility>
#include <vector>

namespace takt::detail {

/// Links a task into its scope's list.
struct scope_member : list_hook<scope_member> {};

/// A scope. Its tasks share its options unless they need others, so a connection pays for them
/// once.
class scope_state final : public resolved_options {
public:
  /// Takes the lock.
  scope_state(engine& target, task_options&& options)
      : resolved_options(target, std::move(options), nullptr) {
    scope = this;
    const engine_lock lock = target.lock();
    resolve_executor(nullptr); // If its context has been shut down, each task is rejected.
  }

  list_of<scope_member> members;         ///< Its unfinished tasks. Needs the lock.
  std::vector<timer_entry*> watchdogs;   ///< Armed or not. Needs the lock.
  std::atomic<std::uint32_t> closers{0}; ///< Calls of `run_while` that wait for it to empty.
};

using scope_ptr = boost::intrusive_ptr<scope_state>;

} // namespace takt::detail
