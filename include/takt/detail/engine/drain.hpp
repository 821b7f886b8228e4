#pragma once

// The graceful shutdown of `async_shutdown`. The rules are guarantee 13 of docs/reference.md.

#include <takt/detail/engine/engine.hpp>

#include <utility>

namespace takt::detail {

/// Ends the series once no work is in flight, and shuts the engine down once they have ended.
///
/// Work ends in places that cannot release the lock, so each step is taken from the timer wheel.
/// That also puts it behind the one-shots that are already due. Members need the lock.
class drain final : public drain_listener {
public:
  explicit drain(engine& eng) noexcept : engine_(eng) {}

  /// If it throws, nothing has changed.
  static void begin(engine& eng, engine_lock& lock) {
    if (eng.is_draining() || eng.current_mode() == engine::mode::stopped)
      return;
    auto& self = eng.get_or_make<drain>(eng.drain);
    eng.start_draining();
    eng.notify_all(lock, broadcast_kind::drain_began);
    if (eng.may_have_work_in_flight())
      self.on_progress();
    else
      self.step(lock);
  }

  void on_accepted(bool is_series) noexcept override {
    has_live_series_ |= is_series;
    if (is_linked() && !is_series)
      enqueue();
    else
      on_progress();
  }

  void on_progress() noexcept override {
    if (is_linked() || engine_.has_work_in_flight())
      return;
    engine_.work_started();
    enqueue();
  }

  void expire(poll_pass& pass) override {
    const user_code_region region{engine_, pass}; // For the destructors of captures.
    step(pass.lock);
    engine_.work_finished();
  }

private:
  [[nodiscard]] bool is_quiet() const noexcept {
    return engine_.is_draining() && !engine_.has_work_in_flight();
  }

  void enqueue() noexcept {
    const time_point now = engine_.clock().now();
    unlink();
    set_deadline(now);
    engine_.enqueue(*this, now);
  }

  void step(engine_lock& lock) noexcept {
    if (is_quiet() && std::exchange(has_live_series_, false))
      engine_.notify_all(lock, broadcast_kind::drain_quiet);
    if (is_quiet() && !engine_.counts.any(activity::series))
      engine_.shut_down(lock, broadcast_kind::shutdown);
  }

  engine& engine_;
  bool has_live_series_ = true; // Whether any series has yet to be told to end.
};

} // namespace takt::detail
