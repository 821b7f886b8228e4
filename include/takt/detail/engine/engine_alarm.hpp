#pragma once

#include <takt/detail/engine/engine.hpp>
#include <takt/detail/exec/alarm.hpp>

#include <memory>
#include <utility>

namespace takt::detail {

/// An alarm that waits in an engine. Like the Asio timer that it stands in for, it has no
/// part in the scheduler's shutdown.
class engine_alarm final : public scheduler_alarm, timer_entry {
public:
  explicit engine_alarm(engine& eng) : engine_(&eng) {
    const engine_lock lock = eng.lock();
    eng.prepare_timer();
  }

  ~engine_alarm() override { set(never, {}); }

  [[nodiscard]] std::shared_ptr<handoffs> get_handoffs() const noexcept override {
    return engine_->clock().handoffs_if(true);
  }
  [[nodiscard]] time_point now() const noexcept override { return engine_->clock().now(); }

  void set(time_point expiry, std::weak_ptr<alarm_listener> listener) noexcept override {
    const time_point time = expiry == never ? never : now();
    const engine_lock lock = engine_->lock();
    const bool was_set = is_linked();
    unlink();
    listener_ = std::move(listener);
    if (expiry != never) {
      engine_->work_started();
      set_deadline(expiry, engine_->slack_for(time_until(expiry, time)));
      engine_->enqueue(*this, time);
    }
    if (was_set)
      engine_->work_finished();
  }

private:
  void expire(poll_pass& pass) override {
    const scope_exit finish_work{[&eng = *engine_] { eng.work_finished(); }};
    const time_point expiry = deadline();
    const std::weak_ptr<alarm_listener> listener = std::move(listener_);
    const unlock_guard unlocked{pass.lock};
    if (const auto alive = listener.lock())
      alive->on_timer(expiry);
  }

  const engine_ptr engine_;
  std::weak_ptr<alarm_listener> listener_;
};

} // namespace takt::detail
