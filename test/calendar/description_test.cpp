#include "environment.hpp"

#include <takt/calendar.hpp>

#include <boost/test/unit_test.hpp>

BOOST_AUTO_TEST_SUITE(cron_descriptions)

using enum takt::cron_dialect;

void check(std::string_view expression, const std::string& meaning, auto... dialect) {
  BOOST_TEST(takt::cron(expression, "UTC", dialect...).describe() == meaning + ", UTC");
}

BOOST_AUTO_TEST_CASE(ends_with_the_zone) {
  BOOST_TEST(takt::cron("0 0 12 1-7 * MON", "europe/berlin", spring).describe() ==
             "at 12:00 on the first Monday of each month, Europe/Berlin");
  BOOST_TEST(takt::daily_at("8.30pm", "GMT+8").describe() == "at 20:30 every day, UTC+08:00");
  BOOST_TEST(takt::cron("@hourly", "Etc/GMT+8").describe() == "every hour, Etc/GMT+8 (UTC-08:00)");
  const takt::test::scoped_variable tz{"TZ", "Asia/Tokyo"};
  BOOST_TEST(takt::cron("@hourly", "local").describe() == "every hour, local time");
}

BOOST_AUTO_TEST_CASE(a_few_times_are_listed) {
  check("15,45 7,19 * * *", "at 07:15, 07:45, 19:15 and 19:45 every day");
  check("5 4 3 * * *", "at 03:04:05 every day");
}

BOOST_AUTO_TEST_CASE(evenly_spaced_times_are_an_interval) {
  check("* * * * * *", "every second");
  check("0/20 * * * *", "every 20 minutes");
  check("0 */2 * * *", "every 2 hours");
  check("30 1/2 * * *", "every 2 hours from 01:30 to 23:30");
  check("*/15 9-17 * * *", "every 15 minutes from 09:00 to 17:45");
}

BOOST_AUTO_TEST_CASE(a_step_that_leaves_a_remainder_is_not_called_an_interval) {
  check("*/25 * * * *", "at minutes 0, 25 and 50 of every hour");
  check("*/7 * * * *", "at minutes 0, 7, 14, ..., 56 of every hour");
  check("0 */5 * * *", "at 00:00, 05:00, 10:00, 15:00 and 20:00 every day");
}

BOOST_AUTO_TEST_CASE(other_times_are_given_field_by_field) {
  check("40 * * * *", "at minute 40 of every hour");
  check("10 * * * * *", "at second 10 of every minute");
  check("* 22-2 * * *", "every minute of hours 0 to 2, 22 and 23");
  check("* 5 * * * *", "every second of minute 5 of every hour");
}

BOOST_AUTO_TEST_CASE(names_days_of_the_month) {
  check("0 6 1,2,11-13,23 * *", "at 06:00 on the 1st, 2nd, 11th to 13th and 23rd of each month");
  check("0 6 */2 2 *", "at 06:00 on the 1st, 3rd, 5th, ..., 31st of February");
  check("0 6 L,L-2 * *", "at 06:00 on the last day and the 3rd-last day of each month");
  check("0 6 9W,LW * *",
        "at 06:00 on the weekday nearest the 9th and the last weekday of each month");
  check("0 6 L-1W * *", "at 06:00 on the weekday nearest the 2nd-last day of each month");
}

BOOST_AUTO_TEST_CASE(names_weekdays) {
  check("0 6 * * 1-5", "at 06:00 on Mondays to Fridays");
  check("0 6 * * 0,6", "at 06:00 on Saturdays and Sundays");
  check("0 6 * * FRI-MON,WED", "at 06:00 on Fridays to Mondays and Wednesdays");
  check("0 6 * * 2#4,0L", "at 06:00 on the fourth Tuesday and the last Sunday of each month");
}

BOOST_AUTO_TEST_CASE(says_how_the_day_fields_combine) {
  check("0 0 6 13 * FRI", "at 06:00 on the 13th of each month and on Fridays", crontab);
  check("0 0 6 13 * FRI", "at 06:00 on the 13th of each month if that is a Friday", spring);
  check("0 0 6 1/1 * FRI", "at 06:00 every day", crontab);
  check("0 0 6 1/1 * FRI", "at 06:00 on Fridays", spring);
  check("0 0 6 22-28 * FRI", "at 06:00 on the fourth Friday of each month", spring);
  check("0 0 6 2-8 * FRI", "at 06:00 on the 2nd to 8th of each month if that is a Friday", spring);
  check("0 0 6 1-7 * MON,FRIL",
        "at 06:00 on the 1st to 7th of each month if that is a Monday or the last Friday", spring);
}

BOOST_AUTO_TEST_CASE(names_months_and_years) {
  check("0 6 * 6-8,12 *", "at 06:00 every day in June to August and December");
  check("0 6 1 3 MON", "at 06:00 on the 1st of March and on Mondays in March");
  check("0 0 * * * ? 2030-2032,2040", "every hour in 2030 to 2032 and 2040");
}

BOOST_AUTO_TEST_SUITE_END()
