#pragma once

#include <takt/detail/config.hpp>
#include <takt/detail/support/time_math.hpp>

#include <boost/asio/any_io_executor.hpp>
#include <boost/asio/steady_timer.hpp>

#include <optional>

namespace takt::detail::queue {

/// Expires when the head of a delay queue is due, for a waiting `async_take`. Guarded by the
/// queue's lock.
class head_timer {
public:
  void open(const asio::any_io_executor& executor) { timer_.emplace(executor); }

  /// Has `queue.on_timer` called at `expiry`, or `never`, in place of any earlier setting.
  template <class Queue>
  void set(time_point expiry, Queue& queue) {
    if (expiry == expiry_)
      return;
    expiry_ = never;
    timer_->expires_at(expiry); // Cancels the pending wait.
    if (expiry == never)
      return;
    timer_->async_wait([expiry, weak = queue.weak_from_this()](boost::system::error_code error) {
      if (const auto alive = error ? nullptr : weak.lock())
        alive->on_timer(expiry);
    });
    expiry_ = expiry;
  }

  /// An expiry that was already queued may belong to a setting that has been replaced.
  void on_expiry(time_point expiry) noexcept {
    if (expiry == expiry_)
      expiry_ = never;
  }

  void close() noexcept {
    timer_.reset();
    expiry_ = never;
  }

private:
  std::optional<asio::steady_timer> timer_;
  time_point expiry_ = never;
};

} // namespace takt::detail::queue
