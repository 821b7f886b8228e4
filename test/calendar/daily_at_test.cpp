#include "instants.hpp"
#include "refusal.hpp"

BOOST_AUTO_TEST_SUITE(daily_times)

using takt::test::upcoming;
using takt::test::utc;

std::string time_of(std::string_view text) {
  return upcoming(takt::daily_at(text, "Asia/Kolkata"), utc("2030-01-01 00:00:00"), 1, "%T");
}

void refused(std::string_view text, std::initializer_list<std::string_view> mentions) {
  takt::test::check_refused<takt::daily_at>(text, "UTC", mentions);
}

BOOST_AUTO_TEST_CASE(reads_24_hour_times) {
  BOOST_TEST(time_of("0:00") == "00:00:00");
  BOOST_TEST(time_of("7:05") == "07:05:00");
  BOOST_TEST(time_of("08:09:09") == "08:09:09");
  BOOST_TEST(time_of("\t23:59:59 \r\n") == "23:59:59");
}

BOOST_AUTO_TEST_CASE(reads_12_hour_times) {
  BOOST_TEST(time_of("8pm") == "20:00:00");
  BOOST_TEST(time_of("08:15  AM") == "08:15:00");
  BOOST_TEST(time_of("11:59:30 p.m.") == "23:59:30");
  BOOST_TEST(time_of("6:45\u202fPM") == "18:45:00");
}

BOOST_AUTO_TEST_CASE(reads_other_separators) {
  for (const char* text :
       {"20.00", "20h00", "20h", "20 H 00", "20:00 h", "20\uff1a00", "8.00 p.m."})
    BOOST_TEST(time_of(text) == "20:00:00");
  BOOST_TEST(time_of("8.30pm") == "20:30:00");
  BOOST_TEST(time_of("7h05") == "07:05:00");
  BOOST_TEST(time_of("20.15.30") == "20:15:30");
  BOOST_TEST(time_of("20\uff1a15\uff1a30") == "20:15:30");
}

BOOST_AUTO_TEST_CASE(reads_noon_and_midnight) {
  BOOST_TEST(time_of("noon") == "12:00:00");
  BOOST_TEST(time_of("12 Noon") == "12:00:00");
  BOOST_TEST(time_of(" MIDNIGHT\n") == "00:00:00");
}

BOOST_AUTO_TEST_CASE(twelve_starts_its_half_of_the_day) {
  BOOST_TEST(time_of("12 am") == "00:00:00");
  BOOST_TEST(time_of("12:30am") == "00:30:00");
  BOOST_TEST(time_of("12pm") == "12:00:00");
}

BOOST_AUTO_TEST_CASE(is_a_fixed_time_cron) {
  const takt::cron trigger = takt::daily_at("2:30 am", "America/Denver");
  BOOST_TEST(trigger.expression() == "30 2 * * *");
  BOOST_TEST(upcoming(trigger, utc("2030-03-09 00:00:00"), 3, "%d %R %Z") ==
             "09 02:30 MST, 10 03:00 MDT, 11 02:30 MDT");
}

BOOST_AUTO_TEST_CASE(a_refusal_names_the_part_at_fault) {
  refused("24:00", {"\"24\" is not a valid hour", "0-23"});
  refused("13:00 pm", {"\"13\" is not a valid hour", "1-12"});
  refused("0am", {"\"0\" is not a valid hour", "1-12"});
  refused("9:60", {"\"60\" is not a valid minute", "00-59"});
  refused("9:5", {"\"5\" is not a valid minute", "00-59"});
  refused("23:59:60", {"\"60\" is not a valid second", "00-59"});
}

BOOST_AUTO_TEST_CASE(a_zone_after_the_time_is_not_blamed_on_the_minute) {
  for (const char* text : {"9:00 AM EST", "8pm EST", "20:00Z", "20:00+02:00", "20h30 CET"})
    refused(text, {"expected a time such as", "the zone is an argument of its own"});
}

BOOST_AUTO_TEST_CASE(other_text_is_refused) {
  for (const char* text :
       {"", "8", "2000", "pm", "8:", ":30", "-1:00", "8.5", "20:00.30", "h", "20h5", "20h00h",
        "2 noon", "1:02:03:04", "8 am pm", "8:00 UTC", "*:00", "8,9:00", "0 8 * * *"})
    refused(text, {"time of day", "expected"});
  refused("8:00" + std::string(1024, ' '), {"1024"});
}

BOOST_AUTO_TEST_SUITE_END()
