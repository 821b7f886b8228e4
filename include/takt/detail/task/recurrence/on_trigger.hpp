#pragma once

#include <takt/detail/task/recurrence.hpp>
#include <takt/trigger.hpp>

#include <algorithm>
#include <chrono>
#include <stdexcept>
#include <utility>

namespace takt::detail {

/// Runs are due at the occurrences of a trigger. A step back of the clock drops none of them, and
/// repeats none unless it is a correction.
template <trigger Trigger>
class on_trigger final : public recurrence {
  using seconds = std::chrono::sys_seconds;

public:
  static constexpr bool is_series = true;

  on_trigger(Trigger&& source, wall_time_point now)
      : source_(std::move(source)), asked_after_(to_seconds(now)) {}

  /// Throws what the trigger does, or `std::logic_error` if it does not advance.
  std::optional<next_run> first() {
    ask_trigger();
    return adopt_answer();
  }

  void on_start(run_record& run, const recurrence_context& task) noexcept override {
    if (run.kind == run_kind::replan) {
      asked_after_ = *replan_after_;
    } else if (run.kind == run_kind::regular) {
      asked_after_ = done_until_ = last_covered(run.wall_started, task.jitter);
      pending_ = replan_after_ = std::nullopt;
      is_rescheduled_ = false;
    }
  }

  bool prepare_next(const run_record& run) override {
    if (run.kind != run_kind::extra)
      ask_trigger();
    return true;
  }

  std::optional<next_run> next(const run_record&,
                               const recurrence_context& task) noexcept override {
    if (replan_after_ >= asked_after_)
      replan_after_.reset();
    return is_rescheduled_ ? next_run{task.due} : adopt_answer();
  }

  void on_reschedule() noexcept override { is_rescheduled_ = true; }

  bool on_step_back(const step_back& step) noexcept override {
    const seconds since = to_seconds(step.since);
    if (step.is_correction)
      done_until_ = (std::min)(done_until_, since);
    const seconds from = (std::max)(since, done_until_);
    if (from < asked_after_)
      replan_after_ = (std::min)(replan_after_.value_or(from), from);
    return from < asked_after_;
  }

private:
  static seconds to_seconds(wall_time_point time) noexcept {
    return std::chrono::floor<std::chrono::seconds>(time);
  }

  void ask_trigger() {
    answer_ = source_.next_after(asked_after_);
    if (answer_ && *answer_ <= asked_after_)
      throw std::logic_error("takt: the trigger's next_after did not advance");
  }

  // An occurrence that has not run gives way only to an earlier one.
  std::optional<next_run> adopt_answer() noexcept {
    if (const auto answer = std::exchange(answer_, std::nullopt))
      pending_ = (std::min)(*answer, pending_.value_or(*answer));
    return pending_ ? std::optional{next_run{.wall_time = to_time_point(*pending_)}} : std::nullopt;
  }

  // The last instant that a regular run which starts at `now` stands for. Occurrences that have
  // passed only because of its jitter get runs of their own.
  [[nodiscard]] seconds last_covered(wall_time_point now, duration jitter) const noexcept {
    if (replan_after_) // It was rescheduled, so `pending_` still goes by the old clock.
      return (std::max)(done_until_, to_seconds(now));
    const seconds own = pending_.value_or(done_until_);
    const seconds past_jitter = to_seconds(saturating_add(now, -jitter));
    return past_jitter > own + std::chrono::seconds{1} ? to_seconds(now)
                                                       : (std::max)(own, past_jitter);
  }

  Trigger source_;
  seconds asked_after_;                   // The argument of the trigger's latest call.
  seconds done_until_ = (seconds::min)(); // Occurrences up to this one have run.
  std::optional<seconds> answer_;         // From `prepare_next`, for `next`.
  std::optional<seconds> pending_;        // The occurrence of the next regular run.
  std::optional<seconds> replan_after_;   // Set when a step back may have uncovered earlier ones.
  bool is_rescheduled_ = false;
};

} // namespace takt::detail
