#include "instants.hpp"

#include <boost/test/unit_test.hpp>

#include <array>
#include <thread>

BOOST_AUTO_TEST_SUITE(cron_value)

using takt::test::upcoming;
using takt::test::utc;

static_assert(std::is_nothrow_copy_constructible_v<takt::cron>);

BOOST_AUTO_TEST_CASE(owns_its_text) {
  std::string expression = " 30\t2  * * Mon-Fri\n";
  std::string zone = "Europe/Oslo";
  const takt::cron trigger{expression, zone};
  expression.assign(expression.size(), 'x');
  zone.assign(zone.size(), 'x');
  BOOST_TEST(trigger.expression() == "30 2 * * Mon-Fri");
  BOOST_TEST(trigger.zone() == "Europe/Oslo");
}

BOOST_AUTO_TEST_CASE(copies_share_their_state_and_a_move_leaves_it) {
  takt::cron original{"@hourly", "UTC"};
  // NOLINTBEGIN(bugprone-use-after-move,performance-move-const-arg): the behaviour under test
  const takt::cron moved = std::move(original);
  BOOST_TEST(&original.expression() == &moved.expression());
  // NOLINTEND(bugprone-use-after-move,performance-move-const-arg)
}

BOOST_AUTO_TEST_CASE(formats_an_instant_in_its_zone) {
  const takt::cron trigger{"@daily", "Europe/Oslo"};
  BOOST_TEST(trigger.format_local(utc("2030-07-01 18:00:00")) == "2030-07-01 20:00:00 CEST");
  BOOST_TEST(trigger.format_local(utc("2030-12-31 23:30:00"), "%a %F %R%z") ==
             "Wed 2031-01-01 00:30+0100");
  BOOST_TEST(trigger.format_local(utc("2030-07-01 18:00:00"), "%^Z %4Z %EZ %-z %Ez %d Z%%Z") ==
             "CEST CEST CEST +0200 +02:00 01 Z%Z");
  BOOST_TEST(trigger.format_local(utc("2030-07-01 18:00:00"), "%D%n%T%t%h %%T") ==
             "07/01/30\n20:00:00\tJul %T");
#ifndef _WIN32 // The C library decides what other flags there are.
  BOOST_TEST(trigger.format_local(utc("2030-07-01 18:00:00"), "%-d") == "1");
#endif
}

// Stores hold these texts. A release that changed one would seem to change its users' schedules.
BOOST_AUTO_TEST_CASE(its_id_is_stable) {
  BOOST_TEST(takt::daily_at("2:30 am", "europe/berlin").id() == "cron 30 2 * * * Europe/Berlin");
  BOOST_TEST(takt::daily_at("20:00:15", "UTC+8").id() == "cron 15 0 20 * * * UTC+08:00");
  BOOST_TEST(takt::cron(" 0  12 * * MON", "UTC").id() == "cron 0 12 * * MON UTC");
  BOOST_TEST(takt::cron("0 0 12 ? * 2", "UTC", takt::cron_dialect::quartz).id() ==
             "cron 0 0 12 ? * 2 UTC (quartz)");
}

BOOST_AUTO_TEST_CASE(the_local_zone_has_no_id) {
  const takt::daily_at local{"noon", "Local"};
  BOOST_CHECK_THROW((void)local.id(), std::invalid_argument);
}

BOOST_AUTO_TEST_CASE(threads_may_share_one_and_make_their_own) {
  const takt::cron shared{"30 2 * * SUN", "America/Halifax"};
  const auto work = [&] {
    const auto start = utc("2030-01-01 00:00:00");
    return upcoming(shared, start, 200, "%F %T %z") +
           upcoming({"@weekly", "Pacific/Chatham"}, start, 200, "%F %T %z");
  };
  std::array<std::string, 4> results;
  {
    std::array<std::jthread, 4> threads;
    for (std::size_t i = 0; i < threads.size(); ++i)
      threads[i] = std::jthread{[&, i] { results[i] = work(); }};
  }
  for (const std::string& result : results)
    BOOST_TEST(result == work());
}

BOOST_AUTO_TEST_SUITE_END()
