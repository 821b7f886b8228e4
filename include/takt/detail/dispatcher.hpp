#pragma once

#include <takt/detail/alarm.hpp>
#include <takt/detail/background_timer.hpp>
#include <takt/detail/clock.hpp>
#include <takt/detail/deadline_queue.hpp>
#include <takt/detail/entry.hpp>
#include <takt/detail/thread_state.hpp>
#include <takt/detail/timeout_queue.hpp>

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
class dispatcher {
public:
  dispatcher(const dispatcher&) = delete;

  /// These four need no lock.
  [[nodiscard]] guard lock() const { return guard{mutex_}; }
  [[nodiscard]] const clock_source& clock() const noexcept { return clock_; }
  [[nodiscard]] thread_state& this_thread() const noexcept { return this_thread_(); }
  [[nodiscard]] duration slack_for(duration wait) const noexcept {
    return std::min(wait / 100, max_slack_);
  }

  /// Null once its context has closed.
  [[nodiscard]] const asio::any_io_executor& executor() const noexcept { return executor_; }
  [[nodiscard]] crew* threads() const noexcept { return crew_; }
  void set_threads(crew* threads) noexcept { crew_ = threads; }
  /// Gives users another executor for the same context. Turns keep to the first.
  void set_executor(asio::any_io_executor executor) noexcept { executor_ = std::move(executor); }

  /// For a call that will need the timer, so that a failure to make it reaches the caller.
  void prepare_timer() { alarm_.prepare_timer(); }

  /// Counts something that keeps `run()` alive. The first must be followed by `enqueue`.
  void hold() noexcept { ++holds_; }
  void let_go() noexcept {
    if (--holds_ == 0)
      alarm_.stand_down();
    queue_.note_fall(holds_);
  }
  [[nodiscard]] bool is_held() const noexcept { return holds_ != 0; }
  [[nodiscard]] bool is_held_once() const noexcept { return holds_ == 1; }

  /// Queues an entry that is in no list. Returns false if memory ran out before the first hold was
  /// secured; with an earlier hold in place it cannot fail.
  bool enqueue(entry& item, time_point now) noexcept {
    const time_point limit = queue_.insert(item, now);
    clock_.deadline_added();
    if (crew_)
      crew_->keep_one_free();
    return alarm_.covers(limit) || hasten(limit, now);
  }

  /// Like `enqueue`, for a deadline that must be met even while bodies hold every owned thread.
  void enqueue_timeout(entry& item, time_point now) noexcept {
    if (!crew_ || !start_timeout_thread())
      return static_cast<void>(enqueue(item, now));
    timeouts_->insert(item, now);
    if (!alarm_.covers(never)) // So that the end of the last hold wakes a thread that may retire.
      watch(now);
  }

  /// Null until the first `enqueue_timeout` on owned threads.
  [[nodiscard]] timeout_queue* timeouts() const noexcept { return timeouts_.get(); }

  /// Queues an entry that has no hold: it expires only if something else keeps the context running.
  void enqueue_in_background(entry& item, time_point now) noexcept {
    ++background_entries_;
    if (holds_ != 0)
      return static_cast<void>(enqueue(item, now));
    queue_.insert(item, now);
    clock_.deadline_added();
    alarm_.ring(); // Only a turn may start the background timer.
  }
  /// Such an entry has expired or left.
  void background_entry_gone() noexcept { --background_entries_; }

  /// Whether any entry is worth a turn.
  [[nodiscard]] bool has_live_entries() const noexcept {
    return holds_ != 0 || background_entries_ != 0;
  }

  /// The cheap way to move a queued entry later, if there is one. Simulated time makes ties
  /// common, and does without it to keep their order.
  bool postpone(entry& item, time_point deadline, duration slack) noexcept {
    return !clock_.is_simulated() && queue_.postpone(item, deadline, slack);
  }

