#include "support/skip.hpp"

#include <takt/scheduler.hpp>

#include <boost/test/unit_test.hpp>

#include <functional>

#ifndef _WIN32
#include <sys/resource.h>
#endif

BOOST_AUTO_TEST_SUITE(descriptor_limit)

using namespace std::chrono_literals;

#ifndef _WIN32
BOOST_AUTO_TEST_CASE(a_call_that_cannot_get_a_timer_throws_and_schedules_nothing) {
  boost::asio::io_context io;
  takt::scheduler scheduler{io.get_executor()};
  const std::function<void()> nothing = [] {};
  rlimit usual{};
  BOOST_REQUIRE(::getrlimit(RLIMIT_NOFILE, &usual) == 0);
  const rlimit none{0, usual.rlim_max};

  bool refused = false;
  BOOST_REQUIRE(::setrlimit(RLIMIT_NOFILE, &none) == 0);
  try {
    scheduler.schedule(1h, nothing);
  } catch (const boost::system::system_error&) {
    refused = true;
  }
  BOOST_REQUIRE(::setrlimit(RLIMIT_NOFILE, &usual) == 0);

  BOOST_TEST(refused);
  BOOST_TEST(scheduler.stats().pending == 0U);
  BOOST_TEST(scheduler.schedule(1h, nothing).state() == takt::task_state::waiting);
}
#else
TAKT_SKIPPED_TEST(a_call_that_cannot_get_a_timer_throws_and_schedules_nothing, "it needs setrlimit")
#endif

BOOST_AUTO_TEST_SUITE_END()
