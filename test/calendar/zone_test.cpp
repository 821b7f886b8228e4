#include "environment.hpp"
#include "instants.hpp"
#include "refusal.hpp"
#include "support/skip.hpp"

BOOST_AUTO_TEST_SUITE(cron_zones)

using takt::test::scoped_variable;

std::string offset_of(const takt::cron& trigger) {
  return trigger.format_local(takt::test::utc("2024-01-15 00:00:00"), "%z");
}

void refused(std::string_view zone, std::initializer_list<std::string_view> mentions) {
  takt::test::check_refused("@daily", zone, mentions);
}

BOOST_AUTO_TEST_CASE(every_shape_of_iana_name_loads) {
  BOOST_TEST(offset_of({"@daily", "UTC"}) == "+0000");
  BOOST_TEST(offset_of({"@daily", "Etc/GMT+5"}) == "-0500");
  BOOST_TEST(offset_of({"@daily", "America/Port-au-Prince"}) == "-0500");
  BOOST_TEST(offset_of({"@daily", "America/Argentina/La_Rioja"}) == "-0300");
}

BOOST_AUTO_TEST_CASE(letter_case_and_stray_white_space_are_forgiven) {
  for (const char* typed : {" Asia/Ho_Chi_Minh\r\n", "asia/ho_chi_minh", "ASIA/HO_CHI_MINH\t"}) {
    const takt::cron trigger{"@daily", typed};
    BOOST_TEST(trigger.zone() == "Asia/Ho_Chi_Minh");
    BOOST_TEST(offset_of(trigger) == "+0700");
  }
  BOOST_TEST(takt::cron("@daily", "utc").zone() == "UTC");
}

BOOST_AUTO_TEST_CASE(an_unknown_zone_is_refused_every_time) {
  for (const char* zone : {"Europe/Atlantis", "Europe/Atlantis", "Europe", "UTC/x", "leapseconds",
                           "Factory", "factory", "posix/Factory", "localtime", "posixrules"})
    refused(zone, {zone, "no such zone", "IANA"});
  refused("", {"empty", "IANA"});
  takt::test::check_refused<takt::daily_at>("8pm", "Moon/Base", {"Moon/Base"});
}

BOOST_AUTO_TEST_CASE(only_a_path_is_called_one) {
  refused("America/S\u00e3o_Paulo", {"it is not a zone name; try", "America/Sao_Paulo"});
  for (const char* zone : {"/etc/localtime", "./UTC", "Etc/../UTC"})
    refused(zone, {"paths are not allowed"});
}

BOOST_AUTO_TEST_CASE(a_path_is_refused_even_if_it_leads_to_a_zone) {
  for (const char* zone : {"/usr/share/zoneinfo/Asia/Tokyo", "../zoneinfo/Asia/Tokyo", "./UTC",
                           "Asia//Tokyo", "Asia/Tokyo/", "file:Asia/Tokyo", "Fixed/UTC+09:00:00"})
    refused(zone, {zone, "not a zone name"});
}

BOOST_AUTO_TEST_CASE(a_name_is_limited_and_escaped) {
  using namespace std::string_view_literals;
  refused("Asia/Tokyo\0x"sv, {R"("Asia/Tokyo\x00x")"});
  refused(std::string(1025, 'A'), {"time zone", "1024"});
  refused(std::string(1024, 'A'), {"no such zone"});
}

BOOST_AUTO_TEST_CASE(a_space_may_stand_for_an_underscore) {
  BOOST_TEST(takt::cron("@daily", "America/New York").zone() == "America/New_York");
  BOOST_TEST(takt::cron("@daily", "asia/ho  chi minh").zone() == "Asia/Ho_Chi_Minh");
}

BOOST_AUTO_TEST_CASE(plus_is_east_of_greenwich) {
  for (const char* typed :
       {"UTC+8", "GMT+8", "utc +08", "UT+8:00", "+08:00", "+0800", "+8", "UTC + 8"}) {
    const takt::cron trigger{"0 20 * * *", typed};
    BOOST_TEST(trigger.zone() == "UTC+08:00");
    BOOST_CHECK(trigger.next_after(takt::test::utc("2030-07-01 00:00:00")) ==
                takt::test::utc("2030-07-01 12:00:00"));
  }
  for (const char* typed : {"UTC-5", "-05:00", "UTC\u221205:00", "GMT\u20135"})
    BOOST_TEST(offset_of({"@daily", typed}) == "-0500");
  BOOST_TEST(offset_of({"@daily", "GMT+05:30"}) == "+0530");
  BOOST_TEST(offset_of({"@daily", "-00:30"}) == "-0030");
  BOOST_TEST(takt::cron("@daily", "Z").zone() == "UTC");
  BOOST_TEST(takt::cron("@daily", "gmt+0").zone() == "GMT+0"); // the database has it
}