  /// Keeps an entry that is in no list, and has no deadline to wait for.
  void park(entry& item) noexcept { parked_.push_back(item); }

  [[nodiscard]] bool has_queued_entries() noexcept { return !queue_.empty(); }
  [[nodiscard]] time_point earliest_deadline() noexcept { return queue_.look_ahead().earliest; }

  template <class Visitor>
  void for_each_entry(Visitor visit) {
    auto as_entry = [&](deadline_node& node) { visit(static_cast<entry&>(node)); };
    queue_.for_each(as_entry);
    if (timeouts_)
      timeouts_->for_each(as_entry);
    deadline_queue::for_each_in(parked_, as_entry);
    for (sweep& other : sweeps_)
      deadline_queue::for_each_in(other.chores, as_entry);
  }

  /// Works through the chores. They stay visible to other sweeps while the lock is released.
  void finish(sweep& current, guard& lock) noexcept {
    sweeps_.push_back(current);
    while (!current.chores.empty()) {
      auto& item = static_cast<entry&>(current.chores.front());
      item.leave();
      item.settle(current, lock);
    }
    current.unlink();
  }

  /// For a large entry, whose neighbours are likely to be large too: loads them while it runs.
  void prefetch_upcoming() const noexcept {
    const auto [next, after_next] = queue_.upcoming();
    if (next)
      static_cast<const entry*>(next)->prefetch_parts();
    if (after_next) // With what was allocated after it, which for a series is its strand.
      prefetch(after_next, 0, 256);
  }

  /// Must precede user code in a turn: lets another thread take over, should that code block.
  /// Setting the timer saves a turn, unless the entry is `recurring` and will soon want it earlier.
  void cover(turn& current, bool recurring) noexcept {
    if (!std::exchange(current.covered, true) && !alarm_.needs_nothing() && holds_ != 0 &&
        !queue_.empty())
      call_relief(current.now, recurring);
  }

  /// Arranges the next turn. Returns false if memory has run out.
  bool watch(time_point now) noexcept {
    if (alarm_.needs_nothing() || !has_live_entries())
      return true;
    const time_point wake = queue_.look_ahead().wake;
    return holds_ != 0 ? wake_at(wake, now) : wake_in_background(wake, now);
  }

  /// Calls `function` with this thread marked as busy. Takes the lock.
  template <class Function>
  void run_as_busy(Function& function) {
    if (this_thread().is_busy)
      return std::move(function)();
    guard lock{mutex_};
    const busy_scope busy{crew_};
    const unlock_guard unlocked{lock};
    Function{std::move(function)}();
  }

  /// The background timer's handler. Takes the lock.
  void on_background_timer() noexcept {
    const guard lock{mutex_};
    background_timer_->acknowledge();
    alarm_.ring();
  }

  /// The alarm has made its timer. Returns false if the context is closing.
  virtual bool watch_timer() = 0;

  /// The alarm's handler. Takes the lock.
  void take_turn(wake_cause cause) {
    guard lock{mutex_};
    alarm_.acknowledge(cause);
    turn current{lock, clock_.now()};
    try {
      // A turn that comes early must not serve entries that are waiting to share a later one.
      if (cause == wake_cause::timer_expired || queue_.look_ahead().wake <= current.now)
        serve(current);
    } catch (...) { // From a completion handler. As in Asio, it leaves run().
      end_turn(current);
      throw;
    }
    end_turn(current);
  }

  // Tasks, handlers and the scheduler share the engine. An intrusive count keeps tasks small.
  friend void intrusive_ptr_add_ref(dispatcher* self) noexcept {
    self->users_.fetch_add(1, std::memory_order_relaxed);
  }
  friend void intrusive_ptr_release(dispatcher* self) noexcept {
    if (self->users_.fetch_sub(1, std::memory_order_acq_rel) == 1)
      self->last_user_gone();
  }

protected:
  dispatcher(asio::any_io_executor executor, clock_source clock, duration max_slack)
      : clock_(std::move(clock)),
        max_slack_(clock_.is_simulated() ? duration{} : max_slack),
        executor_(std::move(executor)),
        alarm_(*this, executor_) {}
  ~dispatcher() = default;

