#pragma once

// What the metrics say of a named series or a durable job. It has no Asio types, as the compiled
// library uses it too.

#include <takt/time_span.hpp>

#include <algorithm>
#include <cstdint>
#include <optional>
#include <string>
#include <utility>
#include <vector>

namespace takt::detail {

struct job_figures {
  /// For another job of the same name.
  void merge(const job_figures& other) noexcept {
    succeeded += other.succeeded;
    failed += other.failed;
    interrupted += other.interrupted;
    skipped += other.skipped;
    last_success = (std::max)(last_success, other.last_success);
    if (other.next_run && (!next_run || other.next_run < next_run))
      next_run = other.next_run;
    is_durable |= other.is_durable;
  }

  /// Runs, by outcome. Only a durable job has skipped ones.
  std::uint64_t succeeded = 0;
  std::uint64_t failed = 0;
  std::uint64_t interrupted = 0;
  std::uint64_t skipped = 0;
  std::optional<wall_time_point> last_success{};
  std::optional<wall_time_point> next_run{};
  bool is_durable = false;
};

using job_list = std::vector<std::pair<std::string, job_figures>>;

/// Has jobs that are not tasks of the scheduler.
class job_source {
public:
  /// Thread-safe, and does no I/O. It is called with no lock held.
  virtual void collect(job_list& jobs) = 0;

protected:
  ~job_source() = default;
};

} // namespace takt::detail
