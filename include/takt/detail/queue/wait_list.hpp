#pragma once

#include <takt/detail/exec/handler_operation.hpp>
#include <takt/detail/queue/thread_waiter.hpp>
#include <takt/detail/support/intrusive_list.hpp>
#include <takt/detail/support/spin.hpp>

#include <boost/assert.hpp>
#include <boost/intrusive/set_hook.hpp>
#include <boost/system/error_code.hpp>

#include <cstdint>

namespace takt::detail::queue {

using boost::system::error_code;

/// An asynchronous insert or take.
class queue_op : public operation, public list_hook<queue_op> {
public:
  using index_hook =
      boost::intrusive::set_member_hook<boost::intrusive::link_mode<boost::intrusive::auto_unlink>,
                                        boost::intrusive::optimize_size<true>>;

  /// Inserts or takes what it can, or sets `error`, and returns whether it has finished. Called
  /// under the queue's lock, on whichever thread has changed the queue.
  virtual bool try_perform() noexcept = 0;

  /// When it will finish with what it has.
  [[nodiscard]] virtual time_point deadline() const noexcept { return never; }

  /// For a batch that has begun: how many more elements fill it. Otherwise zero.
  [[nodiscard]] virtual std::uint64_t shortfall() const noexcept { return 0; }

  /// Removes it from its list and index, if it is in any.
  void detach() noexcept {
    unlink();
    by_context.unlink();
    is_waiting = false;
  }

  index_hook by_context;
  std::uint64_t sequence = 0;
  error_code error;
  bool is_waiting = false; ///< Whether it is in a `wait_list`.

protected:
  ~queue_op() = default;
};

/// The waiters at one end of a queue. Threads and operations are served in order of arrival. A
/// notified thread stays in the list until its wait returns, so one element wakes only one waiter.
class wait_list {
public:
  list_of<thread_waiter> threads;
  list_of<queue_op> ops;
  spin_heuristic spinning;

  [[nodiscard]] bool empty() const noexcept { return threads.empty() && ops.empty(); }

  [[nodiscard]] bool front_is_async() const noexcept {
    return !ops.empty() && (threads.empty() || ops.front().sequence < threads.front().sequence);
  }

  /// Whether a change to the queue may concern a waiter. Threads behind a notified one do not
  /// count, because that one will notify them when it unlocks the queue.
  [[nodiscard]] bool needs_notify() const noexcept {
    return !ops.empty() || (!threads.empty() && !threads.front().is_notified());
  }

  void push_back(thread_waiter& thread) noexcept {
    thread.sequence = next_sequence_++;
    threads.push_back(thread);
  }

  void push_back(queue_op& op) noexcept {
    BOOST_ASSERT(!op.is_waiting);
    op.sequence = next_sequence_++;
    op.is_waiting = true;
    ops.push_back(op);
  }

private:
  std::uint64_t next_sequence_ = 0;
};

} // namespace takt::detail::queue