  void release_executor() noexcept {
    background_timer_.reset();
    alarm_.close();
    executor_ = nullptr;
  }

  [[nodiscard]] bool is_turn_near() const noexcept {
    return executor() && alarm_.covers(saturating_add(clock_.now(), 10 * time_slice));
  }

  /// Takes the lock.
  virtual void last_user_gone() noexcept = 0;
  /// Called at the end of each turn, with the lock held.
  virtual void tidy(guard& lock) noexcept = 0;

private:
  // How long other handlers wait for their turn. The count is for a clock that does not move.
  static constexpr duration time_slice = std::chrono::milliseconds{1};
  static constexpr int steps_per_turn = 16384;

  bool start_timeout_thread() noexcept try {
    if (!timeouts_)
      timeouts_ = std::make_unique<timeout_queue>();
    return crew_->start_timeout_thread();
  } catch (...) { // The pool's other threads must do.
    return false;
  }

  bool wake_at(time_point wake, time_point now) noexcept {
    if (wake <= now && !clock_.is_past_end())
      return alarm_.ring();
    return alarm_.ring_at(clock_.is_simulated() ? never : wake);
  }

  BOOST_NOINLINE bool wake_in_background(time_point wake, time_point now) noexcept try {
    if (wake <= now && !clock_.is_past_end())
      return alarm_.ring();
    if (clock_.is_simulated())
      return true;
    alarm_.prepare_timer(); // For the order in which services close.
    if (!background_timer_)
      background_timer_.emplace(context_of(executor_));
    background_timer_->start(wake, *this);
    return true;
  } catch (...) { // The entries wait for the next turn.
    return true;
  }

  BOOST_NOINLINE bool hasten(time_point limit, time_point now) noexcept {
    return limit <= now && !clock_.is_past_end() ? alarm_.ring() : watch(now);
  }

  BOOST_NOINLINE void call_relief(time_point now, bool recurring) noexcept {
    const deadline_queue::forecast next = queue_.look_ahead();
    // A timer set for entries that this turn goes on to serve would be a wake-up for nothing.
    if (!alarm_.covers(next.wake))
      wake_at(recurring || next.earliest - now <= time_slice ? now : next.wake, now);
  }

  void serve(turn& current) {
    const time_point end = saturating_add(current.now, time_slice);
    for (int step = 0; step < steps_per_turn && current.now < end && !clock_.is_past_end();
         ++step) {
      deadline_node* due = queue_.pop(current.now);
      if (!due && !queue_.advance(current.now))
        return;
      if (!due)
        due = queue_.pop(current.now);
      if (due) {
        static_cast<entry*>(due)->expire(current);
      } else { // Between pieces of bookkeeping, other threads get the lock and entries come due.
        current.lock.unlock();
        current.now = clock_.now();
        current.lock.lock();
      }
    }
  }

  void end_turn(turn& current) noexcept {
    while (!watch(current.now)) {
      current.lock.unlock();
      std::this_thread::yield();
      current.lock.lock();
    }
    tidy(current.lock);
  }

  mutable brief_mutex mutex_;
  std::atomic<std::size_t> users_{0};
  std::size_t holds_ = 0;
  crew* crew_ = nullptr;
  const clock_source clock_;
  const duration max_slack_;
  node_list parked_;
  list_of<sweep> sweeps_;
  thread_state& (*const this_thread_)() noexcept = this_librarys_thread_state;
  asio::any_io_executor executor_;
  alarm<dispatcher> alarm_;
  std::size_t background_entries_ = 0;
  std::optional<background_timer<dispatcher>> background_timer_;
  std::unique_ptr<timeout_queue> timeouts_;
  deadline_queue queue_;
};

} // namespace takt::detail
