#pragma once

// The machinery of `scheduler::cancel_after`.

#include <takt/detail/engine.hpp>
#include <takt/detail/operation.hpp>

#include <boost/asio/associator.hpp>
#include <boost/asio/cancellation_signal.hpp>
#include <boost/smart_ptr/intrusive_ptr.hpp>
#include <boost/smart_ptr/intrusive_ref_counter.hpp>

#include <utility>

namespace takt::detail {

/// A hold on an engine, given up on destruction, which takes the lock.
class lingering_hold {
public:
  /// `held` may be null.
  explicit lingering_hold(engine_ptr held) noexcept : held_(std::move(held)) {}
  lingering_hold(const lingering_hold&) = delete;

  ~lingering_hold() {
    if (!held_)
      return;
    const guard lock = held_->lock();
    held_->let_go();
  }

private:
  engine_ptr held_;
};

/// Emits terminal cancellation on an operation's executor when its time is up.
class operation_timeout final : public entry,
                                public boost::intrusive_ref_counter<operation_timeout> {
public:
  operation_timeout(engine_ptr owner, asio::any_io_executor executor) noexcept
      : engine_(std::move(owner)), executor_(std::move(executor)) {
    ++engine_->operations;
  }
  ~operation_timeout() override { --engine_->operations; }

  /// Takes the lock. Throws if the timer or a thread to serve it cannot be had.
  void prepare() const {
    const guard lock = engine_->lock();
    engine_->prepare_timer();
    if (engine_->threads())
      engine_->threads()->work_arrived();
  }

  asio::cancellation_signal signal;

  /// Called once the operation has begun, so that no emit races with that. Takes the lock.
  void start(time_point now, duration delay) noexcept {
    const guard lock = engine_->lock();
    if (!executor_) // It has completed already.
      return;
    is_waiting_ = true;
    engine_->hold();
    set_deadline(saturating_add(now, delay), engine_->slack_for(delay));
    if (engine_->current_mode() == engine::mode::stopped)
      fire();
    else
      engine_->enqueue(*this, now);
  }

  /// The operation is over. Takes the lock.
  void finish() noexcept {
    const guard lock = engine_->lock();
    end();
  }

  /// Like `finish`, before an upcall. One inside the engine's context keeps that running anyway, so
  /// the timer may stay set for the next operation, which saves a lone one two system calls.
  [[nodiscard]] lingering_hold finish_for_upcall() noexcept {
    const guard lock = engine_->lock();
    const bool lingers =
        is_waiting_ && engine_->is_held_once() && is_inside_io_context(engine_->executor());
    if (lingers)
      engine_->hold();
    end();
    return lingering_hold{lingers ? engine_ : nullptr};
  }

  void expire(turn& /*current*/) override { fire(); }

  // A scheduler that stops cannot keep the deadline, and must not leave the operation unbounded.
  void notice(sweep& current) noexcept override {
    if (current.what != sweep::event::shutdown && engine_->current_mode() == engine::mode::stopped)
      join(current);
  }

  void settle(const sweep& /*current*/, guard& /*lock*/) noexcept override { fire(); }

private:
  void end() noexcept {
    executor_ = nullptr;
    stop_waiting();
  }

  void stop_waiting() noexcept {
    leave();
    if (std::exchange(is_waiting_, false))
      engine_->let_go();
  }

  void fire() noexcept {
    try {
      post_to(executor_, [self = boost::intrusive_ptr{this}] {
        guard lock = self->engine_->lock();
        const bool wanted = static_cast<bool>(self->executor_);
        lock.unlock();
        if (wanted)
          self->signal.emit(asio::cancellation_type::terminal);
      });
      stop_waiting();
    } catch (...) { // Out of memory: the next turn tries again.
      const time_point now = engine_->clock().now();
      set_deadline(now);
      engine_->enqueue(*this, now);
    }
  }

  engine_ptr engine_;
  asio::any_io_executor executor_; // Null once the operation is over.
  bool is_waiting_ = false;
};

/// Stands in for a handler, with the timeout's cancellation slot in place of its own.
template <class Handler>
class timeout_handler {
public:
  using cancellation_slot_type = asio::cancellation_slot;

  timeout_handler(Handler handler, boost::intrusive_ptr<operation_timeout> timeout)
      : handler_(std::move(handler)), timeout_(std::move(timeout)) {
    if (auto outer = asio::get_associated_cancellation_slot(handler_); outer.is_connected())
      outer.assign(
          [timeout = timeout_](asio::cancellation_type type) { timeout->signal.emit(type); });
  }
  timeout_handler(timeout_handler&&) noexcept = default;

  ~timeout_handler() {
    if (timeout_)
      timeout_->finish();
  }

  [[nodiscard]] const Handler& get() const noexcept { return handler_; }
  [[nodiscard]] cancellation_slot_type get_cancellation_slot() const noexcept {
    return timeout_->signal.slot();
  }

  template <class... Args>
  void operator()(Args&&... args) {
    if (auto outer = asio::get_associated_cancellation_slot(handler_); outer.is_connected())
      outer.clear();
    const lingering_hold hold = std::exchange(timeout_, nullptr)->finish_for_upcall();
    std::move(handler_)(std::forward<Args>(args)...);
  }

private:
  Handler handler_;
  boost::intrusive_ptr<operation_timeout> timeout_;
};

template <class Initiation>
struct timeout_initiation {
  template <class Handler, class... Args>
  void operator()(Handler&& handler, Args&&... args) && {
    const time_point now = owner->clock().now();
    const boost::intrusive_ptr timeout{new operation_timeout(owner, executor_for(handler))};
    timeout->prepare();
    const duration wait = delay;
    std::move(inner)(
        timeout_handler<std::decay_t<Handler>>{std::forward<Handler>(handler), timeout},
        std::forward<Args>(args)...);
    timeout->start(now, wait);
  }

  template <class Handler, class... Args>
  void operator()(Handler&& handler, Args&&... args) const& {
    timeout_initiation{*this}(std::forward<Handler>(handler), std::forward<Args>(args)...);
  }

  [[nodiscard]] auto get_executor() const noexcept
    requires requires(const Initiation& initiation) { initiation.get_executor(); }
  {
    return inner.get_executor();
  }

  template <class Handler>
  [[nodiscard]] asio::any_io_executor executor_for(const Handler& handler) const {
    asio::any_io_executor fallback;
    if constexpr (requires { fallback = inner.get_executor(); }) {
      fallback = inner.get_executor();
    } else {
      const guard lock = owner->lock();
      fallback = owner->executor();
    }
    using associated = asio::associated_executor_t<Handler, asio::any_io_executor>;
    if constexpr (has_own_context<associated> &&
                  std::constructible_from<asio::any_io_executor, associated>)
      return asio::get_associated_executor(handler, fallback);
    else
      return fallback;
  }

  Initiation inner;
  engine_ptr owner;
  duration delay;
};

} // namespace takt::detail

template <template <class, class> class Associator, class Handler, class Default>
struct boost::asio::associator<Associator, takt::detail::timeout_handler<Handler>, Default>
    : Associator<Handler, Default> {
  static typename Associator<Handler, Default>::type
  get(const takt::detail::timeout_handler<Handler>& handler,
      const Default& fallback = {}) noexcept {
    return Associator<Handler, Default>::get(handler.get(), fallback);
  }
};
