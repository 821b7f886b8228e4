#include "support/rng.hpp"
#include "support/waiting.hpp"

#include <takt/detail/watchdog/epoch_clock.hpp>

#include <boost/asio/io_context.hpp>
#include <boost/test/unit_test.hpp>

#include <algorithm>
#include <vector>

BOOST_AUTO_TEST_SUITE(epoch_clocks)

using namespace std::chrono_literals;
using takt::duration;
using takt::time_point;
using takt::detail::epoch_clock;

struct rig {
  static time_point now() { return std::chrono::steady_clock::now(); }

  static bool is_exact(const epoch_clock::estimate& made) {
    return epoch_clock::is_time(made.packed);
  }

  void open_an_epoch(duration timeout) {
    for (const time_point end = now() + takt_test::patience; is_exact(clock->after(timeout));)
      if (now() > end)
        BOOST_FAIL("no epoch was opened");
  }

  ~rig() {
    const auto lock = engine->lock();
    clock.reset();
  }

  boost::asio::io_context io;
  takt::detail::engine_ptr engine = takt::detail::engine::create(io.get_executor(), {}, {});
  std::unique_ptr<epoch_clock> clock = std::make_unique<epoch_clock>(*engine);
};

BOOST_FIXTURE_TEST_CASE(a_deadline_lies_between_the_call_and_the_end_of_its_epoch, rig) {
  struct call {
    duration timeout;
    time_point before;
    epoch_clock::estimate made;
    time_point closed;
  };
  takt_test::rng random{1};
  std::vector<call> calls;
  // Long enough for the oldest to have left the first few ring buffers.
  for (const time_point end = now() + 300ms; now() < end;) {
    const duration timeout = 10s * (1 << random.below(12)) + duration{random.below(1'000'000'000)};
    open_an_epoch(timeout);
    call& next = calls.emplace_back(call{timeout, now(), clock->after(timeout), {}});
    const auto lock = engine->lock();
    clock->close();
    next.closed = now();
  }
  const auto lock = engine->lock();
  const time_point end = now();
  for (const call& each : calls) {
    const time_point deadline = clock->unpack(each.made.packed, end);
    BOOST_REQUIRE(deadline >= each.before + each.timeout);
    BOOST_REQUIRE(deadline >= each.made.earliest);
    // It may be given the end of a later epoch that ended soon after its own began.
    const duration age = end - (each.made.earliest - each.timeout);
    const time_point horizon = each.closed + age / 127 + 70us;
    const auto later = std::ranges::upper_bound(calls, horizon, {}, &call::closed);
    const time_point latest_end = later == calls.end() ? end : later->closed;
    BOOST_REQUIRE(deadline <= latest_end + each.timeout + each.timeout / 4000);
  }
}

BOOST_FIXTURE_TEST_CASE(a_long_epoch_does_not_delay_the_one_before_it, rig) {
  const auto close = [this] {
    const auto lock = engine->lock();
    clock->close();
  };
  for (int round = 0; round < 8; ++round) { // In most, the two start in the same bucket.
    open_an_epoch(10s);
    const epoch_clock::estimate made = clock->after(10s);
    close();
    open_an_epoch(1h);
    const time_point second_began = now();
    std::this_thread::sleep_for(40ms);
    close();
    open_an_epoch(1h);
    close();
    const auto lock = engine->lock();
    BOOST_TEST((clock->unpack(made.packed, now()) < second_began + 10s + 10ms));
  }
}

BOOST_FIXTURE_TEST_CASE(an_open_epoch_is_closed_before_its_deadline_is_taken_to_have_come, rig) {
  open_an_epoch(10s);
  const time_point before = now();
  const epoch_clock::estimate made = clock->after(10s);
  const auto lock = engine->lock();
  BOOST_TEST((clock->unpack(made.packed, before + 1h) >= before + 10s));
}

BOOST_FIXTURE_TEST_CASE(short_and_endless_timeouts_read_the_clock, rig) {
  open_an_epoch(10s);
  BOOST_TEST(is_exact(clock->after(1s)));
  BOOST_TEST(is_exact(clock->after(0s)));
  BOOST_TEST((clock->after(duration::max()).earliest == time_point::max()));
}

BOOST_AUTO_TEST_SUITE_END()
