#pragma once

#include <takt/detail/ops/sleep_op.hpp>
#include <takt/detail/support/block_until.hpp>
#include <takt/scheduler.hpp>

#include <boost/asio/wait_traits.hpp>

#include <chrono>
#include <concepts>
#include <cstddef>
#include <limits>
#include <memory>
#include <stdexcept>
#include <type_traits>
#include <utility>

namespace takt {

/// `asio::steady_timer` on a scheduler's timer wheel and clock, which may be virtual.
///
/// As in Asio, one timer must not be used by two threads at once. Its waits are like those of
/// `async_sleep`: they are in flight for a drain, and `shutdown_now` aborts them.
///
/// `Executor` is `any_io_executor`, to which `as_default_on` may add a default completion token.
template <class Executor>
class basic_timer {
  static_assert(
      std::is_constructible_v<Executor, boost::asio::any_io_executor>,
      "takt: a timer's executor type is any_io_executor; pass a strand to its constructor");
  using any_executor = boost::asio::any_io_executor;
  using signature = void(boost::system::error_code);

public:
  /// The type of `get_executor()`.
  using executor_type = Executor;
  using clock_type = std::chrono::steady_clock; ///< Under virtual time, only its units apply.
  using duration = takt::duration;              ///< Nanoseconds.
  using time_point = takt::time_point;          ///< A time on the scheduler's clock.
  using traits_type = boost::asio::wait_traits<clock_type>; ///< As in Asio. It is not used.

  /// As in Asio, for `as_default_on`.
  template <class Other>
  struct rebind_executor {
    using other = basic_timer<Other>; ///< The timer with that executor type.
  };

  /// A timer that has already expired. It may outlive the scheduler and its context.
  explicit basic_timer(scheduler& host) : engine_(&detail::access::engine_of(host)) {
    const auto lock = engine_->lock();
    engine_->get_or_make<detail::aborted_waits>(engine_->aborted_waits);
  }

  /// Handlers with no executor of their own run on `executor`. Like any Asio I/O object, this timer
  /// must be destroyed before that executor's context.
  /// @throws std::invalid_argument if `executor` is empty.
  basic_timer(scheduler& host, any_executor executor) : basic_timer(host) {
    if (!executor)
      throw std::invalid_argument("takt: executor is empty");
    executor_ = std::make_shared<const any_executor>(std::move(executor));
  }

  /// Likewise on a context's executor. An expiry may follow.
  template <class Context, class... Expiry>
    requires std::derived_from<Context, boost::asio::execution_context>
  basic_timer(scheduler& host, Context& context, Expiry... expiry)
      : basic_timer(host, any_executor{context.get_executor()}, expiry...) {}

  /// Expires after `delay`.
  /// @throws std::invalid_argument for a NaN.
  basic_timer(scheduler& host, time_span delay) : basic_timer(host) { expires_after(delay); }
  /// Likewise, with an executor.
  basic_timer(scheduler& host, any_executor executor, time_span delay)
      : basic_timer(host, std::move(executor)) {
    expires_after(delay);
  }

  /// Expires at `time`.
  basic_timer(scheduler& host, time_point time) : basic_timer(host) { expires_at(time); }
  /// Likewise, with an executor.
  basic_timer(scheduler& host, any_executor executor, time_point time)
      : basic_timer(host, std::move(executor)) {
    expires_at(time);
  }

  /// Takes over the expiry and the waits of `other`, which is left as if newly made.
  basic_timer(basic_timer&& other) noexcept { take_over(other); }
  /// Likewise, from a timer with another default token.
  template <class Other>
  basic_timer(basic_timer<Other>&& other) noexcept {
    take_over(other);
  }

  /// Cancels this timer's own waits first.
  basic_timer& operator=(basic_timer&& other) noexcept {
    if (this != &other) {
      cancel();
      take_over(other);
    }
    return *this;
  }

  /// Cancels its waits.
  ~basic_timer() { cancel(); }

  /// Its own executor, or else the scheduler's.
  [[nodiscard]] executor_type get_executor() const noexcept {
    return executor_type(executor_ ? *executor_ : detail::initiation{engine_}.get_executor());
  }

  /// As it was last set.
  [[nodiscard]] time_point expiry() const noexcept { return waits_.expiry; }

