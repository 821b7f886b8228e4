#pragma once

#include <takt/detail/exec/alarm.hpp>
#include <takt/detail/exec/context_shutdown.hpp>
#include <takt/detail/exec/handler_operation.hpp>
#include <takt/detail/support/time_math.hpp>

#include <boost/asio/any_io_executor.hpp>
#include <boost/asio/steady_timer.hpp>

#include <algorithm>
#include <memory>
#include <utility>

namespace takt::detail::queue {

/// The steady clock, or that of `alarm`.
struct queue_clock {
  [[nodiscard]] time_point now() const noexcept {
    return alarm ? alarm->now() : time_point{time_point::clock::now()};
  }

  scheduler_alarm* alarm = nullptr;
};

/// Expires when time alone lets the first consumer go on: a delayed element is due, or a batch has
/// waited long enough. Guarded by the queue's lock.
class queue_timer {
public:
  /// Without an `alarm`, it uses an Asio timer.
  explicit queue_timer(std::unique_ptr<scheduler_alarm> alarm) noexcept
      : alarm_(std::move(alarm)), is_virtual_(alarm_ && alarm_->get_handoffs()) {}

  /// These three need no lock.
  [[nodiscard]] queue_clock clock() const noexcept {
    return {is_virtual_ ? alarm_.get() : nullptr};
  }
  [[nodiscard]] bool is_virtual() const noexcept { return is_virtual_; }
  [[nodiscard]] std::shared_ptr<handoffs> get_handoffs() const noexcept {
    return is_virtual_ ? alarm_->get_handoffs() : nullptr;
  }

  /// Must precede a `set`. An Asio timer brings the reactor, so only a queue that needs one has it.
  template <class Queue>
  void prepare(const asio::any_io_executor& executor, const std::shared_ptr<Queue>& queue) {
    if (alarm_ || own_ || !executor)
      return;
    auto made = std::make_unique<asio_timer>(executor);
    if (made->subscriptions.template subscribe<queue_timer>(context_of(executor), queue))
      own_ = std::move(made);
  }

  /// Has `queue.on_timer` called at `expiry`, or `never`, in place of any earlier setting.
  template <class Queue>
  void set(time_point expiry, Queue& queue) {
    if (expiry != expiry_)
      replace(expiry, queue.weak_from_this());
  }

  /// Whether it has expired at `time` or later, which saves reading the clock.
  [[nodiscard]] bool has_reached(time_point time) const noexcept { return time <= reached_; }

  /// Counts it as expired, and returns true, if another thread has moved the virtual clock up to
  /// the expiry. That thread's `advance` may have returned before the alarm was set.
  [[nodiscard]] bool expire_if_passed() noexcept {
    if (!is_virtual_ || expiry_ > alarm_->now())
      return false;
    reached_ = (std::max)(reached_, expiry_);
    return true;
  }

  /// An expiry that was already queued may belong to a setting that has been replaced.
  void on_expiry(time_point expiry) noexcept {
    reached_ = (std::max)(reached_, expiry);
    if (expiry == expiry_)
      expiry_ = never;
  }

  /// Lets go of the context.
  void close() noexcept {
    if (alarm_)
      alarm_->set(never, {});
    own_.reset();
    expiry_ = never;
  }

private:
  struct asio_timer {
    explicit asio_timer(const asio::any_io_executor& executor) : timer(executor) {}

    asio::steady_timer timer;
    shutdown_subscriptions subscriptions; // Made after the timer's service, and so told before it.
  };

  void replace(time_point expiry, std::weak_ptr<alarm_listener> listener) {
    expiry_ = never;
    if (alarm_) {
      alarm_->set(expiry, std::move(listener));
    } else if (own_) {
      own_->timer.expires_at(expiry); // Cancels the pending wait.
      if (expiry != never)
        own_->timer.async_wait(
            [expiry, weak = std::move(listener)](boost::system::error_code error) {
              if (const auto alive = error ? nullptr : weak.lock())
                alive->on_timer(expiry);
            });
    }
    expiry_ = expiry;
  }

  const std::unique_ptr<scheduler_alarm> alarm_;
  const bool is_virtual_;
  std::unique_ptr<asio_timer> own_;
  time_point expiry_ = never;
  time_point reached_ = (time_point::min)();
};

} // namespace takt::detail::queue
