#pragma once

#include <takt/durable_error.hpp>
#include <takt/job_record.hpp>

#include <chrono>
#include <cstdint>
#include <span>
#include <string>
#include <string_view>
#include <vector>

namespace takt {

/// What every call on a store is told.
struct store_call {
  /// Records of different applications have nothing to do with each other.
  std::string_view application;
  /// When to give up, and throw `durable_errc::store_timed_out`.
  std::chrono::steady_clock::time_point deadline;
  /// The caller's wall clock, real or virtual. It serves a store that has no clock of its own.
  store_time local_time;
};

/// The result of `job_store::load`.
struct job_snapshot {
  /// A time that the store's clock has already shown, read for this call.
  store_time now;
  /// In any order.
  std::vector<job_record> records;
};

/// Replaces the record named `record.name`, if its version is `expected_version`. If that is zero,
/// it inserts the record, if there is none.
struct job_write {
  std::int64_t expected_version; ///< Zero for no record.
  job_record record;             ///< With its new version.
};

/// Where durable jobs are kept. A store makes no decisions, so a new one needs only these two
/// calls; test/durable/store_conformance.hpp checks them.
///
/// A `durable_scheduler` makes one call at a time, on a thread of its own. A call blocks, and
/// reports a failure by throwing, preferably a `durable_error`. The next call must try afresh.
/// Calls go on until the last run has ended, which may be after that object's destructor, so a
/// store must own whatever it uses.
class job_store {
public:
  /// May run on the store's own thread.
  virtual ~job_store() = default;

  /// The records with these names, or all records if `names` is empty, in any order. They reflect
  /// every write that was acknowledged before the call.
  virtual job_snapshot load(const store_call& call, std::span<const std::string> names) = 0;

  /// Tries each write, and returns which were made, once those would survive a crash. Each is
  /// atomic, but the batch need not be. `writes` is sorted by name, and has no name twice.
  ///
  /// A write may be refused because its record is locked. After a throw, any of them may have
  /// been made, or may still be.
  virtual std::vector<bool> compare_and_swap(const store_call& call,
                                             std::span<const job_write> writes) = 0;

protected:
  job_store() = default;
  job_store(const job_store&) = default;
  job_store& operator=(const job_store&) = default;
};

} // namespace takt
