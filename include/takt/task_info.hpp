#pragma once

#include <takt/time_span.hpp>

#include <array>
#include <cstddef>
#include <cstdint>
#include <exception>
#include <iosfwd>
#include <optional>
#include <string>
#include <string_view>

namespace takt {

/// What a task is doing. The last three say how it has ended.
enum class task_state : std::uint8_t { waiting, paused, running, completed, failed, cancelled };

/// The enumerator's name.
constexpr std::string_view to_string(task_state state) noexcept {
  constexpr std::array<std::string_view, 6> names{"waiting",   "paused", "running",
                                                  "completed", "failed", "cancelled"};
  return names[static_cast<std::size_t>(state)];
}

/// Writes `to_string(state)`.
template <class Traits>
std::basic_ostream<char, Traits>& operator<<(std::basic_ostream<char, Traits>& out,
                                             task_state state) {
  return out << to_string(state);
}

/// A snapshot of one task.
struct task_info {
  std::string name{};                        ///< The option `name`.
  task_state state = task_state::waiting;    ///< When the snapshot was made.
  time_point next_run = (time_point::max)(); ///< `max()` while it runs and once it has ended.
  std::uint64_t runs = 0;                    ///< Runs begun.
  bool periodic = false;      ///< Whether it is a series. Only a series has the rest.
  std::uint64_t failures = 0; ///< Throws by its runs, and by its trigger.
  std::string last_error{};   ///< The `what()` of the latest failure, however long ago.
  duration last_duration{};   ///< Of the latest run to have ended.
  std::optional<wall_time_point> last_success{}; ///< When the latest run that returned did so.
};

/// One run, as the `before_run` and `after_run` hooks see it.
struct run_info {
  std::string name{};         ///< The task's option `name`.
  takt::duration lateness{};  ///< From the deadline to the start.
  takt::duration duration{};  ///< Zero before the run.
  std::exception_ptr error{}; ///< What the body threw, if anything.
};

} // namespace takt
