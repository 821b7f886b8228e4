#pragma once

#include <takt/count_limit.hpp>
#include <takt/detail/ops/acquire_op.hpp>
#include <takt/scheduler.hpp>

#include <chrono>
#include <concepts>
#include <cstdint>
#include <stdexcept>
#include <type_traits>
#include <utility>

namespace takt {

/// A number of tokens, whole or not, given as a number of any type. With a plain `double`, an `int`
/// variable in an initialiser would be a narrowing error.
class token_amount {
public:
  /// A whole number is exact up to 2^53.
  template <class Number>
    requires std::is_arithmetic_v<Number>
  constexpr token_amount(Number amount) noexcept : amount_(static_cast<double>(amount)) {}

  /// The amount.
  constexpr operator double() const noexcept { return amount_; }

private:
  double amount_;
};

/// The limit of a `rate_limiter`: `rate` tokens come, evenly spaced, in each `per`, and up to
/// `burst` of them are kept while nobody wants them.
struct rate_limit {
  token_amount rate = 0;                   ///< There is no default. Infinity means no limit.
  time_span per = std::chrono::seconds{1}; ///< The time in which `rate` tokens come.
  count_limit burst = 1;                   ///< Also the most that one call may ask for.
  /// An `async_acquire` that would have to wait longer fails at once, with
  /// `asio::error::timed_out`. By default there is no limit.
  time_span max_wait = (duration::max)();
};

/// A token bucket on a scheduler's clock. It starts full, and serves its waiters in order.
///
/// Every member is thread-safe. It can be neither copied nor moved, and may outlive the scheduler
/// and its context. A wait is like an `async_sleep`: it keeps `run()` going, it is in flight for a
/// drain, and `shutdown_now` aborts it and all later ones.
class rate_limiter {
  using signature = void(boost::system::error_code);
  using default_token = boost::asio::default_completion_token_t<boost::asio::any_io_executor>;

public:
  /// The type of `get_executor()`.
  using executor_type = boost::asio::any_io_executor;

  /// @throws std::invalid_argument unless `rate`, `per` and `burst` are positive, and
  /// `max_wait` is not negative.
  rate_limiter(scheduler& host, const rate_limit& limit)
      : engine_(&detail::access::engine_of(host)),
        queue_(*engine_, bucket_for(limit, host.now()),
               detail::not_negative(limit.max_wait, "max_wait")) {}

  rate_limiter(const rate_limiter&) = delete;
  rate_limiter& operator=(const rate_limiter&) = delete;

  /// Completes its waits with `operation_aborted`.
  ~rate_limiter() {
    const auto lock = engine_->lock();
    queue_.abort_all();
  }

  /// Takes `count` tokens if they are there now, and no waiter needs them. Returns whether it did.
  /// @throws std::invalid_argument unless `count` is from 1 to `burst`.
  [[nodiscard]] bool try_acquire(count_limit count = 1) {
    const std::uint64_t wanted = checked(count);
    const time_point now = engine_->clock().now();
    const auto lock = engine_->lock();
    return queue_.try_take(wanted, now);
  }

  /// Waits behind the earlier calls, takes `count` tokens, and completes with `void(error_code)`.
  /// After any type of cancellation it completes with `operation_aborted`, and has taken none.
  /// @throws std::invalid_argument unless `count` is from 1 to `burst`.
  template <boost::asio::completion_token_for<signature> Token = default_token>
  auto async_acquire(count_limit count, Token&& token = {}) {
    return boost::asio::async_initiate<Token, signature>(initiate_acquire{this}, token,
                                                         checked(count));
  }

  /// Likewise for one token.
  template <class Token = default_token>
    requires(!std::is_arithmetic_v<std::remove_cvref_t<Token>> &&
             boost::asio::completion_token_for<Token, signature>)
  auto async_acquire(Token&& token = {}) {
    return async_acquire(1, std::forward<Token>(token));
  }

  /// The scheduler's, on which handlers run unless they have their own. Null once its context is
  /// gone.
  [[nodiscard]] executor_type get_executor() const noexcept {
    return detail::initiation{engine_}.get_executor();
  }

private:
  struct initiate_acquire {
    using executor_type = rate_limiter::executor_type;

    [[nodiscard]] executor_type get_executor() const noexcept { return self->get_executor(); }
    [[nodiscard]] detail::engine& get_engine() const noexcept { return *self->engine_; }
    friend const detail::engine& engine_of(const initiate_acquire& call) noexcept {
      return call.get_engine();
    }

    template <class Handler>
    void operator()(Handler&& handler, std::uint64_t count) const {
      detail::acquire_queue& queue = self->queue_; // The handler may own this object.
      detail::engine& eng = get_engine();
      detail::handler_operation<detail::acquire_op, std::decay_t<Handler>>::create(
          std::forward<Handler>(handler), eng.executor(), eng, count)
          .start(queue);
    }

    rate_limiter* self;
  };

  static detail::token_bucket bucket_for(const rate_limit& limit, time_point now) {
    if (!(limit.rate > 0))
      throw std::invalid_argument("takt: rate must be positive");
    if (limit.burst == 0)
      throw std::invalid_argument("takt: burst must be at least 1");
    return {limit.rate, detail::positive(limit.per, "per"), limit.burst, now};
  }

  [[nodiscard]] std::uint64_t checked(std::uint64_t count) const {
    if (count == 0)
      throw std::invalid_argument("takt: count must be at least 1");
    if (count > queue_.burst())
      throw std::invalid_argument("takt: count is more than burst, so it could never be acquired");
    return count;
  }

  detail::engine_ptr engine_;
  detail::acquire_queue queue_;
};

} // namespace takt
