#pragma once

// A task's states. Plain logic: no Asio, lock or clock.

#include <takt/task_info.hpp>

#include <atomic>
#include <cstdint>

namespace takt::detail {

/// Where a task is in its life. Guarded by the engine's lock.
enum class phase : std::uint8_t {
  queued,      ///< In the deadline queue.
  handed_over, ///< Due and posted to its executor. The post is void if the phase changes.
  paused,
  running,
  concluding, ///< Its last run is over, and its callable is being destroyed.
  doomed,     ///< Cancelled by a sweep that has yet to destroy its callable.
  discarding, ///< Cancelled before a run, and its callable is being destroyed.
  done
};

constexpr bool is_between_runs(phase current) noexcept {
  return current <= phase::paused;
}

/// What users see of a task that is not done.
constexpr task_state public_state(phase current) noexcept {
  if (current == phase::paused)
    return task_state::paused;
  return current == phase::running || current == phase::concluding ? task_state::running
                                                                   : task_state::waiting;
}

/// Why a run was asked to stop.
enum class stop_reason : std::uint8_t { none, timeout, cancel };

/// A task's outcome and reference count in one word, so that the engine can publish the one and
/// give up its share of the other in one step. Whoever sees the task done and then drops the last
/// handle therefore destroys it there and then, and so reports an unread failure.
class task_status {
public:
  void add_reference() noexcept { word_.fetch_add(reference, std::memory_order_relaxed); }

  /// Returns whether that was the last.
  [[nodiscard]] bool drop_reference() noexcept {
    // The last owner races with nobody, and can skip the atomic write.
    return word_.load(std::memory_order_acquire) < 2 * reference ||
           word_.fetch_sub(reference, std::memory_order_acq_rel) < 2 * reference;
  }

  /// Sets the outcome, once, and drops the engine's reference. Returns whether that was the last.
  [[nodiscard]] bool publish(task_state outcome) noexcept {
    const auto bits = static_cast<std::uint32_t>(outcome) - unfinished;
    return word_.fetch_sub(reference - bits, std::memory_order_acq_rel) < 2 * reference;
  }

  /// `running` stands for every state that is not an outcome.
  [[nodiscard]] task_state outcome() const noexcept {
    return static_cast<task_state>(unfinished + (word_.load(std::memory_order_acquire) & outcomes));
  }

  [[nodiscard]] bool is_done() const noexcept { return outcome() != task_state::running; }

  /// Returns whether this call was the first.
  bool mark_failure_seen() noexcept { return (word_.fetch_or(seen) & seen) == 0; }

  [[nodiscard]] bool has_unseen_failure() const noexcept {
    return outcome() == task_state::failed && (word_.load() & seen) == 0;
  }

  /// Whether somebody has undertaken to read the outcome.
  [[nodiscard]] bool has_reader() const noexcept { return (word_.load() & reader) != 0; }
  void add_reader() noexcept { word_.fetch_or(reader); }
  void remove_readers() noexcept { word_.fetch_and(~reader); }

private:
  static constexpr auto unfinished = static_cast<std::uint32_t>(task_state::running);
  static constexpr std::uint32_t outcomes = 3;
  static constexpr std::uint32_t seen = 4;
  static constexpr std::uint32_t reader = 8;
  static constexpr std::uint32_t reference = 16;

  std::atomic<std::uint32_t> word_{2 * reference}; // The first handle's and the engine's.
};

} // namespace takt::detail
