#pragma once

#include <takt/detail/engine/job_registry.hpp>
#include <takt/detail/task/extended_task.hpp>

#include <cstdint>
#include <exception>
#include <memory>
#include <new>
#include <optional>
#include <string>
#include <utility>

namespace takt::detail {

/// A series, which keeps a history of its runs for `task_info` and the metrics. Only its own runs
/// write that, under the lock.
class series_task : public extended_task {
public:
  bool on_accept(const task_start& start) final {
    if (!extended_task::on_accept(start))
      return false;
    try { // A trigger that has no occurrence is no job.
      if (!options()->name().empty() && start.first.wall_time != (wall_time_point::max)())
        engine_->jobs.add(details(), options()->name());
    } catch (...) {
      release_resources(task_state::cancelled);
      throw;
    }
    return true;
  }

  const scope_state* release_resources(task_state outcome) noexcept final {
    if (details_)
      engine_->jobs.remove(*details_, outcome == task_state::failed);
    return extended_task::release_resources(outcome);
  }

  void end_run(run_record& record, run_result& result, engine_lock& lock) noexcept final {
    if (record.kind != run_kind::replan && !record.has_failed) {
      last_duration_ = record.ended - record.started;
      const bool has_succeeded = result.outcome != task_state::cancelled;
      engine_->wall_times.refresh(engine_->clock(), record.ended);
      if (has_succeeded)
        last_success_ = engine_->wall_times.to_wall_time(record.ended);
      if (job_figures* const figures = details_ ? details_->figures() : nullptr)
        figures->merge(has_succeeded ? job_figures{.succeeded = 1, .last_success = last_success_}
                                     : job_figures{.interrupted = 1});
    }
    extended_task::end_run(record, result, lock);
  }

protected:
  using extended_task::extended_task;

private:
  static constexpr wall_time_point no_time = (wall_time_point::min)();

  // What only a series that has a name or has failed needs.
  struct rare_details final : job_registry::member {
    explicit rare_details(const series_task& of) noexcept : task(of) {}

    [[nodiscard]] std::optional<wall_time_point> next_run() const noexcept override {
      return task.next_wall_time();
    }

    const series_task& task;
    std::uint64_t failures = 0;
    std::string last_error;
  };

  rare_details& details() {
    if (!details_)
      details_ = std::make_unique<rare_details>(*this);
    return *details_;
  }

  void on_failure_of(const run_record& record, const std::exception_ptr& error) noexcept final try {
    std::string message;
    visit_message(error, [&message](const char* text) { message = text_for_hook(text); });
    const engine_lock lock = engine_->lock();
    if (record.has_failed)
      last_duration_ = record.ended - record.started;
    ++details().failures;
    details_->last_error = std::move(message);
    if (job_figures* const figures = details_->figures())
      ++figures->failed;
  } catch (const std::bad_alloc&) {
    // Intended: the failure is still reported.
  }

  void add_history(task_info& info) const noexcept final {
    info.last_duration = last_duration_;
    if (last_success_ != no_time)
      info.last_success = last_success_;
    if (details_) {
      info.failures = details_->failures;
      info.last_error = text_for_hook(details_->last_error);
    }
  }

  [[nodiscard]] std::optional<wall_time_point> next_wall_time() const noexcept {
    if (!fsm_.awaits_run() || fsm_.current() == phase::paused || deadline() == never)
      return std::nullopt;
    if (timing().is_on_wall_clock() && !fsm_.wants_extra_run())
      return timing().wall->jittered_time();
    return engine_->wall_times.to_wall_time(deadline());
  }

  duration last_duration_{};
  wall_time_point last_success_ = no_time;
  std::unique_ptr<rare_details> details_;
};

} // namespace takt::detail
