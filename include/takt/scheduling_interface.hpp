#pragma once

#include <takt/detail/task/admission.hpp>
#include <takt/detail/task/coroutine_runner.hpp>
#include <takt/detail/task/retry_job.hpp>
#include <takt/detail/task/series.hpp>
#include <takt/detail/task/task_impl.hpp>
#include <takt/detail/task/wall_bound.hpp>
#include <takt/task.hpp>

#include <chrono>
#include <concepts>
#include <optional>
#include <type_traits>
#include <utility>

namespace takt::detail {

template <class Clock>
concept supported_clock = std::same_as<Clock, std::chrono::steady_clock> ||
                          std::same_as<Clock, std::chrono::system_clock>;

/// The calls that `scheduler` and `scope` share. Each is thread-safe and never runs the body. One
/// that throws has scheduled nothing: `std::invalid_argument` for a bad argument, `rejected_error`
/// if the scheduler is full or shut down.
///
/// `Self` provides `get_engine()`, and `get_scope()`, which returns `nullptr` for a scheduler.
template <class Self>
class scheduling_interface {
public:
  /// Runs `body` as soon as possible.
  template <task_body F>
  task<task_result_t<F>> submit(F&& body) {
    return schedule(time_span{}, std::forward<F>(body));
  }
  template <task_body F>
  task<task_result_t<F>> submit(F&& body, task_options options) {
    return schedule(time_span{}, std::forward<F>(body), std::move(options));
  }

  /// Runs `body` once `delay` has passed.
  template <task_body F>
  task<task_result_t<F>> schedule(time_span delay, F&& body) {
    return once(after(delay, "delay"), std::forward<F>(body));
  }
  template <task_body F>
  task<task_result_t<F>> schedule(time_span delay, F&& body, task_options options) {
    return start<extended_task, task_result_t<F>>(after(delay, "delay"), std::forward<F>(body),
                                                  &options);
  }

  /// Runs `body` at `time`. A `system_clock` time follows the wall clock if that is stepped.
  template <supported_clock Clock, class Duration, task_body F>
  task<task_result_t<F>> schedule_at(std::chrono::time_point<Clock, Duration> time, F&& body) {
    if constexpr (Clock::is_steady)
      return once(at(to_time_point(time)), std::forward<F>(body));
    else
      return schedule_at(time, std::forward<F>(body), {});
  }
  template <supported_clock Clock, class Duration, task_body F>
  task<task_result_t<F>> schedule_at(std::chrono::time_point<Clock, Duration> time, F&& body,
                                     task_options options) {
    using R = task_result_t<F>;
    if constexpr (Clock::is_steady)
      return start<extended_task, R>(at(to_time_point(time)), std::forward<F>(body), &options);
    else
      return start<wall_bound<extended_task>, R>(at(never), std::forward<F>(body), &options,
                                                 to_time_point(time));
  }

  /// Run k is due at `initial + k * period` from now. Runs may be late, but never overlap.
  template <task_body F>
  task<> schedule_at_fixed_rate(time_span initial, time_span period, F&& body,
                                task_options options = {}) {
    return start<fixed_rate_series, void>(after(initial, "initial"), std::forward<F>(body),
                                          &options, detail::positive(period, "period"));
  }

  /// Each run after the first is due `delay` after the one before has ended.
  template <task_body F>
  task<> schedule_with_fixed_delay(time_span initial, time_span delay, F&& body,
                                   task_options options = {}) {
    return start<fixed_delay_series, void>(after(initial, "initial"), std::forward<F>(body),
                                           &options, detail::positive(delay, "delay"));
  }

  /// Runs `body` at each of the trigger's instants. Missed ones become one run.
  template <trigger Trigger, task_body F>
  task<> schedule(Trigger instants, F&& body, task_options options = {}) {
    using kind = trigger_series<Trigger>;
    const auto now =
        std::chrono::floor<std::chrono::seconds>(self().get_engine().clock().wall_now());
    std::optional<std::chrono::sys_seconds> first;
    run_result otherwise;
    try {
      first = kind::occurrence_after(instants, now);
    } catch (...) {
      otherwise = {task_state::failed, std::current_exception()};
    }
    task<> handle =
        start<kind, void>(at(never), std::forward<F>(body), &options, std::move(instants), now,
                          first.value_or(std::chrono::sys_seconds::max()));
    if (!first)
      static_cast<kind&>(task_access::of(handle)).end_at_once(std::move(otherwise));
    return handle;
  }

  /// Runs `body` now, and again after each throw. Only the last exception is reported.
  template <task_body F>
  task<task_result_t<F>> retry(const backoff& policy, F&& body, task_options options = {}) {
    return start<retry_job, task_result_t<F>>(after({}, "delay"), std::forward<F>(body), &options,
                                              backoff_sequence{policy});
  }

private:
  friend Self;
  scheduling_interface() = default;

  Self& self() noexcept { return static_cast<Self&>(*this); }

  timing after(time_span delay, const char* argument) {
    const duration wait = detail::or_zero(delay, argument);
    const time_point now = self().get_engine().clock().now();
    return {now, saturating_add(now, wait), wait};
  }

  timing at(time_point due) {
    const time_point now = self().get_engine().clock().now();
    return {now, due, time_until(due, now)};
  }

  // A one-shot with no options, which is as small and fast as a task can be.
  template <class F>
  task<task_result_t<F>> once(timing when, F&& body) {
    using R = task_result_t<F>;
    using body_type = std::decay_t<F>;
    if constexpr (takes_context<body_type> || is_coroutine<body_type> ||
                  !std::is_null_pointer_v<decltype(self().get_scope())>) {
      return start<extended_task, R>(when, std::forward<F>(body), nullptr);
    } else {
      check_body(body);
      engine& owner = self().get_engine();
      using type = function_task<basic_task, R, body_type>;
      return admit<R>(when, task_record::create<type>(owner, std::forward<F>(body), owner));
    }
  }

  template <class Kind, class R, class F, class... Args>
  task<R> start(timing when, F&& body, task_options* options, Args&&... args) {
    using body_type = std::decay_t<F>;
    constexpr bool needs_strand = Kind::needs_strand || is_coroutine<body_type>;
    using kind = std::conditional_t<Kind::needs_strand, stranded<Kind>, Kind>;
    using type = std::conditional_t<is_coroutine<body_type>, coroutine_task<Kind, R, body_type>,
                                    function_task<kind, R, body_type>>;
    check_body(body);
    options_ptr setup = setup_for(options, needs_strand);
    const resolved_options* const scope = self().get_scope(); // The task keeps it alive.
    task<R> handle =
        admit<R>(when, task_record::create<type>(self().get_engine(), std::forward<F>(body),
                                                 std::move(setup), std::forward<Args>(args)...));
    if (scope && scope->closers != 0) [[unlikely]]
      handle.cancel();
    return handle;
  }

  options_ptr setup_for(task_options* options, bool needs_strand) {
    resolved_options* const scope = self().get_scope();
    if (scope && (!options || resolved_options::sets_nothing(*options)) &&
        (!needs_strand || scope->is_on_strand))
      return scope;
    return new resolved_options(self().get_engine(), options ? std::move(*options) : task_options{},
                                scope);
  }

  template <class R>
  static task<R> admit(timing when, basic_task* created) {
    task<R> handle{task_ptr{created, false}};
    admission::admit(*created, when);
    return handle;
  }
};

} // namespace takt::detail
