#pragma once

// What the SQL stores have in common. Their columns are the fields of `job_record`.

#include <takt/durable_error.hpp>
#include <takt/job_record.hpp>

#include <concepts>
#include <cstdint>
#include <optional>
#include <string>
#include <string_view>

namespace takt::detail::durable {

/// The one row of the table `takt_schema`. A release that changes a column must raise it, and
/// migrate from each earlier one.
inline constexpr std::int64_t schema_version = 1;

/// A database's names for the four types of field.
struct sql_types {
  template <class Field>
  [[nodiscard]] constexpr std::string_view of(Field job_record::* /*member*/) const {
    return std::same_as<Field, std::string>    ? text
           : std::same_as<Field, std::int64_t> ? integer
           : std::same_as<Field, bool>         ? boolean
                                               : time;
  }

  std::string_view text, integer, boolean, time;
};

/// Joins `item(name, member)` for each field.
std::string join_fields(auto item, std::string_view separator = ", ") {
  std::string list;
  job_record::for_each_field([&](std::string name, auto member) {
    list += list.empty() ? std::string_view{} : separator;
    list += item(name, member);
  });
  return list;
}

/// The names of the fields, each after `prefix`.
inline std::string field_names(const std::string& prefix = {}) {
  return join_fields([&](const std::string& name, auto /*member*/) { return prefix + name; });
}

/// Creates the two tables, if they are absent. `key` is the type of the primary key's columns.
inline std::string create_tables(const sql_types& types, const std::string& key) {
  const auto column = [&]<class Field>(const std::string& name, Field job_record::* member) {
    const bool is_nullable = std::same_as<Field, std::optional<store_time>>;
    return name + ' ' + (name == "name" ? key : std::string{types.of(member)}) +
           (is_nullable ? "" : " NOT NULL");
  };
  return "CREATE TABLE IF NOT EXISTS takt_schema (version integer PRIMARY KEY);\n"
         "CREATE TABLE IF NOT EXISTS takt_jobs (\n  application " +
         key + " NOT NULL,\n  " + join_fields(column, ",\n  ") +
         ",\n  PRIMARY KEY (application, name)\n);\n"
         "INSERT INTO takt_schema SELECT " +
         std::to_string(schema_version) + " WHERE NOT EXISTS (SELECT 1 FROM takt_schema);\n";
}

/// `row.read(field)` reads the next column, and returns false if its value does not fit.
job_record read_record(auto& row) {
  job_record record;
  const char* bad_field = nullptr;
  job_record::for_each_field([&](const char* name, auto member) {
    if (!row.read(record.*member))
      bad_field = name;
  });
  if (bad_field && record.format <= job_record::current_format) {
    record.format = job_record::unreadable_format;
    record.last_error = bad_field;
  }
  return record;
}

/// Throws unless this release can use the tables. `version` is zero if `takt_schema` has no row.
inline void check_schema_version(std::int64_t version, const std::string& store) {
  if (version > schema_version)
    throw durable_error{durable_errc::newer_format, store + ": the schema has version " +
                                                        std::to_string(version) +
                                                        ", and is left alone"};
  if (version != schema_version)
    throw durable_error{durable_errc::store_corrupt, store + ": takt_schema has no version"};
}

} // namespace takt::detail::durable
