#include <takt/memory_store.hpp>

#include <mutex>
#include <unordered_map>

namespace takt {

struct memory_store::state {
  using table = std::unordered_map<std::string, job_record>;

  // Needs the lock.
  table& records_for(const store_call& call) {
    if (!is_reachable)
      throw durable_error{durable_errc::store_unreachable, "memory_store is set to be unreachable"};
    return applications[std::string{call.application}];
  }

  std::mutex mutex;
  std::unordered_map<std::string, table> applications;
  bool is_reachable = true;
};

memory_store::memory_store() : state_(std::make_shared<state>()) {}

void memory_store::set_reachable(bool reachable) {
  const std::lock_guard lock{state_->mutex};
  state_->is_reachable = reachable;
}

job_snapshot memory_store::load(const store_call& call, std::span<const std::string> names) {
  const std::lock_guard lock{state_->mutex};
  const state::table& records = state_->records_for(call);
  job_snapshot snapshot{call.local_time, {}};
  if (names.empty())
    for (const auto& [name, record] : records)
      snapshot.records.push_back(record);
  for (const std::string& name : names)
    if (const auto found = records.find(name); found != records.end())
      snapshot.records.push_back(found->second);
  return snapshot;
}

std::vector<bool> memory_store::compare_and_swap(const store_call& call,
                                                 std::span<const job_write> writes) {
  const std::lock_guard lock{state_->mutex};
  state::table& records = state_->records_for(call);
  std::vector<bool> written;
  for (const auto& [expected_version, record] : writes) {
    const auto found = records.find(record.name);
    written.push_back(expected_version == (found == records.end() ? 0 : found->second.version));
    if (written.back())
      records.insert_or_assign(record.name, record);
  }
  return written;
}

} // namespace takt
