#pragma once

#include <takt/detail/alarm.hpp>
#include <takt/detail/clock.hpp>
#include <takt/detail/deadline_queue.hpp>
#include <takt/detail/entry.hpp>

#include <algorithm>
#include <atomic>
#include <chrono>
#include <cstddef>
#include <memory>
#include <mutex>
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

  /// These three need no lock.
  [[nodiscard]] guard lock() const { return guard{mutex_}; }
  [[nodiscard]] const clock_source& clock() const noexcept { return clock_; }
  [[nodiscard]] duration slack_for(duration wait) const noexcept {
    return std::min(wait / 100, max_slack_);
  }

  /// Null once its context has closed.
  [[nodiscard]] const asio::any_io_executor& executor() const noexcept { return alarm_.executor(); }
  [[nodiscard]] crew* threads() const noexcept { return crew_; }
  void set_threads(crew* threads) noexcept { crew_ = threads; }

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
    if (!std::exchange(current.covered, true) && !alarm_.needs_nothing() && !queue_.empty())
      call_relief(current.now, recurring);
  }

  /// Arranges the next turn. Returns false if memory has run out.
  bool watch(time_point now) noexcept {
    return alarm_.needs_nothing() || holds_ == 0 || wake_at(queue_.look_ahead().wake, now);
  }

  /// Calls `function` with this thread marked as busy. Takes the lock.
  template <class Function>
  void run_as_busy(Function& function) {
    guard lock{mutex_};
    const busy_scope busy{crew_};
    const struct relock {
      guard& lock;
      ~relock() { lock.lock(); }
    } on_return{lock};
    lock.unlock();
    Function{std::move(function)}();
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
        alarm_(*this, std::move(executor)) {}
  ~dispatcher() = default;

  void release_executor() noexcept { alarm_.close(); }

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

  bool wake_at(time_point wake, time_point now) noexcept {
    if (wake <= now && !clock_.is_past_end())
      return alarm_.ring();
    return alarm_.ring_at(clock_.is_simulated() ? never : wake);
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
  alarm<dispatcher> alarm_;
  deadline_queue queue_;
};

} // namespace takt::detail
