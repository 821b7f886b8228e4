#pragma once

#include <takt/detail/task/recurrence/fixed_delay.hpp>
#include <takt/detail/task/recurrence/fixed_rate.hpp>
#include <takt/detail/task/recurrence/on_trigger.hpp>
#include <takt/detail/task/recurrence/with_backoff.hpp>
#include <takt/detail/task/start_task.hpp>
#include <takt/task.hpp>
#include <takt/task_body.hpp>

#include <chrono>
#include <concepts>
#include <exception>
#include <optional>
#include <stdexcept>
#include <type_traits>
#include <utility>

namespace takt {

class scheduler;

/// The clocks that `schedule_at` can follow.
template <class Clock>
concept supported_clock = std::same_as<Clock, std::chrono::steady_clock> ||
                          std::same_as<Clock, std::chrono::system_clock>;

/// The calls that `scheduler` and `scope` share. Each is thread-safe and never runs the body. One
/// that throws has scheduled nothing: `std::invalid_argument` for a bad argument, `rejected_error`
/// if the scheduler is full or shut down.
template <class Self>
class scheduling_interface {
public:
  /// Runs `body` as soon as possible. Here, and for the next two calls, it may also be an awaitable
  /// or a deferred operation, which the task takes over.
  template <task_body_argument F>
  task<task_result_t<F>> submit(F&& body) {
    return schedule(time_span{}, std::forward<F>(body));
  }
  /// Likewise, with options.
  template <task_body_argument F>
  task<task_result_t<F>> submit(F&& body, task_options options) {
    return schedule(time_span{}, std::forward<F>(body), std::move(options));
  }

  /// Runs `body` once `delay` has passed.
  template <task_body_argument F>
  task<task_result_t<F>> schedule(time_span delay, F&& body) {
    return start_once(after(delay, "delay"), std::forward<F>(body));
  }
  /// Likewise, with options.
  template <task_body_argument F>
  task<task_result_t<F>> schedule(time_span delay, F&& body, task_options options) {
    return start_once(after(delay, "delay"), std::forward<F>(body), options);
  }

  /// Runs `body` at `time`. A `system_clock` time follows the wall clock if that is stepped.
  template <supported_clock Clock, class Duration, task_body_argument F>
  task<task_result_t<F>> schedule_at(std::chrono::time_point<Clock, Duration> time, F&& body) {
    if constexpr (Clock::is_steady)
      return start_once(at(time), std::forward<F>(body));
    else
      return schedule_at(time, std::forward<F>(body), {});
  }
  /// Likewise, with options.
  template <supported_clock Clock, class Duration, task_body_argument F>
  task<task_result_t<F>> schedule_at(std::chrono::time_point<Clock, Duration> time, F&& body,
                                     task_options options) {
    return start_once(at(time), std::forward<F>(body), options);
  }

  /// Run k is due at `initial + k * period` from now. Runs may be late, but never overlap.
  template <task_body_argument F>
  task<> schedule_at_fixed_rate(time_span initial, time_span period, F&& body,
                                task_options options = {}) {
    return start<void>(after(initial, "initial"), std::forward<F>(body), &options,
                       detail::fixed_rate{period});
  }

  /// Each run after the first is due `delay` after the one before has ended.
  template <task_body_argument F>
  task<> schedule_with_fixed_delay(time_span initial, time_span delay, F&& body,
                                   task_options options = {}) {
    return start<void>(after(initial, "initial"), std::forward<F>(body), &options,
                       detail::fixed_delay{delay});
  }

  /// Runs `body` at each of the trigger's instants. Missed ones become one run.
  template <trigger Trigger, task_body_argument F>
  task<> schedule(Trigger instants, F&& body, task_options options = {}) {
    detail::on_trigger<Trigger> rule{std::move(instants), self().get_engine().clock().wall_now()};
    std::optional<detail::next_run> first;
    detail::run_result otherwise;
    try {
      first = rule.first();
    } catch (...) {
      otherwise = {task_state::failed, std::current_exception(), detail::reporting::at_once};
    }
    task<> handle = start<void>(at(first ? *first->wall_time : (wall_time_point::max)()),
                                std::forward<F>(body), &options, std::move(rule));
    if (!first)
      detail::end_at_once(detail::access::impl(handle), otherwise);
    return handle;
  }

  /// Runs `body` now, and again after each throw. Each timeout is reported, and the last exception.
  template <task_body_argument F>
  task<task_result_t<F>> retry(const backoff& policy, F&& body, task_options options = {}) {
    return start<task_result_t<F>>(after({}, "delay"), std::forward<F>(body), &options,
                                   detail::with_backoff{policy});
  }

  /// Passes a failure of your own to the scheduler's `on_error`, on this thread, whether or not it
  /// has been shut down. Once the scheduler has been destroyed, it goes to stderr.
  /// @throws std::invalid_argument if `error` is null.
  void report_error(const task_info& source, const std::exception_ptr& error) {
    if (!error)
      throw std::invalid_argument("takt: error is null");
    self().get_engine().report(source, error);
  }

private:
  friend Self;
  scheduling_interface() = default;

  // It has `get_engine()`, and `get_scope()`, which is `nullptr` for a scheduler.
  Self& self() noexcept { return static_cast<Self&>(*this); }

  detail::task_start after(time_span delay, const char* argument) {
    const duration wait = detail::or_zero(delay, argument);
    const time_point now = self().get_engine().clock().now();
    return {now, {detail::saturating_add(now, wait)}};
  }

  template <class Clock, class Duration>
  detail::task_start at(std::chrono::time_point<Clock, Duration> time) {
    const time_point now = self().get_engine().clock().now();
    if constexpr (Clock::is_steady)
      return {now, {.due = detail::to_time_point(time)}};
    else
      return {now, {.wall_time = detail::to_time_point(time)}};
  }

  template <class F>
  static constexpr bool may_be_plain =
      std::is_same_v<Self, scheduler> && detail::is_plain_function<std::decay_t<F>>;

  template <class F, class R = task_result_t<F>>
  task<R> start_once(const detail::task_start& when, F&& body) {
    if constexpr (may_be_plain<F>)
      return detail::access::make<task<R>>(
          detail::start_plain_task<R>(self().get_engine(), when, std::forward<F>(body)));
    else
      return start<R>(when, std::forward<F>(body), nullptr);
  }

  template <class F, class R = task_result_t<F>>
  task<R> start_once(const detail::task_start& when, F&& body, task_options& options) {
    if constexpr (may_be_plain<F>)
      if (!when.first.wall_time && detail::resolved_options::sets_at_most_slack(options))
        return detail::access::make<task<R>>(detail::start_plain_task<R>(
            self().get_engine(), when, std::forward<F>(body), options.slack));
    return start<R>(when, std::forward<F>(body), &options);
  }

  template <class R, class F, class Recurrence = detail::once>
  task<R> start(const detail::task_start& when, F&& body, task_options* options,
                Recurrence rule = {}) {
    constexpr bool runs_once = std::is_same_v<Recurrence, detail::once>;
    return detail::access::make<task<R>>(detail::start_task<R>(
        self().get_engine(), self().get_scope(), when,
        detail::to_task_body<runs_once>(std::forward<F>(body)), options, std::move(rule)));
  }
};

} // namespace takt
