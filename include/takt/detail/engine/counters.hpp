#pragma once

#include <takt/stats.hpp>
#include <takt/task_info.hpp>

#include <boost/assert.hpp>

#include <array>
#include <atomic>
#include <cstddef>
#include <cstdint>

namespace takt::detail {

/// How the graceful shutdown sees an unfinished task. All but the last are one-shots.
enum class activity : std::uint8_t { waiting, paused, active, series };

/// How it sees an asynchronous operation, from its start until its handler has returned.
enum class op_kind : std::uint8_t { in_flight, other };

/// The counts behind `stats()` and the graceful shutdown.
class counters {
public:
  [[nodiscard]] std::size_t pending() const noexcept { return counts_.pending; }
  [[nodiscard]] bool any(activity kind) const noexcept { return by_activity_[index(kind)] != 0; }

  [[nodiscard]] bool any(op_kind kind) const noexcept {
    return ops_[index(kind)].begun != ops_[index(kind)].ended;
  }
  [[nodiscard]] bool any_operation() const noexcept {
    return any(op_kind::in_flight) || any(op_kind::other);
  }

  void began(op_kind kind) noexcept { ++ops_[index(kind)].begun; }
  void ended(op_kind kind) noexcept { --ops_[index(kind)].begun; }
  void ended_without_lock(op_kind kind) noexcept { ++ops_[index(kind)].ended; }

  void accepted(activity kind) noexcept {
    ++counts_.pending;
    ++by_activity_[index(kind)];
  }

  void moved(activity from, activity to) noexcept {
    if (from != to) {
      BOOST_ASSERT(any(from));
      --by_activity_[index(from)];
      ++by_activity_[index(to)];
    }
  }

  void rejected() noexcept { ++counts_.rejected; }
  void on_overrun() noexcept { ++counts_.overruns; }
  void timed_out() noexcept { ++counts_.timeouts; }

  void run_began(duration lateness) noexcept {
    ++counts_.runs;
    record(counts_.lateness, lateness);
  }

  void ended(activity kind, task_state outcome) noexcept {
    BOOST_ASSERT(any(kind));
    --counts_.pending;
    --by_activity_[index(kind)];
    ++(outcome == task_state::completed ? counts_.completed
       : outcome == task_state::failed  ? counts_.failed
                                        : counts_.cancelled);
  }

  [[nodiscard]] scheduler_stats snapshot(std::size_t threads) const noexcept {
    scheduler_stats stats = counts_;
    stats.threads = threads;
    update_percentiles(stats.lateness);
    return stats;
  }

private:
  // Two counts, so that only what is done without the lock costs an atomic write.
  struct op_count {
    std::size_t begun = 0;
    std::atomic<std::size_t> ended{0};
  };

  template <class Kind>
  static std::size_t index(Kind kind) noexcept {
    return static_cast<std::size_t>(kind);
  }

  std::array<op_count, 2> ops_;
  std::array<std::size_t, 4> by_activity_{};
  scheduler_stats counts_;
};

} // namespace takt::detail
