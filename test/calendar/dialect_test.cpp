#include "dialects.hpp"
#include "instants.hpp"
#include "refusal.hpp"

#include <bit>

BOOST_AUTO_TEST_SUITE(cron_dialects)

using enum takt::cron_dialect;
using takt::test::first_runs;

// `plain` is read with no dialect.
void check_means(takt::cron_dialect dialect, std::string_view text, std::string_view plain) {
  BOOST_TEST_INFO(text);
  BOOST_TEST(first_runs({text, "UTC", dialect}) == first_runs({plain, "UTC"}));
}

void refused(takt::cron_dialect dialect, std::string_view text,
             std::initializer_list<std::string_view> mentions) {
  takt::test::check_refused(text, "UTC", mentions, dialect);
}

BOOST_AUTO_TEST_CASE(an_unknown_dialect_is_refused) {
  refused(std::bit_cast<takt::cron_dialect>(std::uint8_t{9}), "* * * * *", {"cron_dialect"});
}

BOOST_AUTO_TEST_CASE(each_dialect_has_its_own_fields) {
  for (const auto dialect : {crontab, kubernetes}) {
    check_means(dialect, "4 5 6 7 *", "4 5 6 7 *");
    check_means(dialect, "0 4 5 6 7 *", "4 5 6 7 *");
    refused(dialect, "0 4 5 6 7 ? *", {"7 fields", "5 fields"});
  }
  check_means(spring, "0 4 5 6 7 *", "4 5 6 7 *");
  refused(spring, "4 5 6 7 *", {"5 fields", "expected 6 fields (second"});
  refused(spring, "0 4 5 6 7 ? *", {"7 fields", "expected 6 fields"});
  check_means(quartz, "0 4 5 6 7 ?", "4 5 6 7 *");
  check_means(quartz, "0 4 5 6 7 ? *", "4 5 6 7 *");
  refused(quartz, "4 5 6 7 ?", {"5 fields", "7 with a year"});
  check_means(aws, "4 5 6 7 ? *", "4 5 6 7 *");
  refused(aws, "4 5 6 7 ?", {"5 fields", "weekday, year)"});
  refused(aws, "0 4 5 6 7 ? *", {"7 fields"});
}

BOOST_AUTO_TEST_CASE(only_aws_has_a_wrapper) {
  check_means(aws, "cron(4 5 6 7 ? *)", "4 5 6 7 *");
  check_means(aws, " Cron( 4 5 6 7 ? * )\n", "4 5 6 7 *");
  refused(quartz, "cron(4 5 6 7 ? *)", {"pass takt::cron_dialect::aws"});
}

BOOST_AUTO_TEST_CASE(a_macro_means_the_same_in_every_dialect) {
  for (const auto& [name, dialect] : takt::test::dialects) {
    check_means(dialect, "@weekly", "0 0 * * SUN");
    refused(dialect, "@every 2h", {"schedule_at_fixed_rate"});
  }
}

BOOST_AUTO_TEST_CASE(weekday_numbers_follow_the_dialect) {
  for (const auto dialect : {crontab, kubernetes, spring})
    check_means(dialect, "0 0 8 ? * 0,2-3,5L,6#2", "0 8 * * SUN,TUE,WED,FRIL,SAT#2");
  check_means(quartz, "0 0 8 ? * 1,3-4,6L,7#2", "0 8 * * SUN,TUE,WED,FRIL,SAT#2");
  check_means(aws, "0 8 ? * 1,3-4,6L,7#2 *", "0 8 * * SUN,TUE,WED,FRIL,SAT#2");
  check_means(crontab, "0 0 8 * * 7", "0 8 * * SUN");
  check_means(spring, "0 0 8 * * 7", "0 8 * * SUN");
  refused(kubernetes, "0 8 * * 7", {"weekday field", "0-6 from Sunday"});
  refused(quartz, "0 0 8 ? * 0", {"weekday field", "1-7 from Sunday"});
  refused(aws, "0 8 ? * 0-4 *", {"weekday field", "1-7 from Sunday"});
}

BOOST_AUTO_TEST_CASE(weekday_steps_follow_the_dialect) {
  for (const auto dialect : {crontab, kubernetes, quartz})
    check_means(dialect, "0 0 8 ? * */2", "0 8 * * SUN,TUE,THU,SAT");
  check_means(spring, "0 0 8 ? * */2", "0 8 * * MON,WED,FRI,SUN");
  check_means(crontab, "0 8 * * MON/2", "0 8 * * MON,WED,FRI,SUN");
  check_means(kubernetes, "0 8 * * MON/2", "0 8 * * MON,WED,FRI");
  check_means(quartz, "0 0 8 ? * 2/2", "0 8 * * MON,WED,FRI");
}

BOOST_AUTO_TEST_CASE(springs_sunday_is_seven_except_at_the_start_of_a_range) {
  check_means(spring, "0 0 8 * * SUN/2", "0 8 * * SUN");
  check_means(spring, "0 0 8 * * 0/2", "0 8 * * SUN,TUE,THU,SAT");
  check_means(spring, "0 0 8 * * SUN-FRI/2", "0 8 * * SUN,TUE,THU");
  check_means(spring, "0 0 8 * * SUN-SUN", "0 8 * * *");
}

