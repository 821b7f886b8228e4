#pragma once

#include <takt/detail/engine/background_timer.hpp>
#include <takt/detail/engine/clock.hpp>
#include <takt/detail/engine/pool_interface.hpp>
#include <takt/detail/engine/timeout_queue.hpp>
#include <takt/detail/engine/timer_entry.hpp>
#include <takt/detail/engine/wakeup_timer.hpp>
#include <takt/detail/support/scope_exit.hpp>
#include <takt/detail/support/thread_state.hpp>
#include <takt/detail/wheel/timer_wheel.hpp>

#include <boost/assert.hpp>

#include <algorithm>
#include <atomic>
#include <chrono>
#include <cstddef>
#include <cstdint>
#include <memory>
#include <optional>
#include <thread>
#include <utility>

namespace takt::detail {

/// The half of the engine that keeps time: one lock, one timer wheel and one Asio timer. The
/// timer's handler makes a pass over the wheel, and expires entries directly, without a handler
/// each.
///
/// Unless a comment says otherwise, members need the lock. See timer_entry.hpp for the rules.
class timer_driver {
public:
  timer_driver(const timer_driver&) = delete;

  // These five need no lock.
  [[nodiscard]] adaptive_mutex& mutex() const noexcept { return mutex_; }
  [[nodiscard]] engine_lock lock() const { return engine_lock{mutex_}; }
  [[nodiscard]] const clock_source& clock() const noexcept { return clock_; }
  [[nodiscard]] thread_state& this_thread() const noexcept { return this_thread_(); }
  [[nodiscard]] duration slack_for(duration wait) const noexcept {
    return (std::min)(wait / 100, max_slack_);
  }

  struct pass_info {
    time_point time{};
    std::uint32_t number = 0;
  };
  [[nodiscard]] pass_info last_pass() const noexcept { return last_pass_; }

  /// Null once its context has been shut down.
  [[nodiscard]] const asio::any_io_executor& executor() const noexcept { return executor_; }
  [[nodiscard]] pool_interface* pool() const noexcept { return pool_; }
  void set_pool(pool_interface* pool) noexcept { pool_ = pool; }
  /// Gives users another executor for the same context. Passes keep to the first.
  void set_executor(asio::any_io_executor executor) noexcept { executor_ = std::move(executor); }

  /// For a new task or operation. Throws if the pool has no thread, and none can start.
  void ensure_thread() {
    if (pool_)
      pool_->ensure_thread();
  }

  /// For an executor that is being given to the user. Throws likewise.
  void expose_executor() {
    if (pool_)
      pool_->on_executor_exposed();
  }

  /// For a call that will need the timer, so that a failure to make it reaches the caller.
  void prepare_timer() { wakeup_.prepare_timer(); }

  /// Counts something that keeps `run()` going. What Asio sees as outstanding work is the timer's
  /// wait, which only `enqueue` starts, so that must follow the first of these.
  void work_started() noexcept { ++outstanding_work_; }
  void work_finished() noexcept {
    BOOST_ASSERT(mutex_.is_locked() && outstanding_work_ != 0);
    if (--outstanding_work_ == 0)
      wakeup_.cancel();
    wheel_.on_count_decreased(outstanding_work_);
  }
  [[nodiscard]] bool is_last_work() const noexcept { return outstanding_work_ == 1; }

  /// Queues an entry that is in no list. It returns false only if no wait or post is pending, and
  /// there is no memory for one.
  bool enqueue(timer_entry& item, time_point now, bool may_allocate = true) noexcept {
    BOOST_ASSERT(mutex_.is_locked());
    const time_point limit = wheel_.insert(item, now, may_allocate);
    clock_.deadline_added();
    if (pool_)
      pool_->ensure_idle_thread();
    return wakeup_.fires_by(limit) || wake_earlier(limit, now);
  }

  /// Queues an entry behind those that the latest pass found due, without reading the clock.
  void enqueue_soon(timer_entry& item) noexcept {
    item.unlink();
    item.set_deadline(last_pass_.time);
    enqueue(item, last_pass_.time);
  }

  /// Ends the pass in progress after its current entry, so that other handlers get to run.
  void yield() noexcept { must_yield_ = true; }

