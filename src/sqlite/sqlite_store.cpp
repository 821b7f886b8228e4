#include <takt/sqlite_store.hpp>

#include "durable/sql_schema.hpp"
#include "sqlite/database.hpp"

#include <stdexcept>

namespace takt::detail::sqlite {
namespace {

// Times are UTC text, which an operator can read and SQLite's date functions take.
constexpr durable::sql_types column_types{"text", "integer", "integer", "text"};

// For a query with one row and one column.
std::int64_t number_from(statement& query) {
  std::int64_t number = 0;
  while (query.next_row())
    query.read(number);
  return number;
}

} // namespace

// Opens the file, and creates the tables. A newer schema is refused before anything is written.
struct prepared_database : database {
  prepared_database(const std::filesystem::path& path, const store_call& call)
      : database(path.string()) {
    set_deadline(call.deadline);
    const bool has_version = has_table("takt_schema");
    if (has_version) {
      statement version{*this, version_query};
      durable::check_schema_version(number_from(version), file());
    }
    execute("PRAGMA journal_mode = WAL");
    execute("PRAGMA synchronous = FULL");
    if (has_version && has_table("takt_jobs"))
      return;
    execute("BEGIN IMMEDIATE");
    execute(durable::create_tables(column_types, "text") + "COMMIT");
  }

  bool has_table(std::string_view name) {
    statement query{*this, "SELECT count(*) FROM sqlite_master WHERE name = ?"};
    return number_from(query << name) != 0;
  }

  static constexpr const char* version_query = "SELECT max(version) FROM takt_schema";
};

} // namespace takt::detail::sqlite

namespace takt {

using detail::sqlite::number_from;
using detail::sqlite::prepared_database;
using detail::sqlite::statement;

// One connection. It is closed after any error, which also rolls its transaction back.
class sqlite_store::session {
public:
  session(const std::filesystem::path& file, const store_call& call) : database_(file, call) {}

  [[nodiscard]] bool has_moved() const { return database_.has_moved(); }

  std::vector<job_record> load(const store_call& call, std::span<const std::string> names) {
    begin(call, "BEGIN");
    std::vector<job_record> records;
    if (names.empty())
      read_rows(select_all_ << call.application, records);
    for (const std::string& name : names)
      read_rows(select_one_ << call.application << name, records);
    database_.execute("COMMIT");
    return records;
  }

  std::vector<bool> compare_and_swap(const store_call& call, std::span<const job_write> writes) {
    begin(call, "BEGIN IMMEDIATE");
    std::vector<bool> written;
    for (const job_write& write : writes) {
      statement& change = write.expected_version == 0 ? insert_ : update_;
      job_record::for_each_field([&](const char*, auto member) { change << write.record.*member; });
      change << call.application;
      if (write.expected_version != 0)
        change << write.expected_version;
      change.next_row();
      written.push_back(sqlite3_changes(database_.get()) == 1);
    }
    database_.execute("COMMIT");
    return written;
  }

private:
  void begin(const store_call& call, const std::string& command) {
    database_.set_deadline(call.deadline);
    database_.execute(command);
    detail::durable::check_schema_version(number_from(version_), database_.file());
  }

  static void read_rows(statement& query, std::vector<job_record>& records) {
    while (query.next_row())
      records.push_back(detail::durable::read_record(query));
  }

  const std::string fields_ = detail::durable::field_names();
  const std::string places_ =
      detail::durable::join_fields([](const std::string&, auto) { return "?"; });
  const std::string select_ = "SELECT " + fields_ + " FROM takt_jobs WHERE application = ?";

  prepared_database database_;
  statement version_{database_, prepared_database::version_query};
  statement select_all_{database_, select_};
  statement select_one_{database_, select_ + " AND name = ?"};
  statement insert_{database_, "INSERT INTO takt_jobs (" + fields_ + ", application) VALUES (" +
                                   places_ + ", ?) ON CONFLICT DO NOTHING"};
  statement update_{database_, "UPDATE takt_jobs SET (" + fields_ + ") = (" + places_ +
                                   ") WHERE name = ?1 AND application = ? AND version = ?"};
};

sqlite_store::sqlite_store(const std::filesystem::path& file) {
  if (file.empty() || file == ":memory:")
    throw std::invalid_argument("takt: sqlite_store needs a file; for tests there is memory_store");
  if (file.string().find("://") != std::string::npos) // Errors would show it, and its password.
    throw std::invalid_argument("takt: sqlite_store needs the path of a file, not a URL");
  file_ = std::filesystem::absolute(file); // The working directory may change.
}

sqlite_store::sqlite_store(const sqlite_store& other) : job_store(other), file_(other.file_) {}

sqlite_store::~sqlite_store() = default;

template <class Action>
auto sqlite_store::with_session(const store_call& call, Action action) try {
  if (session_ && session_->has_moved())
    session_.reset();
  if (!session_)
    session_ = std::make_unique<session>(file_, call);
  return action(*session_);
} catch (...) {
  session_.reset();
  throw;
}

job_snapshot sqlite_store::load(const store_call& call, std::span<const std::string> names) {
  return {call.local_time,
          with_session(call, [&](session& current) { return current.load(call, names); })};
}

std::vector<bool> sqlite_store::compare_and_swap(const store_call& call,
                                                 std::span<const job_write> writes) {
  return with_session(call,
                      [&](session& current) { return current.compare_and_swap(call, writes); });
}

} // namespace takt