BOOST_AUTO_TEST_CASE(two_day_fields_combine_as_in_the_dialect) {
  check_means(spring, "0 0 8 8-14 * WED", "0 8 * * WED#2");
  check_means(spring, "0 0 8 1/1 * SAT,SUN", "0 8 * * SAT,SUN");
  check_means(crontab, "0 0 8 8-14 * WED", "0 8 8-14 * WED");
  check_means(kubernetes, "0 8 8-14 * WED", "0 8 8-14 * WED");
  refused(quartz, "0 0 8 8-14 * WED", {"both day fields", "expected ?"});
  refused(aws, "0 8 */2 * WED *", {"both day fields", "expected ?"});
  refused(spring, "0 0 8 31 2 WED", {"never fire"});
}

BOOST_AUTO_TEST_CASE(to_kubernetes_a_star_with_a_step_is_a_restriction) {
  check_means(kubernetes, "0 8 */10 * WED", "0 8 1,11,21,31 * WED");
  check_means(kubernetes, "0 8 5 * */3", "0 8 5 * SUN,WED,SAT");
  for (const std::string day : {"*", "?", "*/1", "*/01", "5,*"})
    check_means(kubernetes, "0 8 " + day + " * WED", "0 8 * * WED");
  check_means(crontab, "0 8 5,* * WED", "0 8 * * *");
}

BOOST_AUTO_TEST_CASE(kubernetes_takes_a_question_mark_anywhere) {
  check_means(kubernetes, "?/20 ? 3 ? ?", "*/20 * 3 * *");
  refused(spring, "0 0 ? * * *", {"hour field"});
}

BOOST_AUTO_TEST_CASE(a_long_step_is_accepted_where_its_scheduler_accepts_it) {
  for (const auto dialect : {crontab, kubernetes, spring})
    check_means(dialect, "0 */90 3/48 * * *", "0 3 * * *");
  check_means(quartz, "0 5-59/90 * * * ?", "5 * * * *");
  refused(quartz, "0 0/90 * * * ?", {"not a valid step"});
  refused(spring, "0 */4294967297 * * * *", {"not a valid step"});
}

BOOST_AUTO_TEST_CASE(quartz_has_short_forms_of_its_own) {
  check_means(quartz, "0 /20 4/0 /10 * ?", "*/20 4 */10 * *");
  check_means(quartz, "0 0 8 ? * L", "0 8 * * SAT");
  check_means(aws, "/20 8 ? * L *", "*/20 8 * * SAT");
  check_means(quartz, "0 */0 9-5/0 /0 3/00 ?", "* 9 * 3 *");
  for (const char* text : {"0 /20 * * * ?", "0 4/0 * * * ?", "0 0 8 ? * L"})
    refused(spring, text, {"field"});
}

BOOST_AUTO_TEST_CASE(quartz_steps_on_round_a_range_that_wraps) {
  check_means(quartz, "0 50-10/7 21-3/2 * * ?", "50,57,4 21,23,1,3 * * *");
  check_means(quartz, "0 0 0 28-4/3 11-3/2 ?", "0 0 28,31,3 11,1,3 *");
  check_means(aws, "0 0 ? * 6-3/2 *", "0 0 * * FRI,SUN,TUE");
  for (const auto dialect : {crontab, kubernetes, spring})
    refused(dialect, "0 0 21-3/2 * * ?", {"wraps"});
}

BOOST_AUTO_TEST_CASE(a_step_that_quartz_would_ignore_is_refused) {
  refused(quartz, "0 0 0 1 JAN/3 ?", {"month field", "Quartz ignores", "numbers"});
  refused(aws, "0 0 ? * MON-FRI/2 *", {"weekday field", "Quartz ignores"});
  check_means(spring, "0 0 0 1 JAN/3 ?", "0 0 1 1,4,7,10 *");
}

BOOST_AUTO_TEST_CASE(spring_has_no_nearest_workday_for_a_final_sunday) {
  // September 2029 ends on Sunday the 30th.
  const auto next = [](takt::cron_dialect dialect, std::string_view text) {
    return first_runs({text, "UTC", dialect}, 1, "%F");
  };
  BOOST_TEST(next(quartz, "0 0 0 30W 9 ?") == "2029-09-28");
  BOOST_TEST(next(spring, "0 0 0 30W 9 ?") == "2030-09-30");
  BOOST_TEST(next(spring, "0 0 0 LW 9 ?") == "2029-09-28");
}

BOOST_AUTO_TEST_CASE(what_stands_for_a_star_is_not_fixed_time) {
  const auto in_repeated_hour = [](takt::cron_dialect dialect, std::string_view text) {
    return takt::test::upcoming({text, "Europe/London", dialect},
                                takt::test::utc("2031-10-26 00:45:00"), 1, "%d %R %Z");
  };
  BOOST_TEST(in_repeated_hour(kubernetes, "?/30 1 * * *") == "26 01:00 GMT");
  BOOST_TEST(in_repeated_hour(quartz, "0 /30 1 * * ?") == "26 01:00 GMT");
  BOOST_TEST(in_repeated_hour(quartz, "0 0/30 1 * * ?") == "27 01:00 GMT");
}

BOOST_AUTO_TEST_SUITE_END()
