#include "instants.hpp"
#include "refusal.hpp"

BOOST_AUTO_TEST_SUITE(cron_clock_changes)

std::string runs(std::string_view expression, std::string_view zone, const std::string& after,
                 int count = 3) {
  return takt::test::upcoming({expression, zone}, takt::test::utc(after), count, "%d %R %Z");
}

// In 2031, London skips 01:00-02:00 on 30 March and repeats it on 26 October, both at 01:00 UTC.
constexpr const char* london = "Europe/London";

BOOST_AUTO_TEST_CASE(a_daily_job_keeps_its_local_time) {
  BOOST_TEST(runs("0 20 * * *", london, "2031-03-29 00:00:00", 2) == "29 20:00 GMT, 30 20:00 BST");
  BOOST_TEST(runs("0 20 * * *", london, "2031-10-25 00:00:00", 2) == "25 20:00 BST, 26 20:00 GMT");
}

BOOST_AUTO_TEST_CASE(a_skipped_fixed_time_runs_at_the_end_of_the_gap) {
  for (const char* after : {"2031-03-29 12:00:00", "2031-03-30 00:59:59"})
    BOOST_TEST(runs("20 1 * * *", london, after, 2) == "30 02:00 BST, 31 01:20 BST");
}

BOOST_AUTO_TEST_CASE(all_that_a_gap_skips_becomes_one_run) {
  BOOST_TEST(runs("0,40 1,2 * * *", london, "2031-03-30 00:00:00") ==
             "30 02:00 BST, 30 02:40 BST, 31 01:00 BST");
  BOOST_TEST(runs("* 20 1 * * *", london, "2031-03-30 00:00:00", 2) ==
             "30 02:00 BST, 31 01:20 BST");
}

BOOST_AUTO_TEST_CASE(a_repeated_fixed_time_runs_in_the_first_pass_only) {
  BOOST_TEST(runs("20,40 1 * * *", london, "2031-10-26 00:00:00") ==
             "26 01:20 BST, 26 01:40 BST, 27 01:20 GMT");
  BOOST_TEST(runs("20 1,2 * * *", london, "2031-10-26 01:05:00", 1) == "26 02:20 GMT");
}

BOOST_AUTO_TEST_CASE(a_wildcard_job_does_not_make_up_for_a_gap) {
  BOOST_TEST(runs("20 * * * *", london, "2031-03-30 00:00:00", 2) == "30 00:20 GMT, 30 02:20 BST");
  BOOST_TEST(runs("*/10 1 * * *", london, "2031-03-30 00:00:00", 1) == "31 01:00 BST");
}

BOOST_AUTO_TEST_CASE(a_wildcard_job_runs_in_both_passes) {
  BOOST_TEST(runs("20 * * * *", london, "2031-10-26 00:00:00") ==
             "26 01:20 BST, 26 01:20 GMT, 26 02:20 GMT");
  BOOST_TEST(runs("*/45 1 26 10 *", london, "2031-10-26 00:59:59", 2) ==
             "26 01:00 GMT, 26 01:45 GMT");
}

BOOST_AUTO_TEST_CASE(a_job_in_every_hour_is_a_wildcard_job_however_it_is_written) {
  for (const std::string hours : {"0-23", "0/1", "0-23/1", "0-11,12-23", "5-4"}) {
    BOOST_TEST(runs("20 " + hours + " * * *", london, "2031-10-26 00:00:00") ==
               "26 01:20 BST, 26 01:20 GMT, 26 02:20 GMT");
    BOOST_TEST(runs("20 " + hours + " * * *", london, "2031-03-30 00:00:00", 2) ==
               "30 00:20 GMT, 30 02:20 BST");
  }
  BOOST_TEST(runs("20 0-22 * * *", london, "2031-10-26 00:00:00", 2) ==
             "26 01:20 BST, 26 02:20 GMT");
}

BOOST_AUTO_TEST_CASE(the_last_run_of_all_may_be_in_a_second_pass) {
  BOOST_TEST(runs("0 */60 1 26 10 ? 2031", london, "2031-01-01 00:00:00") ==
             "26 01:00 BST, 26 01:00 GMT, never");
}

BOOST_AUTO_TEST_CASE(a_change_need_not_be_one_hour) {
  BOOST_TEST(runs("10 2 * * *", "Australia/Lord_Howe", "2031-10-04 00:00:00", 2) ==
             "05 02:30 +11, 06 02:10 +11");
  BOOST_TEST(runs("0 * * * *", "Antarctica/Troll", "2021-10-30 23:30:00", 4) ==
             "31 02:00 +02, 31 01:00 +00, 31 02:00 +00, 31 03:00 +00");
}

BOOST_AUTO_TEST_CASE(a_skipped_day_is_a_gap_like_any_other) {
  // Tokelau had no 30 December 2011.
  BOOST_TEST(runs("0 9 * * *", "Pacific/Fakaofo", "2011-12-29 12:00:00") ==
             "29 09:00 -11, 31 00:00 +13, 31 09:00 +13");
  BOOST_TEST(runs("0 */12 * * *", "Pacific/Fakaofo", "2011-12-29 12:00:00") ==
             "29 12:00 -11, 31 00:00 +13, 31 12:00 +13");
}

BOOST_AUTO_TEST_CASE(zone_rules_go_on_after_2037) {
  for (const char* after : {"2038-01-01 00:00:00", "2438-01-01 00:00:00", "9238-01-01 00:00:00"}) {
    BOOST_TEST(runs("20 1 * 3,10 SUNL", london, after, 2) == "28 02:00 BST, 31 01:20 BST");
    BOOST_TEST(runs("*/60 1 * 10 SUNL", london, after, 2) == "31 01:00 BST, 31 01:00 GMT");
  }
}

BOOST_AUTO_TEST_CASE(a_job_that_is_always_skipped_is_refused) {
  takt::test::check_refused("*/5 1 * 3 SUNL", london, {"never fire", london});
  takt::test::check_refused("0 */5 1 30 3 ? 2031", london, {"never fire", london});
  BOOST_CHECK_NO_THROW(takt::cron("*/5 1 * 3 SUNL", "UTC"));
}

BOOST_AUTO_TEST_SUITE_END()
