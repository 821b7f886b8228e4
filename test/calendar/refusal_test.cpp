#include "refusal.hpp"

#include <string>

BOOST_AUTO_TEST_SUITE(cron_refusals)

void refused(std::string_view expression, std::initializer_list<std::string_view> mentions) {
  takt::test::check_refused(expression, "UTC", mentions);
}

BOOST_AUTO_TEST_CASE(a_value_out_of_range_names_its_field_and_the_range) {
  refused("61 * * * * *", {"second field", "\"61\"", "0-59"});
  refused("5,75 * * * *", {"minute field", "\"75\"", "0-59"});
  refused("* 9-24 * * *", {"hour field", "\"24\"", "0-23"});
  refused("* * 00 * *", {"day of month field", "\"00\"", "1-31"});
  refused("* * * 0 *", {"month field", "\"0\"", "1-12", "JAN-DEC"});
  refused("* * * * 9", {"weekday field", "\"9\"", "0-7", "SUN-SAT"});
}

BOOST_AUTO_TEST_CASE(a_huge_number_does_not_wrap_around) {
  refused("4294967297 * * * *", {"\"4294967297\""});
  refused("*/18446744073709551617 * * * *", {"step"});
}

BOOST_AUTO_TEST_CASE(the_number_of_fields_is_checked) {
  refused(" \t\n", {"empty", "5 fields"});
  refused("daily", {"1 field", "5 fields"});
  refused("1 2 3 4", {"4 fields", "5 fields"});
  refused("0 1 2 3 4 ? 2040 *", {"8 fields", "5 fields", "year"});
}

BOOST_AUTO_TEST_CASE(malformed_items_are_refused) {
  for (const std::string item :
       {"+5", "-5", "5-",    "1.5",  "0x5", "5m",   "1--2", "1-2-4", "*-5", "**",
        "/5", "5/", "*/2/2", "*/-1", ",",   "1,,2", "?",    "L",     "MON", "1#1"})
    refused(item + " * * * *", {"minute field", '"' + item + '"', "expected"});
}

BOOST_AUTO_TEST_CASE(a_space_in_a_list_does_not_shift_the_fields) {
  refused("0, 30 9 * * *", {"without spaces"});
  refused("0 9 * * MON, FRI", {"without spaces"});
}

BOOST_AUTO_TEST_CASE(a_step_must_fit_its_field) {
  refused("*/61 * * * *", {"\"61\" is not a valid step", "1-60", "fixed_rate"});
  refused("0 1-5/0 * * *", {"\"0\" is not a valid step", "1-24"});
  refused("0 0 * * */8", {"\"8\" is not a valid step", "1-7"});
}

BOOST_AUTO_TEST_CASE(a_range_that_wraps_has_no_step) {
  refused("50-10/5 * * * *", {"minute field", "\"50-10\"", "wraps", "list"});
  refused("0 0 * * SAT-TUE/2", {"weekday field", "wraps"});
  refused("0 0 22-2/2 * * ?", {"hour field", "wraps", "cron_dialect::quartz"});
}

BOOST_AUTO_TEST_CASE(a_year_is_checked) {
  refused("0 0 0 * * ? 1969", {"year field", "1970-2199", "read as takt::cron_dialect::quartz"});
  refused("0 0 * * ? 30", {"year field", "1970-2199", "read as takt::cron_dialect::aws"});
  refused("0 0 0 * * ? 2040-2030", {"year field", "backwards"});
  refused("0 0 0 29 2 ? 2029-2031", {"never fire", "\"2029-2031\""});
}

BOOST_AUTO_TEST_CASE(a_name_must_be_whole_and_in_its_own_field) {
  refused("0 0 * FRI *", {"month field", "\"FRI\""});
  refused("0 0 * JANU *", {"month field", "\"JANU\""});
  refused("0 0 * * APRIL", {"weekday field", "\"APRIL\""});
  refused("0 0 * TUES *", {"month field", "\"TUES\""});
  refused("0 0 * * MO", {"weekday field", "\"MO\""});
}

BOOST_AUTO_TEST_CASE(special_days_are_checked) {
  for (const std::string item : {"W", "0W", "32W", "2-4W", "*W", "WL", "L-", "L-31", "L-W", "L-31W",
                                 "L/2", "5L", "1-L", "1#2", "?,1", "?/2"})
    refused("0 0 " + item + " * *", {"day of month field", '"' + item + '"', "expected"});
  for (const std::string item :
       {"L", "8L", "1-3L", "LW", "2W", "#1", "2#", "TUE#0", "TUE#6", "1-2#1", "1#1#1", "*#1"})
    refused("0 0 * * " + item, {"weekday field", '"' + item + '"', "expected"});
}

BOOST_AUTO_TEST_CASE(other_notations_are_refused_with_what_to_write) {
  for (const char* text : {"@every 5m", "@every 1h30m", "rate(5 minutes)"})
    refused(text, {"interval", "schedule_at_fixed_rate"});
  refused("at(2030-01-01T09:00:00)", {"schedule_at"});
  for (const char* text : {"H * * * *", "H/15 * * * *", "0 H(0-7) * * *", "0 0 1,h * *"})
    refused(text, {"Jenkins", "*/n", "jitter"});
  for (const std::string prefix : {"CRON_TZ=", "TZ="})
    refused(prefix + "Asia/Tokyo 30 4 * * *",
            {R"(pass "30 4 * * *" as the expression and "Asia/Tokyo" as the zone)"});
  refused("0 5 * * * root /usr/bin/backup --all", {"\"/usr/bin/backup\"", "command"});
  for (const char* text : {"0 5 * * * # nightly", "0 5 * * 1 #weekly"})
    refused(text, {"comment", "only the time fields"});
  for (const char* text : {"~ * * * *", "0 1,2~5 * * *"})
    refused(text, {"random", "jitter"});
  refused("cron(0 5 * * ? *", {"not closed"});
}

BOOST_AUTO_TEST_CASE(only_calendar_macros_exist) {
  for (const char* text : {"@", "@reboot", "@hourly * * * *"})
    refused(text, {text, "@daily"});
}

BOOST_AUTO_TEST_CASE(a_date_that_never_comes_is_refused) {
  for (const char* text : {"0 0 30,31 FEB *", "0 0 31 JUN,SEP ?", "0 0 L-29 2 *", "0 0 31W 4 *",
                           "0 0 */20 * MON#2", "0 0 LW * */7"})
    refused(text, {"never fire", "day of month"});
}

BOOST_AUTO_TEST_CASE(text_is_limited_to_one_kibibyte) {
  std::string text = "* * * * *";
  text.resize(1024, ' ');
  BOOST_CHECK_NO_THROW(takt::cron(text, "UTC"));
  refused(text + ' ', {"1025 bytes", "1024"});
}

BOOST_AUTO_TEST_CASE(text_in_a_message_is_escaped) {
  using namespace std::string_view_literals;
  refused("\x1b[2J * * * *", {R"("\x1b[2J")"});
  refused("* * * * 1\0002"sv, {R"("1\x002")", "expected"});
  refused("* * * * MON\u2013FRI", {R"("MON\xe2\x80\x93FRI")"});
  refused("TZ=\x1b[2J \a", {R"(pass "\x07" as the expression and "\x1b[2J")"});
  refused(R"("\ * * * *)", {R"("\"\\")"});
}

BOOST_AUTO_TEST_SUITE_END()
