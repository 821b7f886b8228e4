#include <takt/detail/support/jitter_source.hpp>

#include <boost/test/unit_test.hpp>

#include <chrono>
#include <set>

BOOST_AUTO_TEST_SUITE(jitter_sources)

using namespace std::chrono_literals;
using takt::duration;

BOOST_AUTO_TEST_CASE(random_durations_cover_their_range_with_both_ends) {
  takt::detail::jitter_source random{1};
  std::set<duration> seen;
  for (int draw = 0; draw < 200; ++draw)
    seen.insert(random.up_to(3ns));
  BOOST_CHECK((seen == std::set<duration>{0ns, 1ns, 2ns, 3ns}));
  BOOST_CHECK(random.up_to(0ns) == 0ns);
  BOOST_CHECK(random.up_to(duration::max()) >= 0ns);
}

BOOST_AUTO_TEST_SUITE_END()
