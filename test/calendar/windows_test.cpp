// Zones on Windows, which has no IANA database of its own.

#include "environment.hpp"
#include "instants.hpp"
#include "refusal.hpp"

#include <filesystem>
#include <random>

#include <windows.h>

BOOST_AUTO_TEST_SUITE(zones_on_windows)

namespace chrono = std::chrono;
namespace fs = std::filesystem;
using namespace std::chrono_literals;
using takt::test::scoped_variable;

BOOST_AUTO_TEST_CASE(a_name_without_tzdir_is_refused_with_what_to_install) {
  const scoped_variable directory{"TZDIR", std::nullopt};
  takt::test::check_refused("@daily", "Europe/Berlin",
                            {"no time zone database;", "tzdata package", "set TZDIR"});
}

BOOST_AUTO_TEST_CASE(tzdir_may_have_any_letters) {
  const fs::path database = ::_wgetenv(L"TZDIR");
  const fs::path copy =
      fs::temp_directory_path() / (L"\u6642\u00e4-" + std::to_wstring(std::random_device{}()));
  fs::create_directory(copy);
  fs::copy_file(database / "Asia/Tokyo", copy / "Edo");
  ::_wputenv_s(L"TZDIR", copy.c_str());
  std::string offset;
  BOOST_CHECK_NO_THROW(offset = takt::cron("@daily", "Edo").format_local({}, "%z"));
  BOOST_TEST(offset == "+0900");
  ::_wputenv_s(L"TZDIR", database.c_str());
  fs::remove_all(copy);
}

BOOST_AUTO_TEST_CASE(local_needs_no_database_and_agrees_with_windows_all_year) {
  const scoped_variable directory{"TZDIR", std::nullopt};
  const scoped_variable tz{"TZ", std::nullopt};
  const takt::cron trigger{"@daily", "local"};
  SYSTEMTIME now{};
  ::GetLocalTime(&now);
  const chrono::year year{now.wYear};
  for (chrono::sys_days day{year / 1 / 2}; day < year / 12 / 31; day += chrono::days{1}) {
    const chrono::year_month_day date{day};
    for (WORD hour = 0; hour < 24; ++hour) {
      SYSTEMTIME universal{};
      universal.wYear = now.wYear;
      universal.wMonth = static_cast<WORD>(unsigned{date.month()});
      universal.wDay = static_cast<WORD>(unsigned{date.day()});
      universal.wHour = hour;
      SYSTEMTIME local{};
      BOOST_REQUIRE(::SystemTimeToTzSpecificLocalTime(nullptr, &universal, &local));
      BOOST_TEST_REQUIRE(std::stoi(trigger.format_local(day + 1h * hour, "%d%H%M")) ==
                         local.wDay * 10'000 + local.wHour * 100 + local.wMinute);
    }
  }
}

BOOST_AUTO_TEST_SUITE_END()
