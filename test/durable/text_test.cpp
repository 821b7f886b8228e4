#include "durable/text.hpp"
#include "support/rng.hpp"

#include <boost/test/unit_test.hpp>

BOOST_AUTO_TEST_SUITE(stored_text)

using namespace std::chrono_literals;
using namespace std::string_view_literals;
using namespace takt::detail::durable;
using takt::detail::to_valid_utf8;

BOOST_AUTO_TEST_CASE(what_is_not_utf8_is_replaced) {
  const std::string mark = "\xef\xbf\xbd";
  BOOST_TEST(to_valid_utf8("a\0z"sv, 99) == "a" + mark + "z");
  BOOST_TEST(to_valid_utf8("\xe4z", 99) == mark + "z");                           // Latin-1
  BOOST_TEST(to_valid_utf8("\xc0\xaf", 99) == mark + mark);                       // Overlong
  BOOST_TEST(to_valid_utf8("\xed\xa0\x80", 99) == mark + mark + mark);            // A surrogate
  BOOST_TEST(to_valid_utf8("\xf4\x90\x80\x80", 99) == mark + mark + mark + mark); // Past U+10FFFF
  BOOST_TEST(is_storable("\x7f\xc2\x80\xe0\xa0\x80\xf4\x8f\xbf\xbf", 10));
}

BOOST_AUTO_TEST_CASE(long_text_is_cut_between_characters) {
  BOOST_TEST(to_valid_utf8("a\xe6\x97\xa5", 3) == "a");
  BOOST_TEST(to_valid_utf8("a\xe6\x97\xa5z", 4) == "a\xe6\x97\xa5");
}

BOOST_AUTO_TEST_CASE(any_time_survives_being_text) {
  takt_test::rng random{1};
  for (int i = 0; i < 1000; ++i) {
    const takt::store_time time{1us * random.below(end_of_time.time_since_epoch().count())};
    BOOST_TEST((parse_time(format_time(time)) == time), format_time(time));
  }
}

BOOST_AUTO_TEST_CASE(times_are_read_as_sqlite_writes_them) {
  const takt::store_time time = std::chrono::sys_days{2030y / 7 / 1} + 18h;
  BOOST_TEST(format_time(time) == "2030-07-01 18:00:00");
  BOOST_TEST((parse_time("2030-07-01T18:00:00.25Z") == time + 250ms));
  for (const char* bad : {"", "tomorrow", "2030-07-01", "2030-02-30 18:00:00",
                          "2030-07-01 24:00:00", "2030-07-01 18:00:00+02", "1969-12-31 23:59:59"})
    BOOST_TEST(!parse_time(bad), bad);
}

BOOST_AUTO_TEST_SUITE_END()
