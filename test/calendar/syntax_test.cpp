#include "instants.hpp"

#include <boost/test/unit_test.hpp>

BOOST_AUTO_TEST_SUITE(cron_syntax)

// Starts just before Monday 1 January 2029.
std::string runs(std::string_view expression, int count, std::string_view format) {
  return takt::test::first_runs({expression, "UTC"}, count, format);
}

void check_same(std::string_view typed, std::string_view plain) {
  BOOST_TEST_INFO(typed);
  BOOST_TEST(runs(typed, 30, "%F %T") == runs(plain, 30, "%F %T"));
}

BOOST_AUTO_TEST_CASE(lists_ranges_and_steps_combine) {
  BOOST_TEST(runs("7,20-22,40-59/9 * * * *", 8, "%M") == "07, 20, 21, 22, 40, 49, 58, 07");
}

BOOST_AUTO_TEST_CASE(a_step_counts_from_the_start_of_its_field) {
  BOOST_TEST(runs("*/25 * * * *", 4, "%R") == "00:00, 00:25, 00:50, 01:00");
  BOOST_TEST(runs("0 0 */12 * *", 4, "%b %d") == "Jan 01, Jan 13, Jan 25, Feb 01");
  BOOST_TEST(runs("0 0 1 */7 *", 3, "%b") == "Jan, Aug, Jan");
  BOOST_TEST(runs("0 0 * * */3", 4, "%a") == "Wed, Sat, Sun, Wed");
}

BOOST_AUTO_TEST_CASE(a_step_after_one_value_runs_to_the_end_of_the_field) {
  check_same("0 9/6 * * *", "0 9,15,21 * * *");
  check_same("0 0 * * WED/2", "0 0 * * WED,FRI,SUN");
}

BOOST_AUTO_TEST_CASE(a_step_may_be_as_large_as_its_field) {
  check_same("*/60 */24 */31 */12 *", "0 0 1 1 *");
  check_same("0 0 * * */7", "0 0 * * SUN");
}

BOOST_AUTO_TEST_CASE(a_sixth_field_puts_seconds_first) {
  BOOST_TEST(runs("10,50 5 4 * * TUE", 3, "%d %T") == "02 04:05:10, 02 04:05:50, 09 04:05:10");
  check_same("0 0 0 * * MON-WED", "0 0 * * 1,2,3");
  check_same("0 0 0 ? * TUE#2", "0 0 * * 2#2");
}

BOOST_AUTO_TEST_CASE(macros_stand_for_expressions) {
  check_same("@yearly", "0 0 1 JAN *");
  check_same("@Annually", "0 0 1 JAN *");
  check_same("@monthly", "0 0 1 * *");
  check_same("@WEEKLY", "0 0 * * SUN");
  check_same(" @daily\n", "0 0 * * *");
  check_same("@midnight", "0 0 * * *");
  check_same("@hourly", "0 * * * *");
}

BOOST_AUTO_TEST_CASE(every_name_works_short_or_full) {
  const takt::cron daily{"@daily", "UTC"};
  for (int i = 1; i <= 12; ++i) {
    const auto first = takt::test::utc("2029-" + std::to_string(i) + "-01 00:00:00");
    for (const char* form : {"%b", "%B"})
      check_same(daily.format_local(first, std::string("0 0 1 ") + form + " *"),
                 daily.format_local(first, "0 0 1 %m *"));
    for (const char* form : {"%a", "%A"})
      check_same(daily.format_local(first, std::string("0 0 * * ") + form),
                 daily.format_local(first, "0 0 * * %w"));
  }
}

BOOST_AUTO_TEST_CASE(the_usual_longer_abbreviations_work) {
  check_same("0 0 * SEPT Tues-THURS", "0 0 * 9 2-4");
  check_same("0 0 * * THUR,TUES#1", "0 0 * * 4,2#1");
}

BOOST_AUTO_TEST_CASE(a_range_may_wrap) {
  check_same("58-1 22-2 * * *", "0,1,58,59 0,1,2,22,23 * * *");
  check_same("0 0 30-2 NOV-FEB *", "0 0 1,2,30,31 1,2,11,12 *");
  check_same("0 0 * * FRI-MON", "0 0 * * 0,1,5,6");
  check_same("0 0 * * 7-2", "0 0 * * 0,1,2");
}

BOOST_AUTO_TEST_CASE(letter_case_does_not_matter) {
  check_same("0 0 * mArCh-aPRIL monday-Wed", "0 0 * 3-4 1-3");
  check_same("0 0 lw,l-9,3w * fridayl", "0 0 LW,L-9,3W * 5L");
}

BOOST_AUTO_TEST_CASE(any_white_space_separates_fields) {
  check_same("\t 15\t\t6  *\v*\f2 \r\n", "15 6 * * 2");
  check_same("15\u00a06\u3000*\u2009* 2\u202f", "15 6 * * 2");
}

BOOST_AUTO_TEST_CASE(leading_zeros_are_decimal) {
  check_same("010 09 008 08-012/02 *", "10 9 8 8,10,12 *");
  check_same("0000000000000000000000007 0 * * 01#02", "7 0 * * 1#2");
}

BOOST_AUTO_TEST_CASE(sunday_is_at_both_ends_of_the_week) {
  check_same("0 0 * * 7", "0 0 * * 0");
  check_same("0 0 * * 7L,7#1", "0 0 * * 0L,0#1");
  for (const char* range : {"FRI-SUN", "5-7", "5-0"})
    BOOST_TEST(runs(std::string("0 0 * * ") + range, 4, "%a") == "Fri, Sat, Sun, Fri");
  check_same("0 0 * * SUN-SUN", "0 0 * * 0");
  check_same("0 0 * * SUN-TUE", "0 0 * * 0,1,2");
  check_same("0 0 * * 0-7", "0 0 * * *");
}

BOOST_AUTO_TEST_CASE(two_restricted_day_fields_are_ored) {
  BOOST_TEST(runs("0 0 10 * FRI", 4, "%a %d") == "Fri 05, Wed 10, Fri 12, Fri 19");
  check_same("0 0 10 * SUN-SAT", "0 0 * * *");
  check_same("0 0 31 2 FRI", "0 0 * 2 FRI");
}

BOOST_AUTO_TEST_CASE(a_leading_star_or_a_question_mark_ands_the_day_fields) {
  BOOST_TEST(runs("0 0 */2 * FRI", 3, "%b %d") == "Jan 05, Jan 19, Feb 09");
  BOOST_TEST(runs("0 0 1-7 * */7", 2, "%a %b %d") == "Sun Jan 07, Sun Feb 04");
  BOOST_TEST(runs("0 0 ? * FRI", 2, "%d") == "05, 12");
  BOOST_TEST(runs("0 0 10 * ?", 2, "%b %d") == "Jan 10, Feb 10");
}

BOOST_AUTO_TEST_SUITE_END()
