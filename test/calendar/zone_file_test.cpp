#include "environment.hpp"
#include "instants.hpp"
#include "refusal.hpp"
#include "support/skip.hpp"
#include "zone_file.hpp"

#include <ctime>
#include <filesystem>
#include <fstream>
#include <random>

BOOST_AUTO_TEST_SUITE(zone_files)

using namespace std::chrono_literals;
using takt::test::scoped_variable;
using takt::test::utc;
using takt::test::zone_file;

// A database of the test's own.
class database {
public:
  database() { std::filesystem::create_directories(root_); }
  ~database() { std::filesystem::remove_all(root_); }

  // Each file has a new name, because a zone is read only once.
  std::string add(const std::string& bytes) {
    static int count = 0;
    std::string name = "Zone" + std::to_string(++count);
    std::ofstream{root_ / name, std::ios::binary} << bytes;
    return name;
  }

  std::string runs(const zone_file& file, std::string_view expression, const std::string& date,
                   int count = 2) {
    return takt::test::upcoming({expression, add(file.bytes())}, utc(date + " 00:00:00"), count,
                                "%m-%d %R%z %Z");
  }

  void refused(const std::string& bytes, std::string_view reason) {
    const std::string name = add(bytes);
    takt::test::check_refused("@daily", name, {name, root_.filename().string(), reason});
  }

private:
  std::filesystem::path root_ = std::filesystem::temp_directory_path() /
                                ("takt-zones-" + std::to_string(std::random_device{}()));
  scoped_variable directory_{"TZDIR", root_.string()};
};

// The end of Lisbon's slim file, which stops as the zone leaves Central European Time.
zone_file lisbon() {
  return {.periods = {{{}, 0h, "WET"},
                      {utc("1995-09-24 01:00:00"), 1h, "CET"},
                      {utc("1996-03-31 01:00:00"), 1h, "WEST", true}},
          .rule = "WET0WEST,M3.5.0/1,M10.5.0"};
}

zone_file only_a_rule(const std::string& rule) {
  return {.periods = {{{}, 0h, "LMT"}}, .rule = rule};
}

BOOST_FIXTURE_TEST_CASE(the_rule_gives_the_future_whatever_was_listed_last, database) {
  BOOST_TEST(runs(lisbon(), "0 9 1 1,7 *", "1995-12-01", 3) ==
             "01-01 09:00+0100 CET, 07-01 09:00+0100 WEST, 01-01 09:00+0000 WET");
  for (const char* date : {"2030-01-01", "2398-01-01", "2399-01-01", "2400-01-01", "9999-01-01"})
    BOOST_TEST(runs(lisbon(), "0 9 1 1,7 *", date) ==
               "01-01 09:00+0000 WET, 07-01 09:00+0100 WEST");
}

BOOST_FIXTURE_TEST_CASE(the_last_transition_need_not_be_one_of_the_rule, database) {
  // As Nuuk, which skipped a summer.
  const zone_file file{.periods = {{{}, -3h, "-03"},
                                   {utc("2022-10-30 01:00:00"), -3h, "-03"},
                                   {utc("2023-10-29 01:00:00"), -2h, "-02"}},
                       .rule = "<-02>2<-01>,M3.5.0/-1,M10.5.0/0"};
  BOOST_TEST(runs(file, "0 9 1 7 *", "2023-01-01") == "07-01 09:00-0300 -03, 07-01 09:00-0100 -01");
  BOOST_TEST(runs(file, "30 23 * * *", "2024-03-30", 3) ==
             "03-29 23:30-0200 -02, 03-31 00:00-0100 -01, 03-31 23:30-0100 -01");
}