  /// Sets the expiry, by the scheduler's clock. Cancels the waits as `cancel` does, and returns
  /// their number.
  std::size_t expires_at(time_point time) noexcept {
    const std::size_t count = cancel();
    waits_.expiry = time;
    waits_.yields = false;
    set_at_ = detail::never;
    return count;
  }

  /// Likewise. A `delay` that is too long for the clock means never.
  /// @throws std::invalid_argument for a NaN.
  std::size_t expires_after(time_span delay) {
    const duration wait = delay.get("delay");
    detail::prefetch(this, 0,
                     sizeof *this); // The clock read would keep its misses from overlapping.
    const time_point now = engine_->clock().now();
    const std::size_t count = expires_at(detail::saturating_add(now, wait));
    waits_.yields = wait <= duration{};
    if (!engine_->clock()
             .is_simulated()) // Simulated time has no timer to make up for an old reading.
      set_at_ = now;
    return count;
  }

  /// Completes every wait with `operation_aborted`, and returns their number. As in Asio, a wait
  /// that the scheduler has already found expired is not counted, and still succeeds.
  std::size_t cancel() noexcept {
    return std::exchange(waits_.may_have_any, false)
               ? abort((std::numeric_limits<std::size_t>::max)())
               : 0;
  }

  /// Likewise for the oldest wait.
  std::size_t cancel_one() noexcept { return waits_.may_have_any ? abort(1) : 0; }

  /// Blocks until the expiry. Under virtual time it moves the clock there instead, as `spend` does.
  void wait() {
    if (engine_->clock().is_simulated())
      engine_->clock().simulated->time->move_to(waits_.expiry);
    else
      detail::sleep_until(waits_.expiry);
  }

  /// Likewise. It never fails.
  void wait(boost::system::error_code& error) {
    wait();
    error = {};
  }

  /// Completes with `void(error_code)` at the expiry, or with `operation_aborted`. Every type of
  /// per-operation cancellation is supported.
  template <boost::asio::completion_token_for<signature> Token =
                boost::asio::default_completion_token_t<executor_type>>
  auto async_wait(Token&& token = {}) {
    return boost::asio::async_initiate<Token, signature>(initiate_wait{this}, token);
  }

private:
  template <class>
  friend class basic_timer;

  template <class Other>
  void take_over(basic_timer<Other>& other) noexcept {
    engine_ = other.engine_;
    executor_ = other.executor_;
    set_at_ = std::exchange(other.set_at_, detail::never);
    const auto lock = engine_->lock();
    waits_ = std::exchange(other.waits_, {});
  }

  struct initiate_wait {
    using executor_type = basic_timer::executor_type;

    [[nodiscard]] executor_type get_executor() const noexcept { return self->get_executor(); }

    template <class Handler>
    void operator()(Handler&& handler) const {
      if constexpr (!detail::has_associated_executor<std::decay_t<Handler>>)
        if (self->executor_)
          return self->template start<detail::sleep_op_on>(std::forward<Handler>(handler),
                                                           self->executor_);
      self->template start<detail::sleep_op>(std::forward<Handler>(handler));
    }

    basic_timer* self;
  };

  // The handler may own this timer, and may have run on another thread by the time this returns.
  template <class Op, class Handler, class... Args>
  void start(Handler&& handler, const Args&... args) {
    const time_point now = set_at_ != detail::never ? set_at_ : engine_->clock().now();
    detail::handler_operation<Op, std::decay_t<Handler>>::create(
        std::forward<Handler>(handler), executor_ ? *executor_ : engine_->executor(), *engine_,
        args...)
        .start(waits_.expiry, now, &waits_);
  }

  std::size_t abort(std::size_t most) noexcept {
    const auto lock = engine_->lock();
    return detail::aborted_waits::of(*engine_).abort(waits_, most);
  }

  detail::engine_ptr engine_;
  std::shared_ptr<const any_executor> executor_;
  time_point set_at_ = detail::never; // By `expires_after`, so that a wait need not read the clock.
  detail::timer_waits waits_;
};

/// The timer to use, unless it needs a default completion token of its own.
using timer = basic_timer<boost::asio::any_io_executor>;

} // namespace takt
