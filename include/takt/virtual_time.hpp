#pragma once

#include <takt/detail/engine/engine.hpp>
#include <takt/detail/engine/engine_index.hpp>

#include <boost/asio/io_context.hpp>

#include <algorithm>
#include <atomic>
#include <chrono>
#include <memory>
#include <mutex>
#include <stdexcept>
#include <utility>

namespace takt {

/// A clock for tests that moves only when told to. Schedulers that are made from it run on `io`.
/// Its wall clock starts at 2000-01-01T00:00:00Z.
class virtual_time {
public:
  explicit virtual_time(boost::asio::io_context& io) : io_(io) {}
  virtual_time(const virtual_time&) = delete;

  [[nodiscard]] time_point now() const noexcept { return time_->now; }
  [[nodiscard]] wall_time_point wall_now() const noexcept { return time_->wall_now; }

  /// Visits each deadline up to and including `span` from now, polling `io` between them. Nothing
  /// starts once a body has spent the clock past that end. Never sleeps.
  /// @throws std::logic_error if another `advance` is in progress.
  void advance(time_span span) {
    const time_point end = later_by(detail::or_zero(span, "span"));
    const advance_scope active{*this, end};
    for (;;) {
      wake_schedulers();
      io_.restart();
      io_.poll();
      const time_point next = earliest_deadline();
      if (now() > end || (now() == end && next > end))
        return;
      move_to(std::min(next, end));
    }
  }

  /// Moves the clock and runs nothing, as if the calling body were slow.
  void spend(time_span span) { move_to(later_by(detail::or_zero(span, "span"))); }

  /// Steps the wall clock alone. As in production, schedulers notice within a minute.
  template <class Duration>
  void set_wall_time(std::chrono::sys_time<Duration> time) {
    const std::lock_guard lock{mutex_};
    time_->wall_now = detail::to_time_point(time);
  }

private:
  friend class scheduler;

  using index = detail::engine_index;

  struct advance_scope {
    advance_scope(virtual_time& time, time_point end) : self(time) {
      time_point idle = detail::never;
      if (!self.time_->end.compare_exchange_strong(idle, end))
        throw std::logic_error("takt: virtual_time::advance is already in progress");
    }
    advance_scope(const advance_scope&) = delete;

    // Whatever was held back is left ready, and `io` fit to run it.
    ~advance_scope() {
      self.time_->end = detail::never;
      self.wake_schedulers();
      self.io_.restart();
    }

    virtual_time& self;
  };

  detail::engine_ptr make_engine(scheduler_options options) {
    const auto place = std::make_shared<index::member>(engines_);
    detail::engine_ptr made = detail::engine::create(
        io_.get_executor(), detail::clock_source{time_, place}, std::move(options));
    place->set_engine(made->weak());
    return made;
  }

  // The clock stops short of `never`, which must not come.
  [[nodiscard]] time_point later_by(duration span) const noexcept {
    return std::min(detail::saturating_add(now(), span), detail::never - duration{1});
  }

  void move_to(time_point time) {
    const std::lock_guard lock{mutex_};
    const duration step = detail::time_until(time, now());
    time_->wall_now = detail::saturating_add(wall_now(), step);
    time_->now = now() + step;
  }

  void wake_schedulers() {
    const time_point end = now() + duration{1};
    if (earliest_deadline() >= end)
      return;
    for (auto due = engines_->first_after(index::start, end); due.owner;
         due = engines_->first_after(due.key, end)) {
      const auto lock = due.owner->lock();
      due.owner->arm_next_wakeup(now());
    }
  }

  // The index holds lower bounds. Its first is corrected until it proves to be right.
  time_point earliest_deadline() {
    for (;;) {
      const auto first = engines_->first_after(index::start, detail::never);
      if (!first.owner)
        return detail::never;
      const auto lock = first.owner->lock();
      const time_point time =
          first.owner->has_live_entries() ? first.owner->earliest_deadline() : detail::never;
      if (time == first.key.first)
        return time;
      first.place->set_time(time);
    }
  }

  boost::asio::io_context& io_;
  std::shared_ptr<detail::simulated_time> time_ = std::make_shared<detail::simulated_time>();
  std::mutex mutex_;
  std::shared_ptr<index> engines_ = std::make_shared<index>();
};

} // namespace takt
