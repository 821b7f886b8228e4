#pragma once

#include <takt/detail/engine/background_timer.hpp>
#include <takt/detail/engine/clock.hpp>
#include <takt/detail/engine/timeout_queue.hpp>
#include <takt/detail/engine/timer_entry.hpp>
#include <takt/detail/engine/wakeup_timer.hpp>
#include <takt/detail/support/thread_state.hpp>
#include <takt/detail/wheel/timer_wheel.hpp>

#include <algorithm>
#include <atomic>
#include <chrono>
#include <cstddef>
#include <memory>
#include <mutex>
#include <optional>
#include <thread>
#include <utility>

namespace takt::detail {

/// The half of the engine that keeps time: one lock, one deadline queue and one timer. Executor
/// threads take turns at the queue, and expire entries directly, without a handler each.
///
/// Unless a comment says otherwise, members need the lock. See entry.hpp for the rules.
class timer_driver {
public:
  timer_driver(const timer_driver&) = delete;

  /// These four need no lock.
  [[nodiscard]] engine_lock lock() const { return engine_lock{mutex_}; }
  [[nodiscard]] const clock_source& clock() const noexcept { return clock_; }
  [[nodiscard]] thread_state& this_thread() const noexcept { return this_thread_(); }
  [[nodiscard]] duration slack_for(duration wait) const noexcept {
    return std::min(wait / 100, max_slack_);
  }

  /// Null once its context has closed.
  [[nodiscard]] const asio::any_io_executor& executor() const noexcept { return executor_; }
  [[nodiscard]] pool_interface* pool() const noexcept { return pool_; }
  void set_pool(pool_interface* threads) noexcept { pool_ = threads; }
  /// Gives users another executor for the same context. Turns keep to the first.
  void set_executor(asio::any_io_executor executor) noexcept { executor_ = std::move(executor); }

  /// For a call that will need the timer, so that a failure to make it reaches the caller.
  void prepare_timer() { wakeup_.prepare_timer(); }

  /// Counts something that keeps `run()` alive. The first must be followed by `enqueue`.
  void work_started() noexcept { ++outstanding_work_; }
  void work_finished() noexcept {
    if (--outstanding_work_ == 0)
      wakeup_.cancel();
    queue_.on_count_decreased(outstanding_work_);
  }
  [[nodiscard]] bool has_work() const noexcept { return outstanding_work_ != 0; }
  [[nodiscard]] bool is_last_work() const noexcept { return outstanding_work_ == 1; }

  /// Queues an entry that is in no list. Returns false if memory ran out before the first hold was
  /// secured; with an earlier hold in place it cannot fail.
  bool enqueue(timer_entry& item, time_point now) noexcept {
    const time_point limit = queue_.insert(item, now);
    clock_.deadline_added();
    if (pool_)
      pool_->ensure_idle_thread();
    return wakeup_.fires_by(limit) || wake_earlier(limit, now);
  }

  /// Like `enqueue`, for a deadline that must be met even while bodies hold every owned thread.
  void enqueue_timeout(timer_entry& item, time_point now) noexcept {
    if (!pool_ || !start_timeout_thread())
      return static_cast<void>(enqueue(item, now));
    timeouts_->insert(item, now);
    if (!wakeup_.fires_by(
            never)) // So that the end of the last hold wakes a thread that may retire.
      arm_next_wakeup(now);
  }

  /// Null until the first `enqueue_timeout` on owned threads.
  [[nodiscard]] timeout_queue* timeouts() const noexcept { return timeouts_.get(); }

  /// Queues an entry that has no hold: it expires only if something else keeps the context running.
  void enqueue_in_background(timer_entry& item, time_point now) noexcept {
    ++background_entries_;
    if (outstanding_work_ != 0)
      return static_cast<void>(enqueue(item, now));
    queue_.insert(item, now);
    clock_.deadline_added();
    wakeup_.wake_now(); // Only a turn may start the background timer.
  }
  /// Such an entry has expired or left.
  void background_entry_gone() noexcept { --background_entries_; }

  /// Whether any entry is worth a turn.
  [[nodiscard]] bool has_live_entries() const noexcept {
    return outstanding_work_ != 0 || background_entries_ != 0;
  }

