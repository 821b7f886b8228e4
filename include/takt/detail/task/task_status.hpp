#pragma once

#include <takt/task_info.hpp>

#include <boost/assert.hpp>

#include <atomic>
#include <cstdint>

namespace takt::detail {

/// What can be known of a task without the lock. The outcome and the reference count share one
/// word, so that the engine publishes the one and drops its own reference in one step. Whoever sees
/// the task done and then drops the last handle therefore destroys it there and then.
class task_status {
public:
  enum flag : std::uint8_t {
    failure_seen = 4, ///< It has been read or reported.
    has_reader = 8,   ///< Somebody has undertaken to read the outcome.
    trivial = 16,     ///< Destroying the task runs no user code, unless it has failed.
    in_slab = 32,     ///< Its memory is from the `slab_pool`.
    own_slack = 64    ///< A plain task with the option `slack`, which its node remembers.
  };

  explicit task_status(std::uint32_t flags) noexcept : word_(2 * reference | flags) {}

  [[nodiscard]] bool test(flag bit) const noexcept { return (word_.load() & bit) != 0; }
  /// Returns whether this call changed it.
  bool set(flag bit) noexcept { return (word_.fetch_or(bit) & bit) == 0; }
  void clear(flag bit) noexcept { word_.fetch_and(~std::uint32_t{bit}); }

  void add_reference() noexcept {
    [[maybe_unused]] const auto before = word_.fetch_add(reference, std::memory_order_relaxed);
    BOOST_ASSERT_MSG(before + reference > before, "too many handles to one task");
  }

  /// Returns whether that was the last.
  [[nodiscard]] bool drop_reference() noexcept {
    // The last owner races with nobody, and can skip the atomic write.
    return word_.load(std::memory_order_acquire) < 2 * reference ||
           word_.fetch_sub(reference, std::memory_order_acq_rel) < 2 * reference;
  }

  /// Sets the outcome, once, and drops the engine's reference. Returns whether that was the last.
  [[nodiscard]] bool publish(task_state outcome) noexcept {
    BOOST_ASSERT(this->outcome() == task_state::running && outcome > task_state::running);
    const auto bits = static_cast<std::uint32_t>(outcome) - unfinished;
    return word_.fetch_sub(reference - bits, std::memory_order_acq_rel) < 2 * reference;
  }

  /// `running` stands for every state that is not an outcome.
  [[nodiscard]] task_state outcome() const noexcept {
    return static_cast<task_state>(unfinished + (word_.load(std::memory_order_acquire) & outcomes));
  }

private:
  static constexpr auto unfinished = static_cast<std::uint32_t>(task_state::running);
  static constexpr std::uint32_t outcomes = 3;
  static constexpr std::uint32_t reference = 128;

  std::atomic<std::uint32_t> word_; // The first two references are a handle's and the engine's.
};

} // namespace takt::detail