BOOST_FIXTURE_TEST_CASE(every_form_of_rule_is_read, database) {
  const auto at_noon = [&](const std::string& rule, const std::string& date) {
    return runs(only_a_rule(rule), "0 12 * * *", date);
  };
  BOOST_TEST(at_noon("<+0545>-5:45", "2032-01-01") ==
             "01-01 12:00+0545 +0545, 01-02 12:00+0545 +0545");
  // Day 60 is 1 March after J, and counts from 0 and includes 29 February without it.
  BOOST_TEST(at_noon("AAA0BBB,J60,J300", "2032-02-29") ==
             "02-29 12:00+0000 AAA, 03-01 12:00+0100 BBB");
  BOOST_TEST(at_noon("AAA0BBB,60,300", "2031-03-01") ==
             "03-01 12:00+0000 AAA, 03-02 12:00+0100 BBB");
  BOOST_TEST(at_noon("AAA0BBB-0:30,M3.4.4/50,M10.1.0", "2032-03-26") ==
             "03-26 12:00+0000 AAA, 03-27 12:00+0030 BBB");
  // Daylight saving in winter, and all year.
  BOOST_TEST(at_noon("IST-1GMT0,M10.5.0,M3.5.0/1", "2032-10-30") ==
             "10-30 12:00+0100 IST, 10-31 12:00+0000 GMT");
  BOOST_TEST(runs(only_a_rule("AAA0BBB,0/0,J365/25"), "30 * 1 1 *", "2031-06-01") ==
             "01-01 00:30+0100 BBB, 01-01 01:30+0100 BBB");
}

BOOST_FIXTURE_TEST_CASE(a_second_transition_in_a_repeated_hour_does_not_double_a_run, database) {
  const zone_file file{.periods = {{{}, 1h, "AAA"},
                                   {utc("2030-01-01 12:00:00"), 0h, "BBB"},
                                   {utc("2030-01-01 12:10:00"), 0h, "CCC"}},
                       .rule = "CCC0"};
  BOOST_TEST(runs(file, "30 12 * * *", "2030-01-01") ==
             "01-01 12:30+0100 AAA, 01-02 12:30+0000 CCC");
  BOOST_TEST(runs(file, "30 */12 * * *", "2030-01-01") ==
             "01-01 12:30+0100 AAA, 01-01 12:30+0000 CCC");
}

BOOST_FIXTURE_TEST_CASE(a_file_that_cannot_give_the_right_time_is_refused, database) {
  const auto changed = [](auto change) {
    zone_file file = lisbon();
    change(file);
    return file.bytes();
  };
  refused(changed([](zone_file& f) { f.rule = ""; }), "no rule");
  refused(changed([](zone_file& f) { f.version = '\0'; }), "version 1");
  refused(changed([](zone_file& f) { f.leap_seconds = 1; }), "leap seconds");
  refused(changed([](zone_file& f) { f.periods[1].offset = 24h; }), "damaged");
  refused(changed([](zone_file& f) { f.periods[1].abbreviation = "%n\n"; }), "damaged");
  refused(changed([](zone_file& f) { f.periods[2].begin = f.periods[1].begin; }), "damaged");
  for (const char* rule :
       {"WET", "WET0", "WET0WEST", "WET0WEST,M3.5.0", "WET0WEST,M3.6.0,M10.5.0", "<WET0",
        "WET0WEST,J0,J300", "WET0WEST,M3.5.0,M10.5.0,", "WET8WEST,M3.5.0/1,M10.5.0"})
    refused(changed([&](zone_file& f) { f.rule = rule; }), "damaged");
}

BOOST_FIXTURE_TEST_CASE(a_file_that_was_cut_short_is_refused, database) {
  const std::string whole = lisbon().bytes();
  for (std::size_t size = 4; size < whole.size(); ++size)
    refused(whole.substr(0, size), "damaged");
}

#ifdef _WIN32
TAKT_SKIPPED_TEST(the_systems_zones_agree_with_the_c_library, "this C library reads no zone files")
#else
BOOST_AUTO_TEST_CASE(the_systems_zones_agree_with_the_c_library) {
  const auto end = utc(sizeof(std::time_t) > 4 ? "2100-01-01 00:00:00" : "2038-01-01 00:00:00");
  for (const char* zone : {"Europe/Lisbon", "Europe/Dublin", "America/Nuuk", "Asia/Gaza",
                           "Africa/Casablanca", "Pacific/Norfolk", "America/Santiago"}) {
    const takt::cron trigger{"@daily", zone};
    const scoped_variable tz{"TZ", zone};
    ::tzset();
    for (auto instant = utc("1975-01-01 00:00:00"); instant < end; instant += 997h) {
      const std::time_t time = std::chrono::system_clock::to_time_t(instant);
      std::tm fields{};
      std::ostringstream expected;
      expected << std::put_time(::localtime_r(&time, &fields), "%F %T %Z");
      BOOST_TEST_REQUIRE(trigger.format_local(instant) == expected.str());
    }
  }
}
#endif

BOOST_AUTO_TEST_SUITE_END()
