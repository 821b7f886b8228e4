#pragma once

// The lock of a queue, what it guards, and all of the waiting and closing.
//
// - Callers change the state and let go of the lock. Letting go settles the queue: whoever can now
//   proceed is served or signalled. So no path, not even an exception's, can forget a wake-up.
// - A thread does its own work once it is awake, and a newcomer may beat it to that.
// - An element on its way to a handler or to the target of a drain is on loan. It may come back, so
//   a closed queue is not exhausted while there is one.

#include <takt/closed_error.hpp>
#include <takt/detail/exec/context_shutdown.hpp>
#include <takt/detail/queue/courier.hpp>
#include <takt/detail/queue/lending_store.hpp>
#include <takt/detail/queue/waiting_line.hpp>
#include <takt/detail/support/adaptive_mutex.hpp>
#include <takt/detail/support/time_math.hpp>
#include <takt/errors.hpp>

#include <boost/asio/error.hpp>

#include <algorithm>
#include <chrono>
#include <cstddef>
#include <memory>
#include <mutex>
#include <new>
#include <optional>
#include <stop_token>
#include <utility>

namespace takt::detail::queue {

/// The `alarm` of a queue whose elements are always due.
struct no_alarm {
  void open(const asio::any_io_executor& /*executor*/) {}
  void set(time_point /*time*/, auto& /*owner*/) {}
  void close() noexcept {}
};

/// What an asynchronous call reports for the exception being handled.
inline error_code current_failure() noexcept {
  try {
    throw;
  } catch (const std::bad_alloc&) {
    return asio::error::no_memory;
  } catch (...) {
    return queue_errc::move_failed;
  }
}

template <class Store>
struct async_taker : async_waiter {
  std::optional<typename Store::entry_type> loan;
};

template <class Store>
struct async_putter : async_waiter {
  typename Store::value_type* source = nullptr;
  [[no_unique_address]] typename Store::due_type due{};
};

template <class Store, class Alarm>
class monitor final : public shutdown_listener,
                      public std::enable_shared_from_this<monitor<Store, Alarm>> {
public:
  using store_type = Store;
  using entry_type = typename Store::entry_type;

  /// Holds the lock. Every other public member needs it, unless it says otherwise.
  using guard = std::unique_lock<monitor>;

  explicit monitor(std::size_t limit) noexcept : shutdown_listener(this), capacity(limit) {}

  void open(asio::any_io_executor executor) {
    alarm_.open(executor);
    mail.open<Alarm>(std::move(executor), this->shared_from_this());
    if (!mail.executor())
      alarm_.close();
  }

  void lock() noexcept { mutex_.lock(); }

  void unlock() noexcept {
    store.shrink_if_sparse();
    if (unsettled_)
      settle_and_unlock();
    else
      mutex_.unlock();
  }

  [[nodiscard]] bool has_room() const noexcept { return store.size() < capacity; }
  [[nodiscard]] bool exhausted() const noexcept { return closed && store.size_with_loans() == 0; }

  /// Whether an insert or a take would end now, one way or the other.
  [[nodiscard]] bool putter_may_go() const noexcept { return has_room() || closed; }
  [[nodiscard]] bool taker_may_go() noexcept { return store.ready() || exhausted(); }

  void close() noexcept {
    closed = true;
    store.watch_loans();
  }

  /// For loans that have reached their taker. Takes the lock itself, if the queue must settle.
  void write_off(std::size_t count) noexcept {
    if (store.write_off(count))
      const guard settles{*this};
  }

  /// Blocks until the caller may go, and returns false if `timeout` passes first.
  bool wait(waiting_line& line, guard& held, duration timeout, const std::stop_token& stop) {
    const time_point deadline = timeout == duration::max() ? never : saturating_add(now(), timeout);
    place_in_line place{line};
    const bool taking = &line == &takers;
    do {
      // Only the first thread watches the head's due time, so that one element wakes one thread.
      const bool keeps_time = taking && &line.threads.front() == &place.self;
      place.self.prepare(keeps_time ? std::min(deadline, store.next_due()) : deadline);
      sleep(place, held, stop);
      if (stop.stop_requested())
        throw cancelled_error{};
      if (!line.call_is_first() && (taking ? taker_may_go() : putter_may_go()))
        return true;
    } while (deadline == never || now() < deadline);
    return false;
  }

  /// Completes `call` or, if it `waits`, puts it in line. From here on the queue owns it.
  template <class Call>
  void submit(waiting_line& line, Call& call, bool waits) noexcept {
    if (waits) {
      line.join(call);
      mail.track(call);
    } else {
      complete(call);
    }
    unsettled_ = unsettled_ || waits || mail.has_unsent();
  }

  void fail(async_waiter& call, error_code error) noexcept {
    call.leave();
    call.error = error;
    mail.send(call);
  }

  /// For the queue's destructor. Takes the lock itself.
  void abandon() noexcept {
    Store leftovers;
    list_of<async_waiter> doomed;
    guard held{*this};
    closed = abandoned = true;
    leftovers.swap(store);
    mail.resend();
    fail_all(asio::error::operation_aborted);
    release_executor();
    mail.evict_unsent(doomed);
    held.unlock();
    destroy(doomed);
  }

  /// Takes the lock itself.
  void on_alarm(time_point time) noexcept {
    const guard held{*this};
    alarm_.rang(time);
  }

  courier mail;
  waiting_line takers;
  waiting_line putters;
  const std::size_t capacity;
  lending_store<Store> store;
  bool closed = false;
  bool abandoned = false;

private:
  friend shutdown_listener;

  struct place_in_line {
    explicit place_in_line(waiting_line& joined) noexcept : line(joined) { line.join(self); }
    place_in_line(const place_in_line&) = delete;

    waiting_line& line;
    thread_waiter self; // Leaves the line when it is destroyed.
  };

  static time_point now() noexcept { return std::chrono::steady_clock::now(); }

  static void destroy(list_of<async_waiter>& calls) noexcept {
    calls.clear_and_dispose([](async_waiter* call) { call->destroy(); });
  }

  void sleep(place_in_line& place, guard& held, const std::stop_token& stop) {
    const auto come_back = [&] {
      held.lock();
      unsettled_ = true;
    };
    unsettled_ = true;
    held.unlock();
    try {
      spin_heuristic& spinning = place.line.spinning;
      spinning.record(place.self.sleep(spinning.worth_trying(), stop));
    } catch (...) {
      come_back();
      throw;
    }
    come_back();
  }

  void settle_and_unlock() noexcept {
    std::shared_ptr<bell> taker_bell;
    std::shared_ptr<bell> putter_bell;
    mail.resend();
    do
      serve_takers(taker_bell);
    while (serve_putters(putter_bell));
    provide_for_calls();
    if (!takers.threads.empty() && store.next_due() < takers.threads.front().wake_at())
      takers.threads.front().signal(taker_bell);
    unsettled_ = takers.needs_attention() || putters.needs_attention() || mail.has_unsent();
    mutex_.unlock();
    if (taker_bell)
      taker_bell->ring();
    if (putter_bell)
      putter_bell->ring();
  }

  void complete(async_taker<Store>& call) noexcept {
    if (exhausted())
      call.error = queue_errc::closed;
    else
      call.loan.emplace(store.lend());
    mail.send(call);
  }

  void complete(async_putter<Store>& call) noexcept {
    try {
      if (closed)
        call.error = queue_errc::closed;
      else
        store.push(call.due, std::move(*call.source));
    } catch (...) {
      call.error = current_failure();
    }
    mail.send(call);
  }

  void serve_takers(std::shared_ptr<bell>& to_ring) noexcept {
    takers.serve([this] { return taker_may_go(); },
                 [this](async_waiter& call) { complete(static_cast<async_taker<Store>&>(call)); },
                 to_ring);
  }

  bool serve_putters(std::shared_ptr<bell>& to_ring) noexcept {
    return putters.serve(
        [this] { return putter_may_go(); },
        [this](async_waiter& call) { complete(static_cast<async_putter<Store>&>(call)); }, to_ring);
  }

  // Calls that stay in line need their context kept running, and the first taker needs the time.
  void provide_for_calls() noexcept {
    try {
      alarm_.set(takers.call_is_first() ? store.next_due() : never, *this);
      if (!takers.calls.empty() || !putters.calls.empty())
        return mail.hold_work();
    } catch (...) {
      fail_all(asio::error::no_memory);
      alarm_.set(never, *this);
    }
    mail.drop_work();
  }

  void fail_all(error_code error) noexcept {
    for (waiting_line* line : {&takers, &putters})
      while (!line->calls.empty())
        fail(line->calls.front(), error);
  }

  void release_executor() noexcept {
    alarm_.close();
    mail.close();
  }

  void on_context_shutdown(asio::execution_context& context) noexcept {
    list_of<async_waiter> doomed;
    guard held{*this};
    mail.forget(context, doomed);
    if (mail.is_home(context)) {
      courier::evict_all(takers.calls, doomed);
      courier::evict_all(putters.calls, doomed);
      mail.evict_unsent(doomed);
      release_executor();
    }
    held.unlock();
    destroy(doomed);
  }

  bool unsettled_ = false; // Letting go of the lock may have waiters to see to.
  adaptive_mutex mutex_;
  [[no_unique_address]] Alarm alarm_;
};

} // namespace takt::detail::queue
