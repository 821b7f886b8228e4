#include <takt/postgres_store.hpp>

#include "durable/sql_schema.hpp"
#include "postgres/connection.hpp"
#include "postgres/values.hpp"

#include <algorithm>
#include <utility>

namespace takt {
namespace {

using detail::durable::field_names;
using detail::durable::join_fields;
using detail::postgres::array_text;
using detail::postgres::row_reader;

constexpr detail::durable::sql_types column_types{"text", "bigint", "boolean", "timestamptz"};

// Each statement has this in its FROM. So it returns a row, and the version, whatever else it
// finds.
constexpr const char* schema_row = "(SELECT max(version)::bigint AS version FROM takt_schema) s";

// OFFSET 0 makes the planner look each name up by the primary key. Left to a new table's
// statistics, it may scan the application's jobs once per name.
std::string load_statement(bool by_name) {
  return "SELECT s.version, statement_timestamp(), " + field_names("j.") + " FROM " + schema_row +
         (by_name ? " LEFT JOIN (unnest($2::text[]) n (wanted) CROSS JOIN LATERAL (SELECT * FROM "
                    "takt_jobs WHERE application = $1 AND name = wanted OFFSET 0) j) ON true"
                  : " LEFT JOIN takt_jobs j ON j.application = $1");
}

// One statement, so that no transaction stays open while the client is frozen or cut off. It skips
// locked rows, so that replicas cannot deadlock, and no lock on one job holds up another's renewal.
std::string swap_statement() {
  int parameter = 2;
  const std::string arrays = join_fields([&](const std::string&, auto member) {
    return '$' + std::to_string(++parameter) + "::" + std::string{column_types.of(member)} + "[]";
  });
  const std::string fields = field_names();
  return "WITH w AS (SELECT u.* FROM unnest($2::bigint[], " + arrays + ") u (expected, " + fields +
         "), " + schema_row +
         " WHERE s.version = " + std::to_string(detail::durable::schema_version) +
         "), locked AS MATERIALIZED (SELECT w.*, j.ctid AS row_id FROM w CROSS JOIN LATERAL ("
         "SELECT ctid FROM takt_jobs WHERE application = $1 AND name = w.name AND "
         "version = w.expected FOR UPDATE SKIP LOCKED) j WHERE w.expected <> 0"
         "), updated AS (UPDATE takt_jobs j SET (" +
         fields + ") = (" + field_names("l.") +
         ") FROM locked l WHERE j.ctid = l.row_id RETURNING j.name"
         "), inserted AS (INSERT INTO takt_jobs (application, " +
         fields + ") SELECT $1, " + fields +
         " FROM w WHERE expected = 0 ON CONFLICT DO NOTHING RETURNING name"
         ") SELECT s.version, done.name FROM " +
         schema_row + " LEFT JOIN (TABLE updated UNION ALL TABLE inserted) done ON true";
}

// A reader for the rest of a row that begins with the schema's version.
row_reader after_version(const PGresult& result, int row) {
  row_reader reader{result, row};
  std::int64_t version = 0;
  reader.read(version);
  if (row == 0)
    detail::durable::check_schema_version(version, "PostgreSQL");
  return reader;
}

} // namespace

class postgres_store::session {
public:
  explicit session(std::string url) : connection_(std::move(url)) {}

  [[nodiscard]] const std::string& url() const noexcept { return connection_.url(); }

  detail::postgres::result_ptr run(const store_call& call, const std::string& sql,
                                   std::span<const std::string> parameters) try {
    if (!connection_.is_open())
      open(call.deadline);
    return connection_.query(sql, parameters, call.deadline);
  } catch (...) {
    connection_.close();
    throw;
  }

  const std::string load_all = load_statement(false);
  const std::string load_by_name = load_statement(true);
  const std::string swap = swap_statement();

private:
  // The version is read by itself first, as a newer schema may lack the columns of the others.
  void open(detail::postgres::deadline limit) {
    connection_.open(limit);
    const bool has_version = has_table("takt_schema", limit);
    if (has_version)
      after_version(*connection_.query(std::string{"SELECT * FROM "} + schema_row, {}, limit), 0);
    if (!has_version || !has_table("takt_jobs", limit))
      create_tables(limit);
  }

  bool has_table(const std::string& name, detail::postgres::deadline limit) {
    const auto result = connection_.query("SELECT to_regclass($1) IS NOT NULL", {&name, 1}, limit);
    bool exists = false;
    return row_reader{*result, 0}.read(exists) && exists;
  }

  void create_tables(detail::postgres::deadline limit) try {
    connection_.execute(schema(), limit);
  } catch (const durable_error& error) {
    if (error.reason() == durable_errc::access_denied)
      throw durable_error{error.reason(),
                          "PostgreSQL: the tables are missing, and this role may not create them; "
                          "run the SQL of postgres_store::schema() as one that may"};
    // Replicas race to do this, and IF NOT EXISTS does not keep the loser from failing.
    if (error.reason() != durable_errc::store_failed || !has_table("takt_jobs", limit))
      throw;
  }

  detail::postgres::connection connection_;
};

postgres_store::postgres_store(std::string_view url)
    : session_(std::make_unique<session>(detail::postgres::checked_url(url))) {}

postgres_store::postgres_store(const postgres_store& other)
    : job_store(other), session_(std::make_unique<session>(other.session_->url())) {}

postgres_store::~postgres_store() = default;

std::string postgres_store::schema() {
  return detail::durable::create_tables(column_types, "text COLLATE \"C\"");
}

job_snapshot postgres_store::load(const store_call& call, std::span<const std::string> names) {
  std::vector<std::string> parameters{std::string{call.application}};
  if (!names.empty()) {
    array_text wanted;
    for (const std::string& name : names)
      wanted.add(name);
    parameters.push_back(std::move(wanted).finish());
  }
  const auto result =
      session_->run(call, names.empty() ? session_->load_all : session_->load_by_name, parameters);

  job_snapshot snapshot;
  snapshot.records.reserve(static_cast<std::size_t>(PQntuples(result.get())));
  for (int row = 0; row < PQntuples(result.get()); ++row) {
    row_reader reader = after_version(*result, row);
    std::optional<store_time> now;
    reader.read(now);
    snapshot.now = now.value_or(store_time::max());
    if (job_record record = detail::durable::read_record(reader); !record.name.empty())
      snapshot.records.push_back(std::move(record));
  }
  return snapshot;
}

std::vector<bool> postgres_store::compare_and_swap(const store_call& call,
                                                   std::span<const job_write> writes) {
  std::vector<std::string> parameters{std::string{call.application}};
  const auto add_column = [&](auto value_of) {
    array_text column;
    for (const job_write& write : writes)
      column.add(value_of(write));
    parameters.push_back(std::move(column).finish());
  };
  add_column([](const job_write& write) { return write.expected_version; });
  job_record::for_each_field([&](const char*, auto member) {
    add_column([&](const job_write& write) -> const auto& { return write.record.*member; });
  });
  const auto result = session_->run(call, session_->swap, parameters);

  std::vector<bool> written(writes.size());
  for (int row = 0; row < PQntuples(result.get()); ++row) {
    std::string name;
    if (!after_version(*result, row).read(name))
      continue;
    const auto place =
        std::partition_point(writes.begin(), writes.end(),
                             [&](const job_write& write) { return write.record.name < name; });
    written.at(static_cast<std::size_t>(place - writes.begin())) = true;
  }
  return written;
}

} // namespace takt
