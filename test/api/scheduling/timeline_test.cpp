// The classic schedules: exactly under virtual time, and by their lower bounds on real threads.

#include "support/sync_support.hpp"

#include <boost/asio/awaitable.hpp>
#include <boost/asio/use_awaitable.hpp>

BOOST_AUTO_TEST_SUITE(timelines)

using namespace sync_support;
using std::chrono::steady_clock;

BOOST_FIXTURE_TEST_CASE(a_delayed_result_is_ready_when_its_body_ends, timeline) {
  takt::duration done_at{};
  const auto task = scheduler.schedule(2s, [this] {
    takes(3s)();
    return std::string{"success"};
  });
  task.async_wait([&](const std::exception_ptr&, const std::string&) { done_at = elapsed(); });
  time.advance(1min);
  BOOST_TEST(log == "2");
  BOOST_TEST(in_seconds(done_at) == "5");
  BOOST_TEST(task.get() == "success");
}

BOOST_FIXTURE_TEST_CASE(fixed_rate_counts_from_start_to_start, timeline) {
  scheduler.schedule_at_fixed_rate(2s, 3s, takes(2s));
  time.advance(15s);
  scheduler.shutdown();
  time.advance(1min);
  BOOST_TEST(log == "2 5 8 11 14");
  BOOST_TEST(scheduler.is_terminated());
}

BOOST_FIXTURE_TEST_CASE(fixed_delay_counts_from_end_to_start, timeline) {
  scheduler.schedule_with_fixed_delay(2s, 1s, takes(3s));
  time.advance(20s);
  scheduler.shutdown();
  time.advance(1min);
  BOOST_TEST(log == "2 6 10 14 18");
  BOOST_TEST(scheduler.is_terminated());
}

BOOST_FIXTURE_TEST_CASE(an_overrunning_fixed_rate_runs_back_to_back, timeline) {
  const step body = [&](run_context& run) {
    takes(2s)();
    if (run.run_index() == 9)
      scheduler.shutdown();
  };
  scheduler.schedule_at_fixed_rate(2s, 1s, body);
  time.advance(1min);
  BOOST_TEST(log == "2 4 6 8 10 12 14 16 18 20");
  BOOST_TEST(scheduler.is_terminated());
}

// Virtual time has one thread, so a slow body beside a ticker is a coroutine that sleeps.
struct beside_a_ticker : timeline {
  beside_a_ticker() {
    scheduler.schedule_at_fixed_rate(1s, 1s, job{[this] { ticks += in_seconds(elapsed()) + ' '; }});
  }

  asio::awaitable<void> two_seconds() {
    note_time();
    co_await scheduler.async_sleep(2s, asio::use_awaitable);
  }

  std::function<asio::awaitable<void>()> slow = [this] { return two_seconds(); };
  std::string ticks;
};

BOOST_FIXTURE_TEST_CASE(a_slow_fixed_rate_leaves_a_ticker_on_time, beside_a_ticker) {
  scheduler.schedule_at_fixed_rate(5s, 3s, slow);
  time.advance(13s);
  BOOST_TEST(log == "5 8 11");
  BOOST_TEST(ticks == "1 2 3 4 5 6 7 8 9 10 11 12 13 ");
}

BOOST_FIXTURE_TEST_CASE(a_slow_fixed_delay_leaves_a_ticker_on_time, beside_a_ticker) {
  scheduler.schedule_with_fixed_delay(5s, 3s, slow);
  time.advance(17s);
  BOOST_TEST(log == "5 10 15");
  BOOST_TEST(ticks == "1 2 3 4 5 6 7 8 9 10 11 12 13 14 15 16 17 ");
}

std::string after_one_overrun(takt::task_options options) {
  timeline t;
  t.scheduler.schedule_at_fixed_rate(0s, 0.1s, t.takes_once(350ms), std::move(options));
  t.time.advance(0.5s);
  return t.log;
}

BOOST_AUTO_TEST_CASE(each_policy_recovers_from_an_overrun_in_its_own_way) {
  using enum takt::missed_runs;
  BOOST_TEST(after_one_overrun({}) == "0 0.35 0.35 0.35 0.4 0.5");
  BOOST_TEST(after_one_overrun({.missed_runs = catch_up}) == "0 0.35 0.35 0.35 0.4 0.5");
  BOOST_TEST(after_one_overrun({.missed_runs = skip}) == "0 0.4 0.5");
  BOOST_TEST(after_one_overrun({.missed_runs = shift}) == "0 0.35 0.45");
}

BOOST_AUTO_TEST_CASE(get_blocks_until_a_delayed_body_has_ended) {
  takt::scheduler scheduler{takt::threads::single()};
  const auto start = steady_clock::now();
  const query body = [] {
    std::this_thread::sleep_for(6ms);
    return 42;
  };
  BOOST_TEST(scheduler.schedule(4ms, body).get() == 42);
  BOOST_CHECK(steady_clock::now() - start >= 10ms);
}

// Records ten runs of 2 ms each, the last of which shuts the scheduler down.
struct on_five_threads {
  void check_starts(takt::duration first, takt::duration gap) {
    BOOST_REQUIRE(scheduler.await_termination(patience));
    BOOST_REQUIRE_EQUAL(starts.size(), 10U);
    BOOST_CHECK(starts[0] - origin >= first);
    for (std::size_t run = 1; run < starts.size(); ++run)
      BOOST_CHECK(starts[run] - starts[run - 1] >= gap);
  }

  std::vector<steady_clock::time_point> starts;
  steady_clock::time_point origin = steady_clock::now();
  takt::scheduler scheduler{takt::threads::fixed(5)};
  job body = [this] {
    starts.push_back(steady_clock::now());
    std::this_thread::sleep_for(2ms);
    if (starts.size() == 10)
      scheduler.shutdown();
  };
};

BOOST_FIXTURE_TEST_CASE(spare_threads_never_run_an_overrunning_series_twice, on_five_threads) {
  scheduler.start_threads();
  scheduler.schedule_at_fixed_rate(2ms, 1ms, body);
  check_starts(2ms, 2ms);
}

BOOST_FIXTURE_TEST_CASE(a_fixed_delay_leaves_its_gap_on_real_threads, on_five_threads) {
  scheduler.start_threads();
  scheduler.schedule_with_fixed_delay(2ms, 1ms, body);
  check_starts(2ms, 3ms);
}

BOOST_AUTO_TEST_CASE(a_ticker_goes_on_during_slow_runs_on_real_threads) {
  waitable_counter ticks;
  waitable_counter runs;
  const job slow = [&] {
    if (runs.count() < 6 && ticks.reaches(ticks.count() + 2))
      runs.add();
  };
  takt::scheduler scheduler{takt::threads::fixed(3)};
  scheduler.schedule_at_fixed_rate(1ms, 1ms, ticks.adder());
  auto by_rate = scheduler.schedule_at_fixed_rate(5ms, 3ms, slow);
  auto by_delay = scheduler.schedule_with_fixed_delay(5ms, 3ms, slow);
  BOOST_TEST(runs.reaches(6));
  by_rate.cancel();
  by_delay.cancel();
  by_rate.wait();
  by_delay.wait();
}

BOOST_AUTO_TEST_SUITE_END()
