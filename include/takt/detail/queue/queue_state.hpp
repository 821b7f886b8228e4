#pragma once

// A queue's lock, the state that it guards, and all waiting and closing.
//
// - Callers only change the state. `unlock` then notifies every waiter that can proceed, so no
//   path, not even that of an exception, can miss a wake-up.
// - A woken thread does its own insert or take, and a new caller may get there first.
// - An element on its way to a handler or to the target of `drain_to` is in flight. It may come
//   back, so a closed queue is not exhausted while there is one.

#include <takt/detail/exec/context_shutdown.hpp>
#include <takt/detail/queue/completion_sender.hpp>
#include <takt/detail/queue/queue_timer.hpp>
#include <takt/detail/queue/transactional_store.hpp>
#include <takt/detail/queue/wait_list.hpp>
#include <takt/detail/support/adaptive_mutex.hpp>
#include <takt/detail/support/scope_exit.hpp>
#include <takt/detail/support/time_math.hpp>
#include <takt/errors.hpp>

#include <boost/asio/error.hpp>
#include <boost/assert.hpp>

#include <algorithm>
#include <cstddef>
#include <memory>
#include <mutex>
#include <stop_token>
#include <utility>
#include <vector>

namespace takt::detail::queue {

/// Every blocking call starts with this, or a thread that never has to wait could not be stopped.
inline void throw_if_stopped(const std::stop_token& stop) {
  if (stop.stop_requested())
    throw cancelled_error{};
}

/// Members need the lock unless they say that they take it. Only those with a `lock_type&`
/// parameter may release it.
template <class Store>
class queue_state final : public shutdown_listener,
                          public alarm_listener,
                          public std::enable_shared_from_this<queue_state<Store>> {
  using clock = time_point::clock;

public:
  using lock_type = std::unique_lock<queue_state>;

  /// `alarm` is null unless the queue was made from a scheduler.
  queue_state(std::size_t limit, std::unique_ptr<scheduler_alarm> alarm) noexcept
      : shutdown_listener(this), timer(std::move(alarm)), capacity(limit), store(timer.clock()) {}

  /// Takes the lock.
  void open(asio::any_io_executor executor) {
    const lock_type lock{*this};
    completions.open(std::move(executor), this->shared_from_this());
    if constexpr (Store::has_delays)
      timer.prepare(completions.executor(), this->shared_from_this());
  }

  void lock() noexcept { mutex_.lock(); }

  void unlock() noexcept {
    store.shrink_if_sparse();
    if (needs_notify_ || store.size() >= notify_at_size_)
      notify_waiters_and_unlock();
    else
      mutex_.unlock();
  }

  [[nodiscard]] bool is_exhausted() const noexcept { return closed && store.total_size() == 0; }

  /// Whether an insert or a take would finish now, if only by finding the queue closed.
  [[nodiscard]] bool can_insert() const noexcept { return store.size() < capacity || closed; }
  [[nodiscard]] bool can_take() noexcept { return store.ready() || is_exhausted(); }

  /// Takes the lock.
  void close() noexcept {
    const lock_type lock{*this};
    closed = needs_notify_ = true;
    store.watch_commits(); // The last one exhausts the queue.
  }

  /// Takes the lock, and destroys the element after releasing it.
  bool erase_first(auto matches) {
    lock_type lock{*this};
    const auto removed = store.extract_first(matches);
    lock.unlock();
    return removed.has_value();
  }

  /// Takes the lock, and destroys the elements after releasing it.
  void clear() {
    Store removed;
    const lock_type lock{*this};
    store.clear(removed);
  }

  /// For items in flight that were delivered. Takes the lock, if there may be more to do.
  void commit(std::size_t count) noexcept {
    if (store.commit(count))
      const lock_type notifies_on_unlock{*this};
  }

  /// Commits the first `delivered` of the items in flight, and rolls the rest back, unless the
  /// queue has been destroyed. Takes the lock, if there may be more to do.
  void end_takes(std::vector<typename Store::item_type>& items, std::size_t delivered) noexcept {
    if (delivered != 0)
      commit(delivered);
    if (items.size() == delivered)
      return;
    if (const lock_type lock{*this}; !is_shut_down)
      store.roll_back_from(items, delivered);
  }

  /// Blocks until the caller can proceed, and returns false if `timeout` passes first.
  bool wait(lock_type& lock, wait_list& waiters, duration timeout, const std::stop_token& stop) {
    BOOST_ASSERT(lock.owns_lock() && lock.mutex() == this);
    if (timeout == duration::zero())
      return false;
    const time_point deadline =
        timeout == (duration::max)() ? never : saturating_add(clock::now(), timeout);
    thread_waiter self;
    const scope_exit pass_on_notification{[this] { needs_notify_ = true; }};
    waiters.push_back(self);
    do {
      // Only the first thread waits for the head's due time, so that one element wakes one thread.
      const bool watches_head = &waiters == &consumers && &waiters.threads.front() == &self;
      self.prepare(watches_head ? (std::min)(deadline, real_due_time()) : deadline);
      needs_notify_ = true;
      {
        const unlock_guard unlocked{lock};
        waiters.spinning.record(self.wait(waiters.spinning.worth_trying(), stop));
      }
      throw_if_stopped(stop);
      if (!waiters.front_is_async() && can_proceed(waiters))
        return true;
    } while (deadline == never || clock::now() < deadline);
    return false;
  }

  /// Takes ownership of a new take, unless it throws. `self` is this object.
  void start_consumer(queue_op& op, const std::shared_ptr<queue_state>& self) {
    completions.subscribe_handler_context(op, self);
    if (consumers.empty() && op.try_perform())
      complete(op);
    else
      enqueue(consumers, op);
  }

  /// Takes ownership of an operation that has to wait.
  void enqueue(wait_list& waiters, queue_op& op) noexcept {
    waiters.push_back(op);
    completions.track(op);
    needs_notify_ = true;
  }

  /// Takes ownership of an operation that has its result.
  void complete(queue_op& op) noexcept {
    post(op);
    needs_notify_ = needs_notify_ || completions.has_unposted();
  }

  void fail(queue_op& op, error_code error) noexcept {
    BOOST_ASSERT(op.is_waiting);
    op.detach();
    op.error = error;
    needs_notify_ = true;
    complete(op);
  }

  /// For the queue's destructor. Takes the lock.
  void shutdown() noexcept {
    Store remaining;
    abandoned_ops abandoned;
    const lock_type lock{*this};
    BOOST_ASSERT_MSG(consumers.threads.empty() && producers.threads.empty(),
                     "a queue was destroyed while a thread was blocked in it");
    closed = is_shut_down = true;
    remaining.swap(store);
    completions.retry_posts();
    fail_all(asio::error::operation_aborted);
    timer.close();
    completions.close(abandoned);
  }

  /// Takes the lock.
  void on_timer(time_point expiry) noexcept override {
    const lock_type lock{*this};
    timer.on_expiry(expiry);
    needs_notify_ = true;
  }

  completion_sender completions;
  queue_timer timer;
  wait_list consumers;
  wait_list producers;
  const std::size_t capacity;
  transactional_store<Store> store;
  bool closed = false;
  bool is_shut_down = false;

private:
  friend shutdown_listener;

  static constexpr std::uint64_t no_size = ~std::uint64_t{0};

  void post(queue_op& op) noexcept {
    if (timer.is_virtual()) [[unlikely]]
      timer.get_handoffs()->post_operation(&op);
    completions.post(op);
  }

  bool can_proceed(const wait_list& waiters) noexcept {
    return &waiters == &consumers ? can_take() : can_insert();
  }

  BOOST_NOINLINE void notify_waiters_and_unlock() noexcept {
    std::shared_ptr<wakeup_event> consumer;
    std::shared_ptr<wakeup_event> producer;
    if (completions.has_unposted()) [[unlikely]]
      completions.retry_posts();
    do {
      do
        serve(consumers, consumer);
      while (serve(producers, producer));
      update_timer_and_work();
    } while (timer.expire_if_passed());
    if (!consumers.threads.empty() && real_due_time() < consumers.threads.front().wake_at)
      consumers.threads.front().notify(consumer);
    // A batch that has begun need not hear of each insert. Whatever else concerns it sets the flag.
    const std::uint64_t shortfall =
        !Store::has_delays && consumers.front_is_async() ? consumers.ops.front().shortfall() : 0;
    notify_at_size_ = shortfall == 0 ? no_size : std::min<std::uint64_t>(shortfall, capacity);
    needs_notify_ = (shortfall == 0 && consumers.needs_notify()) || producers.needs_notify() ||
                    completions.has_unposted();
    mutex_.unlock();
    if (consumer)
      consumer->notify();
    if (producer)
      producer->notify();
  }

  // Completes the operations that can proceed, up to the first thread, which it notifies. Returns
  // whether it completed any.
  bool serve(wait_list& waiters, std::shared_ptr<wakeup_event>& to_wake) noexcept {
    bool completed = false;
    while (waiters.front_is_async()) {
      queue_op& op = waiters.ops.front();
      if (!op.try_perform())
        return completed;
      op.detach();
      post(op);
      completed = true;
    }
    if (!waiters.threads.empty() && can_proceed(waiters))
      waiters.threads.front().notify(to_wake);
    return completed;
  }

  // A blocked thread keeps real time itself, but needs the timer for virtual time.
  [[nodiscard]] time_point real_due_time() const noexcept {
    return timer.is_virtual() ? never : store.next_due();
  }

  [[nodiscard]] time_point next_expiry() const noexcept {
    if (completions.has_unposted()) [[unlikely]] // Memory may be back by then.
      return saturating_add(timer.clock().now(), std::chrono::milliseconds{1});
    if (consumers.front_is_async())
      return (std::min)(store.next_due(), consumers.ops.front().deadline());
    return timer.is_virtual() && consumers.needs_notify() ? store.next_due() : never;
  }

  // Waiting operations keep their context running.
  void update_timer_and_work() noexcept {
    try {
      timer.set(next_expiry(), *this);
      if (!consumers.ops.empty() || !producers.ops.empty())
        return completions.start_work();
    } catch (...) {
      fail_all(asio::error::no_memory);
      timer.set(never, *this);
    }
    completions.finish_work();
  }

  void fail_all(error_code error) noexcept {
    for (wait_list* waiters : {&consumers, &producers})
      while (!waiters->ops.empty())
        fail(waiters->ops.front(), error);
  }

  // Takes the lock.
  void on_context_shutdown(asio::execution_context& context) noexcept {
    abandoned_ops abandoned;
    const lock_type lock{*this};
    completions.extract_for_context(context, abandoned);
    needs_notify_ = true;
    if (completions.is_own_context(context)) {
      abandoned.add_all(consumers.ops);
      abandoned.add_all(producers.ops);
      timer.close();
      completions.close(abandoned);
    }
  }

  bool needs_notify_ = false; // Whether `unlock` may have a waiter to notify or a post to retry.
  std::uint64_t notify_at_size_ = no_size;
  adaptive_mutex mutex_;
};

} // namespace takt::detail::queue
