#pragma once

// What a replica shares with each of its jobs.

#include <takt/durable/job_definition.hpp>

#include <algorithm>
#include <chrono>
#include <cstddef>
#include <functional>
#include <string>
#include <utility>
#include <vector>

namespace takt::detail::durable {

/// Every interval of the protocol follows from the lease.
struct lease_timing {
  static constexpr duration shortest = std::chrono::milliseconds{100};
  static constexpr duration longest = std::chrono::hours{24};

  /// Between two loads of all records. Each is followed by the renewals.
  [[nodiscard]] duration poll() const {
    return std::chrono::ceil<std::chrono::milliseconds>(lease / 6);
  }
  /// A call that hangs leaves time for another before the run must stop. The lower limit keeps a
  /// short lease from failing every call to a slow store.
  [[nodiscard]] duration call_timeout() const {
    return std::clamp<duration>(lease / 3, std::chrono::seconds{1}, std::chrono::seconds{10});
  }
  /// After a call has failed twice.
  [[nodiscard]] duration error_pause() const {
    return std::min<duration>(poll(), std::chrono::seconds{1});
  }
  /// From sending the last renewal that was confirmed, until the run is asked to stop.
  [[nodiscard]] duration stop_after() const { return lease / 4 * 3; }
  /// How long a claim may wait for a thread before it goes back to the fleet.
  [[nodiscard]] duration start_within() const { return lease / 3; }
  /// For something that has been refused `count` times in a row.
  [[nodiscard]] duration backoff(unsigned count) const {
    return std::min<duration>(std::chrono::milliseconds{1} * (1 << std::min(count, 24U)), poll());
  }

  duration lease;
};

/// The store's time, which was read at some moment between `sent` and `received`.
struct store_reading {
  /// What the store's clock shows at `time`, at least, if it has not been set.
  [[nodiscard]] store_time at(time_point time) const {
    return now + std::chrono::floor<std::chrono::microseconds>(time - received);
  }

  store_time now{};
  time_point sent{};
  time_point received{};
};

struct error_report {
  std::string job; ///< Empty for an error of the store.
  durable_error error;
};

/// What the protocol asks of the rest of the program.
struct outbox {
  std::vector<claim> starts;
  std::vector<definition_ptr> stops;
  std::vector<definition_ptr> withdrawn; ///< Jobs that this process no longer has.
  std::vector<error_report> reports;
  std::vector<std::pair<std::function<void(reply)>, reply>> replies;
};

struct replica_context {
  /// Limits the claims that are waiting for a thread. The others are left for the rest of the
  /// fleet, and a crash interrupts no more than this many runs that never began.
  static constexpr std::size_t max_waiting_runs = 128;

  [[nodiscard]] std::size_t room_for_runs() const {
    return is_open ? max_waiting_runs - waiting_runs : 0;
  }

  void answer(request& call, reply result) {
    out.replies.emplace_back(std::move(call.complete), std::move(result));
  }

  const std::string holder; ///< Unique to this replica.
  const lease_timing timing;
  bool is_open = true;
  store_reading clock{}; ///< From the latest load.
  outbox out{};

  // The jobs keep these counts.
  std::size_t declared_jobs = 0;
  std::size_t waiting_runs = 0; ///< Those that are still being claimed, too.
  std::size_t running_bodies = 0;
  std::size_t held_claims = 0;
  std::size_t open_commands = 0;
};

} // namespace takt::detail::durable
