#pragma once

#include <cstddef>

namespace takt::detail {

/// The threads that an engine owns. Called under its lock.
class pool_interface {
public:
  /// A task or operation is about to be accepted. Throws if there is no thread and none starts.
  virtual void ensure_thread() = 0;
  /// Work may now arrive unseen. Throws likewise.
  virtual void on_executor_exposed() = 0;
  /// Keeps a thread free for the timer wheel, if it can.
  virtual void ensure_idle_thread() noexcept = 0;
  /// This thread is about to run user code. If this returns true, `leave_blocking` must follow.
  virtual bool enter_blocking() noexcept = 0;
  virtual void leave_blocking() noexcept = 0;
  /// Starts the thread that serves the `timeout_queue`, if need be. Returns false once stopped.
  virtual bool start_timeout_thread() = 0;
  /// Nothing is left that the threads must finish.
  virtual void stop() noexcept = 0;

  [[nodiscard]] virtual std::size_t size() const noexcept = 0;
  [[nodiscard]] virtual std::size_t max_size() const noexcept = 0;
  /// Whether the caller is the only thread there can be.
  [[nodiscard]] virtual bool is_only_this_thread() const noexcept = 0;

protected:
  ~pool_interface() = default;
};

/// Marks an owned thread as busy with user code. Made and destroyed under the lock.
class blocking_region {
public:
  explicit blocking_region(pool_interface* pool) noexcept
      : pool_(pool && pool->enter_blocking() ? pool : nullptr) {}
  blocking_region(const blocking_region&) = delete;
  ~blocking_region() {
    if (pool_)
      pool_->leave_blocking();
  }

private:
  pool_interface* pool_;
};

} // namespace takt::detail
