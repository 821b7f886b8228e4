#include "instants.hpp"

#include <boost/test/unit_test.hpp>

BOOST_AUTO_TEST_SUITE(cron_search)

using namespace std::chrono_literals;
using std::chrono::sys_seconds;
using takt::test::upcoming;
using takt::test::utc;

// The three dates that follow noon on `date`.
std::string dates(std::string_view expression, const std::string& date) {
  return upcoming({expression, "UTC"}, utc(date + " 12:00:00"), 3, "%F");
}

BOOST_AUTO_TEST_CASE(the_next_time_is_strictly_later) {
  const takt::cron trigger{"45 17 * * *", "UTC"};
  const auto run = utc("2031-05-06 17:45:00");
  BOOST_CHECK(trigger.next_after(run - 1s) == run);
  BOOST_CHECK(trigger.next_after(run) == run + 24h);
}

BOOST_AUTO_TEST_CASE(a_carry_resets_the_smaller_fields) {
  const takt::cron trigger{"5,30 10,40 3,15 * * *", "UTC"};
  BOOST_CHECK(trigger.next_after(utc("2031-12-31 03:09:20")) == utc("2031-12-31 03:10:05"));
  BOOST_CHECK(trigger.next_after(utc("2031-12-31 03:40:30")) == utc("2031-12-31 15:10:05"));
  BOOST_CHECK(trigger.next_after(utc("2031-12-31 15:40:30")) == utc("2032-01-01 03:10:05"));
}

BOOST_AUTO_TEST_CASE(a_month_without_the_day_is_skipped) {
  BOOST_TEST(dates("0 0 31 * *", "2029-01-31") == "2029-03-31, 2029-05-31, 2029-07-31");
  BOOST_TEST(dates("0 0 L-30 * *", "2029-01-01") == "2029-03-01, 2029-05-01, 2029-07-01");
  BOOST_TEST(dates("0 0 31W * *", "2029-03-31") == "2029-05-31, 2029-07-31, 2029-08-31");
  BOOST_TEST(dates("0 0 * * MON#5", "2029-01-01") == "2029-01-29, 2029-04-30, 2029-07-30");
}

BOOST_AUTO_TEST_CASE(last_days_follow_the_length_of_the_month) {
  BOOST_TEST(dates("0 0 L * *", "2032-01-31") == "2032-02-29, 2032-03-31, 2032-04-30");
  BOOST_TEST(dates("0 0 L-2 * *", "2032-01-31") == "2032-02-27, 2032-03-29, 2032-04-28");
  BOOST_TEST(dates("0 0 * * WEDL", "2029-01-01") == "2029-01-31, 2029-02-28, 2029-03-28");
}

BOOST_AUTO_TEST_CASE(the_nearest_workday_stays_in_its_month) {
  // In 2029, September runs from a Saturday to a Sunday, and March ends on a Saturday.
  BOOST_TEST(dates("0 0 1W,8W,16W 9 *", "2029-01-01") == "2029-09-03, 2029-09-07, 2029-09-17");
  BOOST_TEST(dates("0 0 30W * *", "2029-08-01") == "2029-08-30, 2029-09-28, 2029-10-30");
  BOOST_TEST(dates("0 0 LW 3,9,10 *", "2029-01-01") == "2029-03-30, 2029-09-28, 2029-10-31");
}

BOOST_AUTO_TEST_CASE(a_workday_may_be_counted_from_the_end_of_the_month) {
  // The days before the last are a Saturday, a Tuesday and a Thursday.
  BOOST_TEST(dates("0 0 L-1W * *", "2029-09-01") == "2029-09-28, 2029-10-30, 2029-11-29");
  BOOST_TEST(dates("0 0 L-29W * *", "2029-08-31") == "2029-09-03, 2029-10-02, 2029-11-01");
  BOOST_TEST(dates("0 0 L-30W * *", "2029-01-01") == "2029-03-01, 2029-05-01, 2029-07-02");
}

BOOST_AUTO_TEST_CASE(a_year_field_limits_the_runs) {
  BOOST_TEST(dates("0 0 0 1 6 ? 2031,2040", "2029-08-01") == "2031-06-01, 2040-06-01, never");
  BOOST_TEST(dates("0 0 0 29 2 ? 2030/10", "2029-08-01") == "2040-02-29, 2060-02-29, 2080-02-29");
  BOOST_TEST(dates("0 0 0 1 1 ? */100", "1900-01-01") == "1970-01-01, 2070-01-01, 2170-01-01");
  BOOST_TEST(dates("0 0 0 1 1 ? *", "2198-01-01") == "2199-01-01, 2200-01-01, 2201-01-01");
}

BOOST_AUTO_TEST_CASE(years_that_are_over_are_no_error) {
  BOOST_TEST(dates("0 0 0 L 12 ? 2001", "2000-01-01") == "2001-12-31, never, never");
}

BOOST_AUTO_TEST_CASE(leap_days_are_found_across_a_century) {
  BOOST_TEST(dates("0 6 29 2 *", "2093-01-01") == "2096-02-29, 2104-02-29, 2108-02-29");
  BOOST_TEST(dates("0 6 L-28 2 *", "2393-01-01") == "2396-02-01, 2400-02-01, 2404-02-01");
  BOOST_TEST(dates("0 6 * 2 SUN#5", "2033-01-01") == "2060-02-29, 2088-02-29, 2128-02-29");
}

BOOST_AUTO_TEST_CASE(times_before_1970_work) {
  BOOST_TEST(dates("30 18 * * WED", "1969-12-24") == "1969-12-24, 1969-12-31, 1970-01-07");
}

BOOST_AUTO_TEST_CASE(occurrences_span_the_years_1_to_9999) {
  for (const char* zone : {"UTC", "Pacific/Kiritimati", "America/Adak", "Asia/Manila"}) {
    const takt::cron trigger{"* * * * * *", zone};
    BOOST_TEST(upcoming(trigger, sys_seconds::min(), 1, "%E4Y-%m-%d %T") == "0001-01-01 00:00:00");
    BOOST_CHECK(!trigger.next_after(sys_seconds::max()));
    BOOST_TEST(upcoming({"59 59 23 L * *", zone}, utc("9999-12-15 00:00:00"), 2, "%F %T") ==
               "9999-12-31 23:59:59, never");
  }
}

BOOST_AUTO_TEST_SUITE_END()
