#pragma once

#include "text.hpp"

#include <takt/job_store.hpp>

#include <exception>
#include <string>
#include <variant>
#include <vector>

namespace takt::detail::durable {

/// A compare-and-swap if there are `writes`, and otherwise a load.
struct next_call {
  std::vector<std::string> names{};
  std::vector<job_write> writes{};
};

using call_result = std::variant<job_snapshot, std::vector<bool>, durable_error>;

/// The store may be the user's own, so whatever it throws or returns is checked here.
inline call_result make_call(job_store& store, const store_call& about, const next_call& call) try {
  if (call.writes.empty()) {
    job_snapshot snapshot = store.load(about, call.names);
    if (snapshot.now < store_time{} || snapshot.now >= end_of_time)
      return durable_error{durable_errc::store_failed, "its clock is outside 1970 to 9999"};
    return snapshot;
  }
  std::vector<bool> written = store.compare_and_swap(about, call.writes);
  if (written.size() != call.writes.size())
    return durable_error{durable_errc::store_failed, "it did not give one result per write"};
  return written;
} catch (const durable_error& error) {
  return error;
} catch (const std::exception& error) {
  return durable_error{durable_errc::store_failed, error.what()};
} catch (...) {
  return durable_error{durable_errc::store_failed, "an exception of unknown type"};
}

} // namespace takt::detail::durable
