#pragma once

#include <takt/time_span.hpp>

#include <cstdint>
#include <memory>
#include <optional>

namespace takt {
struct scheduler_options;
} // namespace takt

namespace takt::detail {

enum class run_kind : std::uint8_t {
  regular,
  extra, ///< Of a series, asked for by `run_now`.
  replan ///< No body runs. The recurrence is only asked again, after a step of the wall clock.
};

/// One run of a task. It belongs to the running code, and needs no lock.
struct run_record {
  explicit run_record(time_point due) noexcept : scheduled(due) {}

  time_point scheduled;
  time_point started;
  time_point ended;
  duration lateness{};
  std::shared_ptr<const scheduler_options> hooks; ///< Null unless there are hooks for runs.
  std::shared_ptr<const void> owner;
  std::uint64_t index = 0;
  std::uint64_t missed = 0;
  std::optional<wall_time_point> wall_scheduled;
  wall_time_point wall_started; ///< Set only for a task that follows the wall clock.
  run_kind kind = run_kind::regular;
  bool is_last = false;    ///< The body has called `finish`.
  bool has_failed = false; ///< Not set for a plain task.
};

} // namespace takt::detail
