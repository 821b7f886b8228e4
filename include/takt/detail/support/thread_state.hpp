#pragma once

#include <utility>

namespace takt::detail {

/// Marks a call that is in progress on this thread. `top` points to the innermost one of its kind.
template <class Frame>
class call_frame {
public:
  call_frame(const call_frame&) = delete; // NOLINT(bugprone-crtp-constructor-accessibility)

  Frame* const outer;

private:
  friend Frame;
  explicit call_frame(Frame*& top) noexcept
      : outer(std::exchange(top, static_cast<Frame*>(this))), top_(top) {}
  ~call_frame() { top_ = outer; }

  Frame*& top_;
};

class pool_interface;
struct task_frame;
struct dispatch_frame;
struct submit_frame;

/// What takt knows about the calling thread.
///
/// Each shared library may have its own copy of a `thread_local`. So that they all agree about one
/// object, its code reaches this only through the object: by `timer_driver::this_thread` or
/// `operation::this_thread`, which lead to the copy of the library that made it.
struct thread_state {
  task_frame* task = nullptr;
  dispatch_frame* dispatch = nullptr;
  submit_frame* submit = nullptr;
  const pool_interface* pool = nullptr; ///< The pool that owns this thread.
  bool is_busy = false;                 ///< Whether that pool has counted it as running user code.
};

inline thread_state& this_librarys_thread_state() noexcept {
  static thread_local thread_state state;
  return state;
}

} // namespace takt::detail
