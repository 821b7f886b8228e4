#pragma once

#include <takt/detail/support/adaptive_mutex.hpp>

namespace takt::detail {

/// Runs a body that outlasts the call which starts it. Members need the lock.
class async_runner {
public:
  [[nodiscard]] virtual bool is_suspended() const noexcept = 0;
  /// For a suspended run. It takes care of `extended_task::signal_stop_token` as well.
  virtual void request_stop(bool by_scope, engine_lock& lock) noexcept = 0;
  /// Does what `request_stop` had to leave for later.
  virtual void follow_up_stop() noexcept = 0;

protected:
  ~async_runner() = default;
};

} // namespace takt::detail
