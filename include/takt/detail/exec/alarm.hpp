#pragma once

#include <takt/detail/exec/handoffs.hpp>
#include <takt/time_span.hpp>

#include <memory>

namespace takt::detail {

/// What an alarm calls, with no lock held. `expiry` is the time that it had been set to.
class alarm_listener {
public:
  virtual void on_timer(time_point expiry) noexcept = 0;

protected:
  ~alarm_listener() = default;
};

/// A scheduler's clock and one timer in its wheel, for a queue, which knows no scheduler.
/// Thread-safe. It may be called under the queue's lock.
class scheduler_alarm {
public:
  virtual ~scheduler_alarm() = default;

  /// Null on the real clock.
  [[nodiscard]] virtual std::shared_ptr<handoffs> get_handoffs() const noexcept = 0;
  [[nodiscard]] virtual time_point now() const noexcept = 0;
  /// Replaces any earlier setting. `never` turns it off.
  virtual void set(time_point expiry, std::weak_ptr<alarm_listener> listener) noexcept = 0;
};

} // namespace takt::detail
