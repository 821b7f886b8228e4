#include "store_conformance.hpp"
#include "support/skip.hpp"

#include <takt/sqlite_store.hpp>

#include <sqlite3.h>

#include <filesystem>
#include <fstream>
#include <random>
#include <sstream>

BOOST_AUTO_TEST_SUITE(sqlite_store)

using namespace takt_test;
using namespace std::chrono_literals;
namespace fs = std::filesystem;

// A base, so that it goes after the connections: Windows deletes no open file.
struct temporary_folder {
  temporary_folder() { fs::create_directory(folder); }
  ~temporary_folder() { fs::remove_all(folder); }

  const fs::path folder =
      fs::temp_directory_path() / ("takt-" + std::to_string(std::random_device{}()));
};

struct sqlite_file : temporary_folder {
  [[nodiscard]] store_factory factory() const {
    return [this] { return std::make_unique<takt::sqlite_store>(file); };
  }

  // As an operator would, on a connection that stays open.
  void execute(const std::string& sql) {
    if (sqlite3* opened = nullptr;
        !raw && sqlite3_open(file.string().c_str(), &opened) == SQLITE_OK)
      raw.reset(opened);
    BOOST_TEST_REQUIRE(sqlite3_exec(raw.get(), sql.c_str(), nullptr, nullptr, nullptr) ==
                       SQLITE_OK);
  }

  [[nodiscard]] std::string bytes() const {
    std::ostringstream text;
    text << std::ifstream{file, std::ios::binary}.rdbuf();
    return text.str();
  }

#ifdef _WIN32
  const fs::path file = folder / u8"my j\u00f6bs#.db"; // It allows no question mark.
#else
  const fs::path file = folder / "my jobs?.db";
#endif
  store_client client{factory()(), "app"};
  std::unique_ptr<sqlite3, int (*)(sqlite3*)> raw{nullptr, sqlite3_close};
};

BOOST_FIXTURE_TEST_CASE(conforms, sqlite_file) {
  check_store(factory());
}

BOOST_FIXTURE_TEST_CASE(opens_a_file_of_version_1_whole, sqlite_file) {
  fs::copy_file(TAKT_FIXTURES "/version_1.sqlite", file);
  fs::permissions(file, fs::perms::owner_write, fs::perm_options::add);
  check_version_1_fixture(factory());
}

BOOST_FIXTURE_TEST_CASE(opens_nothing_until_it_is_used, sqlite_file) {
  BOOST_TEST(!fs::exists(file));
  for (const char* bad : {"", ":memory:", "postgresql://u:hunter2@localhost/d"})
    BOOST_CHECK_THROW(takt::sqlite_store{bad}, std::invalid_argument);
}

BOOST_FIXTURE_TEST_CASE(a_missing_folder_is_named_and_may_appear_later, sqlite_file) {
  fs::remove(folder);
  check_fails([&] { (void)client.load(); }, takt::durable_errc::store_unreachable, file.string());
  fs::create_directory(folder);
  BOOST_TEST(client.write(0, {"job", 1}));
}

BOOST_FIXTURE_TEST_CASE(a_file_of_another_kind_is_left_alone, sqlite_file) {
  const std::string text(5000, 'x');
  std::ofstream{file} << text;
  check_fails([&] { (void)client.load(); }, takt::durable_errc::store_corrupt, "not a database");
  BOOST_TEST(bytes() == text);
}

BOOST_FIXTURE_TEST_CASE(a_damaged_file_is_left_alone, sqlite_file) {
  BOOST_TEST((store_client{factory()(), "app"}.write(0, {"job", 1})));
  const std::string damaged = bytes().substr(0, 8192) + std::string(bytes().size() - 8192, '\7');
  std::ofstream{file, std::ios::binary} << damaged;
  check_fails([&] { (void)client.load(); }, takt::durable_errc::store_corrupt, "malformed");
  BOOST_TEST((bytes() == damaged));
}

BOOST_FIXTURE_TEST_CASE(a_newer_schema_is_left_alone, sqlite_file) {
  execute("CREATE TABLE takt_schema (version integer); INSERT INTO takt_schema VALUES (2)");
  const std::string before = bytes();
  check_fails([&] { (void)client.load(); }, takt::durable_errc::newer_format, "version 2");
  BOOST_TEST((bytes() == before));
}

BOOST_FIXTURE_TEST_CASE(an_open_connection_notices_a_migration, sqlite_file) {
  BOOST_TEST(client.write(0, {"job", 1}));
  execute("UPDATE takt_schema SET version = 2");
  check_fails([&] { (void)client.write(1, {"job", 2}); }, takt::durable_errc::newer_format, "2");
  execute("UPDATE takt_schema SET version = 1");
  BOOST_TEST(client.load().at(0).version == 1);
}

BOOST_FIXTURE_TEST_CASE(a_bad_value_spoils_only_its_record, sqlite_file) {
  BOOST_TEST((client.swap({{0, {"a", 1}}, {0, {"b", 1}}, {0, {"c", 1}}}) == std::vector(3, true)));
  execute("UPDATE takt_jobs SET next_run = 'soon' WHERE name = 'a';"
          "UPDATE takt_jobs SET paused = 'yes' WHERE name = 'b'");
  const auto records = client.load();
  BOOST_TEST(records.at(0).format == takt::job_record::unreadable_format);
  BOOST_TEST(records.at(1).format == takt::job_record::unreadable_format);
  BOOST_TEST(records.at(0).last_error != records.at(1).last_error); // Each names its field.
  BOOST_TEST(records.at(2).format == takt::job_record::current_format);
}

BOOST_FIXTURE_TEST_CASE(a_write_waits_for_a_lock_until_its_deadline, sqlite_file) {
  BOOST_TEST(client.write(0, {"job", 1}));
  execute("BEGIN IMMEDIATE");
  client.timeout = 20ms;
  check_fails([&] { (void)client.write(1, {"job", 2}); }, takt::durable_errc::store_timed_out,
              "locked");
  client.timeout = 45s;
  BOOST_TEST(client.load().size() == 1U);
  const std::jthread unlocker{[&] {
    std::this_thread::sleep_for(20ms);
    sqlite3_exec(raw.get(), "COMMIT", nullptr, nullptr, nullptr);
  }};
  BOOST_TEST(client.write(1, {"job", 2}));
}

BOOST_FIXTURE_TEST_CASE(a_dropped_table_is_reported_and_made_again, sqlite_file) {
  BOOST_TEST(client.write(0, {"job", 1}));
  execute("DROP TABLE takt_jobs");
  check_fails([&] { (void)client.load(); }, takt::durable_errc::store_failed, "takt_jobs");
  BOOST_TEST(client.write(0, {"job", 1}));
}

#ifndef _WIN32
BOOST_FIXTURE_TEST_CASE(no_write_goes_to_a_deleted_file, sqlite_file) {
  BOOST_TEST(client.write(0, {"old", 1}));
  fs::remove_all(folder);
  fs::create_directory(folder);
  BOOST_TEST(client.write(0, {"new", 1}));
  BOOST_TEST((store_client{factory()(), "app"}.load() == conformance::records{{"new", 1}}));
}
#else
TAKT_SKIPPED_TEST(no_write_goes_to_a_deleted_file, "Windows deletes no open file")
#endif

BOOST_AUTO_TEST_SUITE_END()