  /// The cheap way to move a queued entry later, if there is one. Simulated time makes ties
  /// common, and does without it to keep their order.
  bool postpone(timer_entry& item, time_point deadline, duration slack) noexcept {
    return !clock_.is_simulated() && queue_.postpone(item, deadline, slack);
  }

  /// Keeps an entry that is in no list, and has no deadline to wait for.
  void park(timer_entry& item) noexcept { parked_.push_back(item); }

  [[nodiscard]] bool has_queued_entries() noexcept { return !queue_.empty(); }
  [[nodiscard]] time_point earliest_deadline() noexcept { return queue_.next_expiry().earliest; }

  template <class Visitor>
  void for_each_entry(Visitor visit) {
    auto as_entry = [&](timer_node& node) { visit(static_cast<timer_entry&>(node)); };
    queue_.for_each(as_entry);
    if (timeouts_)
      timeouts_->for_each(as_entry);
    timer_wheel::for_each_in(parked_, as_entry);
    for (broadcast& other : broadcasts_)
      timer_wheel::for_each_in(other.deferred, as_entry);
  }

  /// Works through the chores. They stay visible to other sweeps while the lock is released.
  void run_deferred(broadcast& current, engine_lock& lock) noexcept {
    broadcasts_.push_back(current);
    while (!current.deferred.empty()) {
      auto& item = static_cast<timer_entry&>(current.deferred.front());
      item.unlink();
      item.finish_broadcast(current, lock);
    }
    current.unlink();
  }

  /// For a large entry, whose neighbours are likely to be large too: loads them while it runs.
  void prefetch_upcoming() const noexcept {
    const auto [next, after_next] = queue_.upcoming();
    if (next)
      static_cast<const timer_entry*>(next)->prefetch_parts();
    if (after_next) // With what was allocated after it, which for a series is its strand.
      prefetch(after_next, 0, 256);
  }

  /// Must precede user code in a turn: lets another thread take over, should that code block.
  /// Setting the timer saves a turn, unless the entry is `recurring` and will soon want it earlier.
  void ensure_backup_wakeup(poll_pass& current, bool recurring) noexcept {
    if (!std::exchange(current.backup_armed, true) && !wakeup_.is_wakeup_pending_or_closed() &&
        outstanding_work_ != 0 && !queue_.empty())
      arm_backup_wakeup(current.now, recurring);
  }

  /// Arranges the next turn. Returns false if memory has run out.
  bool arm_next_wakeup(time_point now) noexcept {
    if (wakeup_.is_wakeup_pending_or_closed() || !has_live_entries())
      return true;
    const time_point wake = queue_.next_expiry().wake;
    return outstanding_work_ != 0 ? wake_at(wake, now) : wake_in_background(wake, now);
  }

  /// Calls `function` with this thread marked as busy. Takes the lock.
  template <class Function>
  void run_as_busy(Function& function) {
    if (this_thread().is_busy)
      return std::move(function)();
    engine_lock lock{mutex_};
    const blocking_region busy{pool_};
    const unlock_guard unlocked{lock};
    Function{std::move(function)}();
  }

  /// The background timer's handler. Takes the lock.
  void on_background_timer() noexcept {
    const engine_lock lock{mutex_};
    background_timer_->acknowledge();
    wakeup_.wake_now();
  }

  /// The alarm has made its timer. Returns false if the context is closing.
  virtual bool subscribe_timer_shutdown() = 0;

  /// The alarm's handler. Takes the lock.
  void on_wakeup(wake_cause cause) {
    engine_lock lock{mutex_};
    wakeup_.acknowledge(cause);
    poll_pass current{lock, clock_.now()};
    try {
      // A turn that comes early must not serve entries that are waiting to share a later one.
      if (cause == wake_cause::timer_expired || queue_.next_expiry().wake <= current.now)
        fire_expired(current);
    } catch (...) { // From a completion handler. As in Asio, it leaves run().
      finish_pass(current);
      throw;
    }
    finish_pass(current);
  }

  // Tasks, handlers and the scheduler share the engine. An intrusive count keeps tasks small.
  friend void intrusive_ptr_add_ref(timer_driver* self) noexcept {
    self->ref_count_.fetch_add(1, std::memory_order_relaxed);
  }
  friend void intrusive_ptr_release(timer_driver* self) noexcept {
    if (self->ref_count_.fetch_sub(1, std::memory_order_acq_rel) == 1)
      self->on_last_release();
  }

protected:
  timer_driver(asio::any_io_executor executor, clock_source clock, duration max_slack)
      : clock_(std::move(clock)),
        max_slack_(clock_.is_simulated() ? duration{} : max_slack),
        executor_(std::move(executor)),
        wakeup_(*this, executor_) {}
  ~timer_driver() = default;