BOOST_AUTO_TEST_CASE(an_offset_is_its_own_abbreviation) {
  BOOST_TEST(takt::cron("@daily", "UTC+8").format_local({}) == "1970-01-01 08:00:00 +08");
  BOOST_TEST(takt::cron("@daily", "-3:30").format_local({}, "%R %Z %%Z") == "20:30 -0330 %Z");
}

BOOST_AUTO_TEST_CASE(a_malformed_offset_is_refused) {
  for (const char* zone :
       {"UTC+", "+", "UTC+19", "+18:01", "UTC+5.5", "UTC+5:3", "UTC+530", "+05:60", "+8:", "UTC+-8",
        "+008:00", "+08:00:00", "GMT+8h", "GMT8", "UTC 8", "08:00"})
    refused(zone, {zone, "not a valid offset", "UTC+8"});
}

BOOST_AUTO_TEST_CASE(an_abbreviation_is_refused_with_a_zone_and_an_offset) {
  refused("EST", {"daylight saving", "America/New_York", "UTC-5"});
  refused("mst", {"America/Denver", "America/Phoenix", "UTC-7"});
  refused("PST", {"America/Los_Angeles", "UTC-8"});
  refused("PDT", {"America/Los_Angeles", "UTC-7"});
  refused("CST", {"America/Chicago", "UTC-6", "Asia/Shanghai", "UTC+8"});
  refused("IST", {"Asia/Kolkata", "UTC+5:30", "Europe/Dublin"});
  refused("Eastern Standard Time", {"America/New_York"});
}

BOOST_AUTO_TEST_CASE(a_mistyped_zone_is_refused_with_the_nearest_names) {
  refused("Berlin", {R"(name "Europe/Berlin")"});
  refused("shanghai", {R"(name "Asia/Shanghai")"});
  refused("New York", {R"(name "America/New_York")"});
  refused("Europe/Berlni", {R"(name "Europe/Berlin")"});
  refused("Asia/Tokio", {R"(name "Asia/Tokyo")"});
  refused("Europe/Sydney", {R"(name "Australia/Sydney")"});
  refused("America/S\u00e3o_Paulo", {R"(name "America/Sao_Paulo")"});
  refused("Europe\\London", {R"(name "Europe/London")"});
  refused("Asia/Beijing", {R"(name "Asia/Shanghai")"});
}

BOOST_AUTO_TEST_CASE(utc_and_offsets_need_no_database) {
  const scoped_variable directory{"TZDIR", "/no/such/directory"};
  const scoped_variable tz{"TZ", "Etc/UTC"};
  for (const char* zone : {"UTC", "Etc/UTC", "etc/utc", "GMT", "Z", "+00:00", "local"})
    BOOST_TEST(offset_of({"@daily", zone}) == "+0000");
  BOOST_TEST(takt::cron("@daily", "etc/utc").zone() == "Etc/UTC");
  refused("Europe/Berlin", {"no time zone database", "/no/such/directory", "tzdata"});
}

BOOST_AUTO_TEST_CASE(local_says_what_to_install_if_tz_names_a_zone_and_there_is_no_database) {
  const scoped_variable directory{"TZDIR", "/no/such/directory"};
  const scoped_variable tz{"TZ", "Europe/Berlin"};
  refused("local", {R"(TZ is "Europe/Berlin")", "no time zone database", "tzdata", "TZDIR"});
}

BOOST_AUTO_TEST_CASE(local_is_what_tz_says_at_construction) {
  const scoped_variable first{"TZ", "Asia/Tokyo"};
  const takt::cron tokyo{"@daily", "local"};
  const scoped_variable second{"TZ", ":America/Lima"};
  BOOST_TEST(offset_of({"@daily", " Local\n"}) == "-0500");
  BOOST_TEST(offset_of(tokyo) == "+0900");
  BOOST_TEST(tokyo.zone() == "local");
}

BOOST_AUTO_TEST_CASE(an_offset_in_tz_counts_westwards) {
  for (const auto& [value, offset] : {std::pair{"UTC+8", "-0800"},
                                      {"CST-8", "+0800"},
                                      {"<+0545>-5:45", "+0545"},
                                      {"UTC0", "+0000"}}) {
    const scoped_variable tz{"TZ", value};
    BOOST_TEST(offset_of({"@daily", "local"}) == offset);
  }
}

BOOST_AUTO_TEST_CASE(local_with_a_bad_tz_is_refused) {
  for (const std::string value : {"Asia/Tokio", ":", "+08:00", "/", "CET-1CEST,M3.5.0,M10.5.0/3"}) {
    const scoped_variable tz{"TZ", value};
    refused("local", {"TZ is \"" + value + '"', "IANA"});
  }
}

#ifdef _WIN32
TAKT_SKIPPED_TEST(local_with_an_empty_tz_is_refused, "Windows has no empty variables")
#else
BOOST_AUTO_TEST_CASE(local_with_an_empty_tz_is_refused) {
  const scoped_variable tz{"TZ", ""};
  refused("local", {R"(TZ is "")", "IANA"});
}
#endif

BOOST_AUTO_TEST_SUITE_END()