  /// Like `enqueue`, for a deadline that must be met even while bodies hold every owned thread.
  void enqueue_timeout(timer_entry& item, time_point now) noexcept {
    if (!pool_ || !start_timeout_thread())
      return static_cast<void>(enqueue(item, now));
    timeouts_->insert(item, now);
    if (!wakeup_.fires_by(never)) // So that the end of the work wakes an idle thread.
      arm_next_wakeup(now);
  }

  /// Null until the first `enqueue_timeout` on owned threads.
  [[nodiscard]] timeout_queue* timeouts() const noexcept { return timeouts_.get(); }

  /// Queues an entry that does not count as work: it expires only if something else keeps the
  /// context running.
  void enqueue_in_background(timer_entry& item, time_point now) noexcept {
    ++background_entries_;
    if (outstanding_work_ != 0)
      return static_cast<void>(enqueue(item, now));
    wheel_.insert(item, now);
    clock_.deadline_added();
    wakeup_.wake_now(); // Only a pass may start the background timer.
  }
  /// Such an entry has expired or left.
  void background_entry_gone() noexcept { --background_entries_; }

  /// Whether any entry is worth a pass.
  [[nodiscard]] bool has_live_entries() const noexcept {
    return outstanding_work_ != 0 || background_entries_ != 0;
  }

  /// The cheap way to move a queued entry later, if there is one. Simulated time makes ties
  /// common, and does without it to keep their order.
  bool postpone(timer_entry& item, time_point deadline, duration slack) noexcept {
    return !clock_.is_simulated() && wheel_.postpone(item, deadline, slack);
  }

  /// Keeps an entry that has no deadline to wait for where a broadcast will find it.
  void park(timer_entry& item) noexcept {
    BOOST_ASSERT(mutex_.is_locked());
    item.unlink();
    parked_.push_back(item);
  }

  [[nodiscard]] bool has_queued_entries() noexcept { return !wheel_.empty(); }
  [[nodiscard]] time_point earliest_deadline() noexcept { return wheel_.next_expiry().earliest; }

  template <class Visitor>
  void for_each_entry(Visitor visit) {
    auto as_entry = [&](timer_node& node) { visit(static_cast<timer_entry&>(node)); };
    wheel_.for_each(as_entry);
    if (timeouts_)
      timeouts_->wheel.for_each(as_entry);
    timer_wheel::for_each_in(parked_, as_entry);
    for (broadcast& other : broadcasts_)
      timer_wheel::for_each_in(other.deferred, as_entry);
  }

  /// Finishes a broadcast. Its entries stay visible to other broadcasts while the lock is released.
  void run_deferred(broadcast& event, engine_lock& lock) noexcept {
    broadcasts_.push_back(event);
    while (!event.deferred.empty()) {
      auto& item = static_cast<timer_entry&>(event.deferred.front());
      item.unlink();
      item.finish_broadcast(event, lock);
    }
    event.unlink();
  }

  /// For a large entry, whose neighbours are likely to be large too: loads them while it runs.
  void prefetch_upcoming() const noexcept {
    const auto [next, after_next] = wheel_.upcoming();
    if (next)
      static_cast<const timer_entry*>(next)->prefetch_parts();
    if (after_next) // With what was allocated after it, which for a series is its strand.
      prefetch(after_next, 0, 256);
  }

  /// Must precede user code in a pass: arranges another, which a free thread takes should that code
  /// block. `recurring` says that this entry will soon be queued again.
  void ensure_backup_wakeup(poll_pass& pass, bool recurring) noexcept {
    if (!std::exchange(pass.backup_armed, true) && !wakeup_.is_wakeup_pending_or_closed() &&
        outstanding_work_ != 0 && !wheel_.empty())
      arm_backup_wakeup(pass.now, recurring);
  }

