#pragma once

namespace takt::detail {

class pool_interface;
class task_call_stack;
struct handover;
struct send_attempt;

/// What takt knows about the calling thread.
///
/// Each shared library may have its own copy of a `thread_local`. So that they all agree about one
/// object, its code reaches this only through the object: by `timer_driver::this_thread` or
/// `operation::this_thread`, which lead to the copy of the library that made it.
struct thread_state {
  const task_call_stack* innermost_task = nullptr;
  handover* dispatching = nullptr;
  send_attempt* sending = nullptr;
  const pool_interface* pool = nullptr; ///< The pool that owns this thread.
  bool is_busy = false;                 ///< Whether that pool has counted it as running user code.
};

inline thread_state& this_librarys_thread_state() noexcept {
  static thread_local thread_state state;
  return state;
}

} // namespace takt::detail
