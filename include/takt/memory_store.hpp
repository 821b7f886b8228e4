#pragma once

#include <takt/job_store.hpp>

#include <memory>
#include <span>
#include <string>
#include <vector>

namespace takt {

/// A store for tests. Copies share their records, so a fleet is several `durable_scheduler`s with a
/// copy each. Its clock is the scheduler's, real or virtual. Every member is thread-safe.
class memory_store final : public job_store {
public:
  /// Has no records.
  memory_store();

  /// The copy shares the records. Moving copies, so that no store is ever empty.
  memory_store(const memory_store&) = default;
  /// Likewise. Unlike the other members, it must not race with any other use of this object.
  memory_store& operator=(const memory_store&) = default;

  /// Begins or ends an outage, in which each call on any copy throws `store_unreachable`.
  void set_reachable(bool reachable);

  /// See `job_store::load`.
  /// @throws durable_error
  job_snapshot load(const store_call& call, std::span<const std::string> names) override;
  /// See `job_store::compare_and_swap`.
  /// @throws durable_error
  std::vector<bool> compare_and_swap(const store_call& call,
                                     std::span<const job_write> writes) override;

private:
  struct state;
  std::shared_ptr<state> state_;
};

} // namespace takt