  /// Arranges the next pass. Returns false if memory has run out.
  bool arm_next_wakeup(time_point now) noexcept {
    return wakeup_.is_wakeup_pending_or_closed() || !has_live_entries() ||
           wake_at(wheel_.next_expiry().wake, now);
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

  /// Called once the Asio timer has been made. Returns false if the context is being shut down.
  virtual bool subscribe_timer_shutdown() = 0;

  /// The handler of the `wakeup_timer`. Takes the lock.
  void on_wakeup(wake_cause cause) {
    engine_lock lock{mutex_};
    wakeup_.acknowledge(cause);
    poll_pass pass{lock, clock_.now()};
    last_pass_ = {pass.now, last_pass_.number + 1};
    // An exception from a completion handler leaves run(), as in Asio.
    const scope_exit finish{[&] { finish_pass(pass); }};
    // After a post or a cancelled wait, keep coalescing: fire nothing before the planned wake-up.
    if (cause == wake_cause::timer_expired || wheel_.next_expiry().wake <= pass.now)
      fire_expired(pass);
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
  /// Called at the end of each pass, with the lock held.
  virtual void on_pass_finished(engine_lock& lock) noexcept = 0;

  std::atomic<std::size_t> ref_count_{0};

private:
  // How long other handlers wait for a pass to end. The count is for a clock that does not move.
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
    if (outstanding_work_ != 0)
      return wakeup_.wake_at(clock_.is_simulated() ? never : wake);
    if (!clock_.is_simulated())
      wake_in_background(wake);
    return true;
  }

  BOOST_NOINLINE void wake_in_background(time_point wake) noexcept try {
    wakeup_.prepare_timer(); // For the order in which services close.
    if (!background_timer_)
      background_timer_.emplace(context_of(executor_));
    background_timer_->start(wake, *this);
  } catch (...) {
    // Intended: the entries wait for the next pass.
  }

  BOOST_NOINLINE bool wake_earlier(time_point limit, time_point now) noexcept {
    return limit <= now && !clock_.is_past_advance_limit() ? wakeup_.wake_now()
                                                           : arm_next_wakeup(now);
  }

  BOOST_NOINLINE void arm_backup_wakeup(time_point now, bool recurring) noexcept {
    const timer_wheel::expiry next = wheel_.next_expiry();
    // The timer saves a pass only if the next deadline is far off, and will still be the next.
    if (!wakeup_.fires_by(next.wake))
      wake_at(recurring || next.earliest - now <= time_slice ? now : next.wake, now);
  }

  void fire_expired(poll_pass& pass) {
    const time_point end = saturating_add(pass.now, time_slice);
    must_yield_ = false;
    for (int step = 0;
         step < steps_per_pass && pass.now < end && !must_yield_ && !clock_.is_past_advance_limit();
         ++step) {
      timer_node* due = wheel_.pop(pass.now);
      if (!due && !wheel_.advance(pass.now))
        return;
      if (!due)
        due = wheel_.pop(pass.now);
      if (due) {
        static_cast<timer_entry*>(due)->expire(pass);
      } else { // Between batches of cascading, other threads get the lock and entries come due.
        const unlock_guard unlocked{pass.lock};
        pass.now = clock_.now();
      }
    }
  }

  void finish_pass(poll_pass& pass) noexcept {
    while (!arm_next_wakeup(pass.now)) {
      const unlock_guard unlocked{pass.lock};
      std::this_thread::yield();
    }
    on_pass_finished(pass.lock);
  }

  mutable adaptive_mutex mutex_;
  std::size_t outstanding_work_ = 0;
  pool_interface* pool_ = nullptr;
  const clock_source clock_;
  const duration max_slack_;
  pass_info last_pass_;
  bool must_yield_ = false;
  node_list parked_;
  list_of<broadcast> broadcasts_;
  thread_state& (*const this_thread_)() noexcept = this_librarys_thread_state;
  asio::any_io_executor executor_;
  wakeup_timer<timer_driver> wakeup_;
  std::size_t background_entries_ = 0;
  std::optional<background_timer<timer_driver>> background_timer_;
  std::unique_ptr<timeout_queue> timeouts_;
  timer_wheel wheel_;
};

/// Surrounds user code that a pass runs: arranges a backup wake-up, tells the pool that the thread
/// may block, and reads the clock afterwards. Made and destroyed under the lock.
class user_code_region {
public:
  user_code_region(timer_driver& driver, poll_pass& pass, bool recurring = false) noexcept
      : driver_(driver), pass_(pass), busy_(driver.pool()) {
    driver.ensure_backup_wakeup(pass, recurring);
  }
  ~user_code_region() { pass_.now = driver_.clock().now(); }

private:
  timer_driver& driver_;
  poll_pass& pass_;
  blocking_region busy_;
};

} // namespace takt::detail
