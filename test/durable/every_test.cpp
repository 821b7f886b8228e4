#include "fleet_support.hpp"

#include <limits>

BOOST_AUTO_TEST_SUITE(every)

using namespace takt_test::durable;
using std::chrono::sys_seconds;

static_assert(takt::durable_trigger<takt::every>);
static_assert(takt::every{10min}.next_after(start) == start + 10min);
static_assert(takt::every{10min}.next_after(start - 1s) == start);
static_assert(takt::every{7s}.next_after(sys_seconds{-8s}) == sys_seconds{-7s});
static_assert(takt::every{0.5min}.next_after(sys_seconds::min()).has_value());
static_assert(!takt::every{1s}.next_after(sys_seconds::max()));

BOOST_FIXTURE_TEST_CASE(is_aligned_to_the_epoch_on_a_plain_scheduler, fleet) {
  time.advance(7min);
  std::vector<takt::duration> times;
  scheduler.schedule(takt::every{10min},
                     std::function<void()>{[&] { times.push_back(elapsed()); }});
  time.advance(14min);
  BOOST_TEST((times == std::vector<takt::duration>{10min, 20min}));
}

BOOST_AUTO_TEST_CASE(has_a_stable_id) {
  BOOST_TEST(takt::every{10min}.id() == "every 600s");
}

BOOST_AUTO_TEST_CASE(refuses_what_is_not_a_positive_number_of_seconds) {
  const std::chrono::duration<double> nan{std::numeric_limits<double>::quiet_NaN()};
  for (const takt::time_span bad :
       std::vector<takt::time_span>{0s, -1s, 500ms, 1500ms, nan, std::chrono::hours::max()})
    BOOST_CHECK_THROW(takt::every{bad}, std::invalid_argument);
}

BOOST_AUTO_TEST_SUITE_END()
