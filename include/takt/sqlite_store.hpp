#pragma once

#include <takt/job_store.hpp>

#include <filesystem>
#include <memory>
#include <span>
#include <string>
#include <vector>

namespace takt {

/// Keeps durable jobs in an SQLite file, which the processes of one host may share. It must not be
/// on a network file system. Its clock is the scheduler's. Link `takt::sqlite`.
class sqlite_store final : public job_store {
public:
  /// Opens nothing. The first call creates the file and its tables, and puts it in WAL mode.
  /// @throws std::invalid_argument if `file` is empty, ":memory:" or a URL.
  explicit sqlite_store(const std::filesystem::path& file);

  /// A copy has a connection of its own.
  sqlite_store(const sqlite_store& other);
  sqlite_store& operator=(const sqlite_store&) = delete;
  /// Closes the file.
  ~sqlite_store() override;

  /// See `job_store::load`.
  /// @throws durable_error
  job_snapshot load(const store_call& call, std::span<const std::string> names) override;
  /// See `job_store::compare_and_swap`.
  /// @throws durable_error
  std::vector<bool> compare_and_swap(const store_call& call,
                                     std::span<const job_write> writes) override;

private:
  class session;

  template <class Action>
  auto with_session(const store_call& call, Action action);

  std::filesystem::path file_;
  std::unique_ptr<session> session_;
};

} // namespace takt
