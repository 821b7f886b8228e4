#pragma once

// When a task runs again. Each kind is a value in `recurrence/`, with no Asio, lock or clock.

#include <takt/detail/support/jitter_source.hpp>
#include <takt/detail/support/time_math.hpp>
#include <takt/detail/task/retry_rules.hpp>
#include <takt/detail/task/run_record.hpp>
#include <takt/policies.hpp>

#include <concepts>
#include <optional>

namespace takt::detail {

/// When a run is due, before jitter.
struct next_run {
  time_point due{};
  /// If set, this replaces `due`. Only a task whose first run had one can have another.
  std::optional<wall_time_point> wall_time{};
};

/// What a recurrence may know of its task.
struct recurrence_context {
  time_point due; ///< Of the regular run that is next or, during a regular run, of that one.
  missed_runs missed;
  duration jitter;
  jitter_source& random;
};

/// Only `next` must be written. Every member but `prepare_next` and `retry_if` is called under the
/// engine's lock, and so must be quick and run no user code.
class recurrence {
public:
  /// The run that follows `run`, or nothing to end the task. A series is asked after each run that
  /// does not end it, extra ones too (see `run.kind`), and a one-shot after one that has failed.
  /// A `reschedule` during the run replaces this call, and a `run_now` overrides an empty result.
  virtual std::optional<next_run> next(const run_record& run,
                                       const recurrence_context& task) noexcept = 0;

  /// Comes before `next`, without the lock. False ends the task for certain, and an exception
  /// fails it.
  virtual bool prepare_next(const run_record& /*run*/) { return true; }

  /// Which failures of a one-shot another run may follow. Null for all.
  [[nodiscard]] virtual const retry_condition* retry_if() const noexcept { return nullptr; }

  /// A run is about to start. This may add to its record.
  virtual void on_start(run_record& /*run*/, const recurrence_context& /*task*/) noexcept {}

  /// The due time of the one run that stands for all those that came due during a pause.
  virtual time_point after_pause(time_point /*now*/, const recurrence_context& task) noexcept {
    return task.due;
  }

  /// The body has called `run_context::retry_after`.
  virtual void on_retry_after(duration /*wait*/) noexcept {}

  /// `reschedule` has replaced the next regular run.
  virtual void on_reschedule() noexcept {}

  /// Returning true asks for a `run_kind::replan`, after which `next` is called again.
  virtual bool on_step_back(const step_back& /*step*/) noexcept { return false; }

  /// For `stats().overruns`.
  [[nodiscard]] virtual bool has_overrun(const run_record& /*run*/) const noexcept { return false; }

protected:
  ~recurrence() = default;
};

/// The recurrence of a task that runs once.
struct once {
  static constexpr bool is_series = false;
};

/// A task holds one of these by value. A series gets a strand, and the rules for series.
template <class T>
concept recurrence_value =
    (std::same_as<T, once> || std::derived_from<T, recurrence>) && std::move_constructible<T> &&
    std::same_as<decltype(T::is_series), const bool>;

} // namespace takt::detail
