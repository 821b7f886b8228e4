#pragma once

#include <takt/job_store.hpp>

#include <memory>
#include <span>
#include <string>
#include <string_view>
#include <vector>

namespace takt {

/// Keeps durable jobs in PostgreSQL, by the server's clock. It uses one connection and no session
/// state, so it works through PgBouncer in any mode. Link `takt::postgres`.
class postgres_store final : public job_store {
public:
  /// `url` is one of libpq's connection strings: "postgresql://user:password@host/database" or
  /// "host=... dbname=...". Nothing connects until the first call, which creates missing tables.
  /// @throws std::invalid_argument if it is malformed. No message repeats the text.
  explicit postgres_store(std::string_view url);

  /// A copy has a connection of its own.
  postgres_store(const postgres_store& other);
  postgres_store& operator=(const postgres_store&) = delete;
  /// Closes the connection.
  ~postgres_store() override;

  /// The SQL that creates the tables, for a database in which the program may not.
  [[nodiscard]] static std::string schema();

  /// See `job_store::load`.
  /// @throws durable_error
  job_snapshot load(const store_call& call, std::span<const std::string> names) override;
  /// See `job_store::compare_and_swap`.
  /// @throws durable_error
  std::vector<bool> compare_and_swap(const store_call& call,
                                     std::span<const job_write> writes) override;

private:
  class session;
  std::unique_ptr<session> session_;
};

} // namespace takt
