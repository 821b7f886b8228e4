#include "instants.hpp"
#include "refusal.hpp"

BOOST_AUTO_TEST_SUITE(cron_without_a_dialect)

using enum takt::cron_dialect;

void check_read_as(takt::cron_dialect dialect, std::string_view text) {
  BOOST_TEST_INFO(text);
  BOOST_TEST(takt::test::first_runs({text, "UTC"}) ==
             takt::test::first_runs({text, "UTC", dialect}));
}

void refused(std::string_view expression, std::initializer_list<std::string_view> mentions) {
  takt::test::check_refused(expression, "UTC", mentions);
}

BOOST_AUTO_TEST_CASE(five_fields_are_a_crontab) {
  check_read_as(crontab, "0 7 */2 * 3");
  check_read_as(crontab, "0 7 ? * 7");
}

BOOST_AUTO_TEST_CASE(seven_fields_are_quartz) {
  check_read_as(quartz, "5 0 7 ? * 3 2030");
  check_read_as(quartz, "5 0 22-4/3 * * MON *");
}

BOOST_AUTO_TEST_CASE(aws_is_known_by_its_question_mark_or_its_wrapper) {
  for (const char* text : {"5 7 ? * 3 *", "5 7 3 * ? 2030", "cron(5 7 * * WED *)"})
    check_read_as(aws, text);
}

BOOST_AUTO_TEST_CASE(six_fields_with_one_meaning_are_accepted) {
  for (const char* text : {"5 0 7 1/1 * ?", "5 0 7 */2 * *", "5 0 7 ? * MON#2,FRIL",
                           "5 0 7 */1 * TUE", "5 0 7 9 * */1", "5 0 22-2 * * FRI-MON"}) {
    for (const auto dialect : {crontab, kubernetes, spring, quartz})
      check_read_as(dialect, text);
  }
}

BOOST_AUTO_TEST_CASE(six_fields_need_weekday_names) {
  for (const std::string item : {"0", "2", "1-5", "MON-5", "MON,3", "6L", "2#1", "1/2"})
    refused("0 0 9 ? * " + item, {"weekday field", "Quartz", "names", "cron_dialect::spring"});
  refused("0 0 9 ? * 3", {R"(for "at 09:00 on Wednesdays", pass takt::cron_dialect::crontab)",
                          R"(for "at 09:00 on Tuesdays", pass takt::cron_dialect::quartz)"});
}

BOOST_AUTO_TEST_CASE(seven_fields_without_a_question_mark_need_weekday_names) {
  refused("0 0 9 * * 1-5 *", {"weekday field", "Sundays to Thursdays", "cron_dialect::quartz"});
}

BOOST_AUTO_TEST_CASE(six_fields_may_not_have_a_weekday_step) {
  for (const std::string item : {"*/2", "MON/2", "MON-FRI/2", "SUN/1"})
    refused("0 0 9 * * " + item, {"has a step", "cron_dialect::spring"});
}

BOOST_AUTO_TEST_CASE(six_fields_may_not_restrict_both_day_fields) {
  for (const std::string day : {"13", "1/1", "1-31", "*/2", "L", "5,*"})
    refused("0 0 9 " + day + " * FRI", {"both day fields", "cron_dialect::spring"});
  refused("0 0 9 15-21 * FRI",
          {R"(for "at 09:00 on the 15th to 21st of each month and on Fridays", pass )"
           "takt::cron_dialect::crontab or takt::cron_dialect::kubernetes;",
           R"(for "at 09:00 on the third Friday of each month", pass takt::cron_dialect::spring)"});
}

BOOST_AUTO_TEST_CASE(a_plain_fault_is_named_before_an_ambiguity) {
  refused("0 0 25 1 * 2", {"hour field", "\"25\""});
}

BOOST_AUTO_TEST_CASE(a_refusal_names_a_dialect_that_would_accept_the_text) {
  refused("0 0 9 ? * L", {"weekday field", "Saturdays", "cron_dialect::quartz"});
  refused("*/90 * * * *", {R"(for "every hour", pass takt::cron_dialect::crontab)"});
}

BOOST_AUTO_TEST_SUITE_END()
