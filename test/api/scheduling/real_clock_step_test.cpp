// Steps the process's own wall clock under a scheduler on real time. It needs libfaketime
// preloaded, reading FAKETIME on every call and leaving the monotonic clock alone.

#include <takt/takt.hpp>

#include <boost/asio/io_context.hpp>
#include <boost/test/unit_test.hpp>

#include <chrono>
#include <cstdlib>
#include <optional>
#include <string>
#include <vector>

BOOST_AUTO_TEST_SUITE(real_clock)

using namespace std::chrono_literals;
using std::chrono::sys_seconds;
using std::chrono::system_clock;

struct every_second {
  [[nodiscard]] std::optional<sys_seconds> next_after(sys_seconds after) const {
    return after + 1s;
  }
};

struct stepped_clock {
  void step(std::chrono::seconds by) {
    static std::chrono::seconds offset{};
    offset += by;
    const auto before = system_clock::now();
    const std::string text = (offset < 0s ? "" : "+") + std::to_string(offset.count());
    ::setenv("FAKETIME", text.c_str(), 1); // NOLINT(concurrency-mt-unsafe): there is one thread
    BOOST_REQUIRE_MESSAGE(std::chrono::abs(system_clock::now() - before - by) < abs(by) / 2,
                          "libfaketime did not step the clock");
  }

  boost::asio::io_context io;
  takt::scheduler scheduler{io.get_executor()};
};

BOOST_FIXTURE_TEST_CASE(a_step_back_holds_a_wall_time_but_not_a_delay, stepped_clock) {
  const auto nothing = [] {};
  const auto at_time = scheduler.schedule_at(system_clock::now() + 20ms, nothing);
  const auto delayed = scheduler.schedule(40ms, nothing);
  step(-1h);
  while (!delayed.is_done())
    io.run_one();
  BOOST_TEST(at_time.state() == takt::task_state::waiting);
  BOOST_CHECK(at_time.delay() > 30min);
}

BOOST_FIXTURE_TEST_CASE(a_day_of_missed_occurrences_becomes_one_run, stepped_clock) {
  std::vector<takt::wall_time_point> occurrences;
  scheduler.schedule(every_second{}, [&](takt::run_context& run) {
    occurrences.push_back(run.scheduled_wall_time().value());
    BOOST_CHECK(system_clock::now() >= occurrences.back());
    if (occurrences.size() == 2)
      run.finish();
  });
  step(24h);
  const auto woke = system_clock::now();
  io.run();
  BOOST_REQUIRE_EQUAL(occurrences.size(), 2U);
  BOOST_CHECK(occurrences[1] > woke);
}

BOOST_AUTO_TEST_SUITE_END()
