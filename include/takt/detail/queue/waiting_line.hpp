#pragma once

#include <takt/detail/exec/handler_operation.hpp>
#include <takt/detail/queue/thread_waiter.hpp>
#include <takt/detail/support/intrusive_list.hpp>
#include <takt/detail/support/spin.hpp>

#include <boost/intrusive/set_hook.hpp>
#include <boost/system/error_code.hpp>

#include <cstdint>
#include <memory>

namespace takt::detail::queue {

using boost::system::error_code;

/// An asynchronous call. Whoever makes its turn come does its work for it, under the queue's lock.
class async_waiter : public operation, public list_hook<async_waiter> {
public:
  using index_hook =
      boost::intrusive::set_member_hook<boost::intrusive::link_mode<boost::intrusive::auto_unlink>,
                                        boost::intrusive::optimize_size<true>>;

  /// Takes it out of its list and index, if it is in any.
  void leave() noexcept {
    unlink();
    by_context.unlink();
    in_line = false;
  }

  index_hook by_context;
  std::uint64_t ticket = 0;
  error_code error;
  bool in_line = false;

protected:
  ~async_waiter() = default;
};

/// Those who wait at one end of a queue. Threads and asynchronous calls take turns by arrival. A
/// signalled thread keeps its place until it leaves, so one element wakes one waiter.
class waiting_line {
public:
  list_of<thread_waiter> threads;
  list_of<async_waiter> calls;
  spin_heuristic spinning;

  [[nodiscard]] bool empty() const noexcept { return threads.empty() && calls.empty(); }

  [[nodiscard]] bool call_is_first() const noexcept {
    return !calls.empty() && (threads.empty() || calls.front().ticket < threads.front().ticket);
  }

  /// Whether a change to the queue may concern anyone here. Threads behind a signalled one can be
  /// left alone, because that one will settle the queue.
  [[nodiscard]] bool needs_attention() const noexcept {
    return !calls.empty() || (!threads.empty() && !threads.front().signalled());
  }

  void join(thread_waiter& thread) noexcept {
    thread.ticket = tickets_++;
    threads.push_back(thread);
  }

  void join(async_waiter& call) noexcept {
    call.ticket = tickets_++;
    call.in_line = true;
    calls.push_back(call);
  }

  /// While `may_go()`, hands calls to `complete`, up to the first thread, which is signalled.
  /// Returns whether any call was completed.
  template <class MayGo, class Complete>
  bool serve(MayGo may_go, Complete complete, std::shared_ptr<bell>& to_ring) noexcept {
    bool served = false;
    for (; !empty() && may_go(); served = true) {
      if (!call_is_first()) {
        threads.front().signal(to_ring);
        break;
      }
      async_waiter& call = calls.front();
      call.leave();
      complete(call);
    }
    return served;
  }

private:
  std::uint64_t tickets_ = 0;
};

} // namespace takt::detail::queue
