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
  refused("0 1 2 3 4 ? 2040", {"7 fields", "no year"});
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
  refused("*/61 * * * *", {"\"61\" is not a valid step", "1-60"});
  refused("0 1-5/0 * * *", {"\"0\" is not a valid step", "1-24"});
  refused("0 0 * * */8", {"\"8\" is not a valid step", "1-7"});
}

BOOST_AUTO_TEST_CASE(a_range_never_wraps) {
  refused("50-10 * * * *", {"minute field", "\"50-10\"", "backwards"});
  refused("0 20-0 * * *", {"hour field", "backwards"});
  refused("0 0 * NOV-JAN *", {"month field", "backwards"});
  refused("0 0 * * SAT-TUE", {"weekday field", "backwards"});
}

BOOST_AUTO_TEST_CASE(a_name_must_be_whole_and_in_its_own_field) {
  refused("0 0 * FRI *", {"month field", "\"FRI\""});
  refused("0 0 * JANU *", {"month field", "\"JANU\""});
  refused("0 0 * * APRIL", {"weekday field", "\"APRIL\""});
  refused("0 0 * * MO", {"weekday field", "\"MO\""});
}

BOOST_AUTO_TEST_CASE(special_days_are_checked) {
  for (const std::string item : {"W", "0W", "32W", "2-4W", "*W", "WL", "L-", "L-31", "L-1W", "L/2",
                                 "5L", "1-L", "1#2", "?,1", "?/2"})
    refused("0 0 " + item + " * *", {"day of month field", '"' + item + '"', "expected"});
  for (const std::string item :
       {"L", "8L", "1-3L", "LW", "2W", "#1", "2#", "TUE#0", "TUE#6", "1-2#1", "1#1#1", "*#1"})
    refused("0 0 * * " + item, {"weekday field", '"' + item + '"', "expected"});
}

BOOST_AUTO_TEST_CASE(six_fields_need_weekday_names) {
  for (const std::string item : {"0", "2", "1-5", "MON-5", "MON,3", "6L", "2#1", "1/2"})
    refused("0 0 9 ? * " + item, {"weekday field", "Quartz", "names"});
}

BOOST_AUTO_TEST_CASE(only_calendar_macros_exist) {
  for (const char* text : {"@", "@reboot", "@every 5m", "@hourly * * * *"})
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
  refused(R"("\ * * * *)", {R"("\"\\")"});
}

BOOST_AUTO_TEST_SUITE_END()