  void release_executor() noexcept {
    background_timer_.reset();
    wakeup_.close();
    executor_ = nullptr;
  }

  [[nodiscard]] bool is_pass_near() const noexcept {
    return executor() && wakeup_.fires_by(saturating_add(clock_.now(), 10 * time_slice));
  }

  /// Takes the lock.
  virtual void on_last_release() noexcept = 0;
  /// Called at the end of each turn, with the lock held.
  virtual void on_pass_finished(engine_lock& lock) noexcept = 0;

private:
  // How long other handlers wait for their turn. The count is for a clock that does not move.
  static constexpr duration time_slice = std::chrono::milliseconds{1};
  static constexpr int steps_per_pass = 16384;

  bool start_timeout_thread() noexcept try {
    if (!timeouts_)
      timeouts_ = std::make_unique<timeout_queue>();
    return pool_->start_timeout_thread();
  } catch (...) { // The pool's other threads must do.
    return false;
  }

  bool wake_at(time_point wake, time_point now) noexcept {
    if (wake <= now && !clock_.is_past_advance_limit())
      return wakeup_.wake_now();
    return wakeup_.wake_at(clock_.is_simulated() ? never : wake);
  }

  BOOST_NOINLINE bool wake_in_background(time_point wake, time_point now) noexcept try {
    if (wake <= now && !clock_.is_past_advance_limit())
      return wakeup_.wake_now();
    if (clock_.is_simulated())
      return true;
    wakeup_.prepare_timer(); // For the order in which services close.
    if (!background_timer_)
      background_timer_.emplace(context_of(executor_));
    background_timer_->start(wake, *this);
    return true;
  } catch (...) { // The entries wait for the next turn.
    return true;
  }

  BOOST_NOINLINE bool wake_earlier(time_point limit, time_point now) noexcept {
    return limit <= now && !clock_.is_past_advance_limit() ? wakeup_.wake_now()
                                                           : arm_next_wakeup(now);
  }

  BOOST_NOINLINE void arm_backup_wakeup(time_point now, bool recurring) noexcept {
    const timer_wheel::expiry next = queue_.next_expiry();
    // A timer set for entries that this turn goes on to serve would be a wake-up for nothing.
    if (!wakeup_.fires_by(next.wake))
      wake_at(recurring || next.earliest - now <= time_slice ? now : next.wake, now);
  }

  void fire_expired(poll_pass& current) {
    const time_point end = saturating_add(current.now, time_slice);
    for (int step = 0;
         step < steps_per_pass && current.now < end && !clock_.is_past_advance_limit(); ++step) {
      timer_node* due = queue_.pop(current.now);
      if (!due && !queue_.advance(current.now))
        return;
      if (!due)
        due = queue_.pop(current.now);
      if (due) {
        static_cast<timer_entry*>(due)->expire(current);
      } else { // Between pieces of bookkeeping, other threads get the lock and entries come due.
        current.lock.unlock();
        current.now = clock_.now();
        current.lock.lock();
      }
    }
  }

  void finish_pass(poll_pass& current) noexcept {
    while (!arm_next_wakeup(current.now)) {
      current.lock.unlock();
      std::this_thread::yield();
      current.lock.lock();
    }
    on_pass_finished(current.lock);
  }

  mutable adaptive_mutex mutex_;
  std::atomic<std::size_t> ref_count_{0};
  std::size_t outstanding_work_ = 0;
  pool_interface* pool_ = nullptr;
  const clock_source clock_;
  const duration max_slack_;
  node_list parked_;
  list_of<broadcast> broadcasts_;
  thread_state& (*const this_thread_)() noexcept = this_librarys_thread_state;
  asio::any_io_executor executor_;
  wakeup_timer<timer_driver> wakeup_;
  std::size_t background_entries_ = 0;
  std::optional<background_timer<timer_driver>> background_timer_;
  std::unique_ptr<timeout_queue> timeouts_;
  timer_wheel queue_;
};

} // namespace takt::detail
