// A program may turn off the locks of its own contexts. It is built with both of Asio's usual
// concurrency hints redefined to do that.

#include <takt/scheduler.hpp>

#include <boost/test/unit_test.hpp>

#include <chrono>
#include <thread>

BOOST_AUTO_TEST_CASE(owned_threads_keep_their_locks) {
  using namespace std::chrono_literals;
  for (const auto& plan : {takt::threads::single(), takt::threads::fixed(2)}) {
    takt::scheduler scheduler{plan};
    for (int round = 0; round < 20; ++round) {
      BOOST_REQUIRE(scheduler.schedule(round % 2 * 1ms, [] {}).wait_for(20s));
      std::this_thread::sleep_for(1ms); // Time for the threads to go idle.
    }
  }
}
