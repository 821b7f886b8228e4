#pragma once

#include <takt/detail/engine/blocking_wait.hpp>
#include <takt/detail/engine/engine.hpp>
#include <takt/detail/engine/simulated_time.hpp>

#include <boost/asio/io_context.hpp>

#include <algorithm>
#include <atomic>
#include <chrono>
#include <cstdio>
#include <memory>
#include <stdexcept>
#include <utility>

namespace takt {

/// A clock for tests that moves only when told to. Schedulers that are made from it run on `io`.
/// Its wall clock starts at 2000-01-01T00:00:00Z.
/// Every member is thread-safe, but only one thread at a time may be in `advance`.
class virtual_time {
public:
  /// `io` must outlive every call of `advance`.
  explicit virtual_time(boost::asio::io_context& io) : io_(io) {}
  virtual_time(const virtual_time&) = delete;

  /// The steady clock.
  [[nodiscard]] time_point now() const noexcept { return time_->now; }
  /// The wall clock.
  [[nodiscard]] wall_time_point wall_now() const noexcept { return time_->wall_now; }

  /// Visits each deadline up to and including `span` from now, polling `io` between them. Nothing
  /// starts once a body has spent the clock past that end. Before it moves the clock, it waits in
  /// real time for the runs and handlers that it has handed to another context: see `set_patience`.
  /// @throws std::logic_error if another `advance` is in progress, and whatever a handler throws.
  void advance(time_span span) {
    const time_point end = later_by(detail::or_zero(span, "span"));
    if (time_point idle = detail::never; !time_->end.compare_exchange_strong(idle, end))
      throw std::logic_error("takt: virtual_time::advance is already in progress");
    const detail::scope_exit leave_ready{[this] { // So that `io` can run what was held back.
      time_->end = detail::never;
      wake_schedulers();
      io_.restart();
    }};
    for (;;) {
      run_until_idle();
      const time_point next = earliest_deadline();
      if (now() > end || (now() == end && next > end))
        return;
      time_->move_to((std::min)(next, end));
    }
  }

  /// How long `advance` waits for a run on another context, by default a second. It then says so on
  /// stderr, and goes on without whatever is busy there. With zero it never waits, and says
  /// nothing.
  /// @throws std::invalid_argument if `limit` is negative.
  void set_patience(time_span limit) { patience_ = detail::not_negative(limit, "patience"); }

  /// Moves the clock and runs nothing, as if the calling body were slow.
  void spend(time_span span) { time_->move_to(later_by(detail::or_zero(span, "span"))); }

  /// Steps the wall clock alone. As in production, schedulers notice within a minute.
  template <class Duration>
  void set_wall_time(std::chrono::sys_time<Duration> time) {
    time_->set_wall_time(detail::to_time_point(time));
  }

private:
  friend class scheduler;

  detail::engine_ptr make_engine(scheduler_options options) {
    auto made = detail::engine::create(io_.get_executor(),
                                       {std::make_unique<detail::simulated_time::member>(time_)},
                                       std::move(options));
    made->clock().simulated->set_engine(made->weak());
    return made;
  }

  // The clock stops short of `never`, which must not come.
  [[nodiscard]] time_point later_by(duration span) const noexcept {
    return (std::min)(detail::saturating_add(now(), span), detail::never - duration{1});
  }

  // The other threads may be waiting for a handler of `io`, so that is polled meanwhile.
  void run_until_idle() {
    detail::handoffs& elsewhere = *time_->elsewhere;
    detail::handoffs::status seen = elsewhere.look();
    for (time_point limit = detail::real_deadline(patience_.load());;) {
      wake_schedulers();
      io_.restart();
      io_.poll();
      const detail::handoffs::status before = std::exchange(seen, elsewhere.look());
      if (patience_.load() == duration{} ||
          (seen.oldest_busy == 0 && seen.changes == before.changes))
        return;
      if (seen.oldest_busy == 0)
        continue;
      if (seen.oldest_busy != before.oldest_busy)
        limit = detail::real_deadline(patience_.load());
      if (std::chrono::steady_clock::now() >= limit)
        return give_up();
      elsewhere.wait(seen, std::chrono::milliseconds{1});
    }
  }

  void give_up() {
    time_->elsewhere->give_up();
    std::fputs(
        "takt: virtual_time::advance goes on without a run on another context, which has not "
        "ended in time. If it needs longer, call set_patience\n",
        stderr);
  }

  void wake_schedulers() {
    const time_point end = now() + duration{1};
    if (earliest_deadline() >= end)
      return;
    for (auto due = time_->find(end); due.second; due = time_->find(end, due.first)) {
      const auto lock = due.second->lock();
      due.second->arm_next_wakeup(now());
    }
  }

  // The index holds lower bounds. Its first is corrected until it proves to be right.
  time_point earliest_deadline() {
    for (;;) {
      const auto [key, first] = time_->find(detail::never);
      if (!first)
        return detail::never;
      const auto lock = first->lock();
      const time_point time =
          first->has_live_entries() ? first->earliest_deadline() : detail::never;
      if (time == key.first)
        return time;
      first->clock().simulated->set_earliest(time);
    }
  }

  boost::asio::io_context& io_;
  std::shared_ptr<detail::simulated_time> time_ = std::make_shared<detail::simulated_time>();
  std::atomic<duration> patience_{std::chrono::seconds{1}};
};

} // namespace takt
