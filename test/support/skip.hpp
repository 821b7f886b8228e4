#pragma once

#include <boost/test/unit_test.hpp>

#include <iostream>

namespace takt_test {

/// Skips a test case, and says so: Boost.Test's own notice is off at the default log level.
inline boost::unit_test::precondition skipped_if(bool is_skipped, const char* reason) {
  return boost::unit_test::precondition{[=](boost::unit_test::test_unit_id id) {
    if (is_skipped)
      std::cout << boost::unit_test::framework::get<boost::unit_test::test_case>(id).full_name()
                << " is skipped because " << reason << '\n';
    return !is_skipped;
  }};
}

inline boost::unit_test::precondition needs_socketpair() {
#ifdef _WIN32
  constexpr bool is_missing = true;
#else
  constexpr bool is_missing = false;
#endif
  return skipped_if(is_missing, "it needs socketpair");
}

} // namespace takt_test

/// Stands in for a test case that cannot be compiled or run on this platform.
#define TAKT_SKIPPED_TEST(name, reason)                                                            \
  BOOST_AUTO_TEST_CASE(name, *takt_test::skipped_if(true, reason)) {                               \
    BOOST_FAIL("it must not run");                                                                 \
  }
