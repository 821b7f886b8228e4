#pragma once

#include <takt/detail/config.hpp>
#include <takt/detail/support/time_math.hpp>

#include <boost/asio/any_io_executor.hpp>
#include <boost/asio/steady_timer.hpp>

#include <optional>

namespace takt::detail::queue {

/// Keeps time for the asynchronous takers of a delay queue. Guarded by the queue's lock.
class alarm {
public:
  void open(const asio::any_io_executor& executor) { timer_.emplace(executor); }

  /// Has `owner.on_alarm(time)` called at `time`, in place of any earlier setting.
  template <class Owner>
  void set(time_point time, Owner& owner) {
    if (time == time_)
      return;
    time_ = never;
    if (time == never) {
      timer_->cancel();
      return;
    }
    timer_->expires_at(time);
    timer_->async_wait([time, weak = owner.weak_from_this()](boost::system::error_code error) {
      if (const auto alive = error ? nullptr : weak.lock())
        alive->on_alarm(time);
    });
    time_ = time;
  }

  /// An expiry that was already queued may belong to a setting that has been replaced.
  void rang(time_point time) noexcept {
    if (time == time_)
      time_ = never;
  }

  void close() noexcept {
    timer_.reset();
    time_ = never;
  }

private:
  std::optional<asio::steady_timer> timer_;
  time_point time_ = never;
};

} // namespace takt::detail::queue
