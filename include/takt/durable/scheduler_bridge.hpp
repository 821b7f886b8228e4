#pragma once

#include <takt/detail/exec/emit.hpp>
#include <takt/durable/coordinator.hpp>
#include <takt/scope.hpp>
#include <takt/timer.hpp>

#include <boost/asio/cancellation_signal.hpp>
#include <boost/asio/deferred.hpp>

#include <atomic>
#include <chrono>
#include <exception>
#include <memory>
#include <optional>
#include <string>
#include <utility>

namespace takt::detail::durable {

/// Connects a coordinator to a scheduler through its public calls. It runs no task of its own, so
/// hooks see only the jobs' runs.
class scheduler_bridge final : public scheduler_link,
                               public std::enable_shared_from_this<scheduler_bridge> {
public:
  explicit scheduler_bridge(scheduler& parent)
      : parent_(parent),
        tasks_(parent),
        next_call_(parent),
        yield_(parent.async_sleep(time_span{}, asio::deferred)),
        is_virtual_(parent.is_virtual()) {
    read_clocks();
  }

  /// Adds a task that never comes due, unless it is there already. Like any trigger task it keeps
  /// `run()` going, and ends when the scheduler begins to shut down. That closes `target`.
  /// @throws rejected_error
  void attach(const std::string& application, const std::shared_ptr<coordinator>& target) {
    if (is_attached_)
      return;
    const auto closer = std::make_shared<close_on_exit>();
    const task<> added =
        tasks_.schedule(idle_trigger{}, idle_body{closer}, {.name = task_name_for(application)});
    if (added.is_done()) // `on_rejected` has returned.
      throw rejected_error{parent_.is_shutdown() ? rejection::shut_down : rejection::full};
    if (is_attached_.exchange(true)) {
      added.cancel();
      return;
    }
    closer->bridge = weak_from_this();
    closer->target = target;
  }

  void detach() noexcept override { tasks_.cancel(); }

  std::optional<clock_reading> virtual_now() noexcept override {
    if (!is_virtual_)
      return std::nullopt;
    if (is_attached_)
      read_clocks();
    return clock_reading{steady_, wall_};
  }

  void wake(std::weak_ptr<coordinator> target) override {
    std::as_const(yield_)(wakeup{shared_from_this(), std::move(target), nullptr});
  }

  void report(const std::string& job, const std::exception_ptr& error) noexcept override {
    tasks_.report_error({.name = text_for_hook(job), .state = task_state::failed}, error);
  }

  /// The scheduler must exist.
  void read_clocks() noexcept {
    if (!is_virtual_)
      return;
    steady_ = parent_.now();
    wall_ = parent_.wall_now();
  }

private:
  struct close_on_exit {
    ~close_on_exit() {
      if (const auto self = bridge.lock()) {
        self->read_clocks();
        self->is_attached_ = false;
      }
      if (const auto alive = target.lock())
        alive->close();
    }

    std::weak_ptr<scheduler_bridge> bridge;
    std::weak_ptr<coordinator> target;
  };

  struct idle_trigger {
    [[nodiscard]] static std::chrono::sys_seconds next_after(std::chrono::sys_seconds /*time*/) {
      return (std::chrono::sys_seconds::max)();
    }
  };

  struct idle_body {
    void operator()() const noexcept {}

    std::shared_ptr<close_on_exit> closer{};
  };

  // The handler of two sleeps: that of `wake`, and the timer on virtual time, which has a signal.
  struct wakeup {
    using cancellation_slot_type = asio::cancellation_slot;

    [[nodiscard]] cancellation_slot_type get_cancellation_slot() const noexcept {
      return signal ? signal->slot() : cancellation_slot_type{};
    }

    void operator()(boost::system::error_code error) const {
      if (!signal || signal == self->timer_)
        self->dispatch(target, !error);
    }

    std::shared_ptr<scheduler_bridge> self;
    std::weak_ptr<coordinator> target;
    std::shared_ptr<asio::cancellation_signal> signal;
  };

  void dispatch(const std::weak_ptr<coordinator>& target, bool has_parent) {
    if (has_parent)
      read_clocks();
    const auto alive = target.lock();
    const std::optional<duration> wait = alive ? alive->dispatch() : std::nullopt;
    if (!is_virtual_)
      return;
    if (const auto replaced = std::exchange(timer_, nullptr))
      emit_on(*replaced);
    if (wait && has_parent) {
      timer_ = std::make_shared<asio::cancellation_signal>();
      next_call_.expires_after(*wait); // A hook may have destroyed the scheduler by now.
      next_call_.async_wait(wakeup{shared_from_this(), target, timer_});
    }
  }

  // The scheduler may be destroyed first. It is known to exist while the task of `attach` does,
  // and in the handler of a sleep that succeeded. The next three members are safe at any time.
  scheduler& parent_;
  scope tasks_;
  takt::timer next_call_;
  decltype(std::declval<scheduler&>().async_sleep({}, asio::deferred)) yield_;
  std::atomic<bool> is_attached_{false};

  const bool is_virtual_;
  std::atomic<time_point> steady_{};
  std::atomic<wall_time_point> wall_{};
  std::shared_ptr<asio::cancellation_signal> timer_; // Used by the thread that advances the time.
};

} // namespace takt::detail::durable
