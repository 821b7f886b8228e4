#include "instants.hpp"
#include "refusal.hpp"

#include <cstdlib>
#include <optional>

BOOST_AUTO_TEST_SUITE(cron_zones)

// NOLINTBEGIN(concurrency-mt-unsafe): no other thread runs during these tests
class restores_tz {
public:
  restores_tz() {
    if (const char* value = std::getenv("TZ"))
      saved_ = value;
  }
  ~restores_tz() { saved_ ? ::setenv("TZ", saved_->c_str(), 1) : ::unsetenv("TZ"); }

  static void set_tz(const char* value) { ::setenv("TZ", value, 1); }

private:
  std::optional<std::string> saved_;
};
// NOLINTEND(concurrency-mt-unsafe)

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
  for (const char* zone :
       {"Europe/Atlantis", "Europe/Atlantis", "Europe", "UTC/x", "PDT", "UTC+8", "leapseconds",
        "Factory", "factory", "posix/Factory", "localtime", "posixrules"})
    refused(zone, {zone, "no such zone", "IANA"});
  refused("", {"empty", "IANA"});
  takt::test::check_refused<takt::daily_at>("8pm", "Moon/Base", {"Moon/Base"});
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

BOOST_FIXTURE_TEST_CASE(local_is_what_tz_says_at_construction, restores_tz) {
  set_tz("Asia/Tokyo");
  const takt::cron tokyo{"@daily", "local"};
  set_tz(":America/Lima");
  BOOST_TEST(offset_of({"@daily", " Local\n"}) == "-0500");
  BOOST_TEST(offset_of(tokyo) == "+0900");
  BOOST_TEST(tokyo.zone() == "local");
}

BOOST_FIXTURE_TEST_CASE(local_with_a_bad_tz_is_refused, restores_tz) {
  for (const std::string tz : {"Asia/Tokio", "", ":", "CET-1CEST,M3.5.0,M10.5.0/3"}) {
    set_tz(tz.c_str());
    refused("local", {"TZ is \"" + tz + '"', "IANA"});
  }
}

BOOST_AUTO_TEST_SUITE_END()
