#include "support/async_support.hpp"

#include <boost/asio/deferred.hpp>
#include <boost/asio/use_future.hpp>

#include <thread>

BOOST_FIXTURE_TEST_SUITE(async_sleep, async_support::fixture)

using namespace async_support;

BOOST_AUTO_TEST_CASE(sleeps_end_at_their_own_deadlines) {
  completion late;
  completion early;
  scheduler.async_sleep(24h, into(late));
  scheduler.async_sleep(1.5s, into(early));
  time.advance(48h);
  check_once(early, success, 1500ms);
  check_once(late, success, 24h);
}

BOOST_AUTO_TEST_CASE(no_delay_still_does_not_complete_inline) {
  for (const auto delay : {0s, -1s}) {
    completion done;
    scheduler.async_sleep(delay, into(done));
    BOOST_TEST(done.calls == 0);
    poll();
    check_once(done, success, 0s);
  }
}

BOOST_AUTO_TEST_CASE(a_huge_delay_saturates) {
  completion done;
  scheduler.async_sleep(std::chrono::hours::max(), into(done));
  time.advance(std::chrono::years{100});
  BOOST_TEST(done.calls == 0);
}

BOOST_AUTO_TEST_CASE(a_deferred_sleep_counts_from_its_launch) {
  completion done;
  auto later = scheduler.async_sleep(5s, asio::deferred);
  time.advance(10s);
  std::move(later)(into(done));
  time.advance(1min);
  check_once(done, success, 15s);
}

BOOST_AUTO_TEST_CASE(a_future_is_fulfilled_without_a_hidden_thread) {
  const auto this_thread = [](error_code) { return std::this_thread::get_id(); };
  auto fulfilled_on = scheduler.async_sleep(1s, asio::use_future(this_thread));
  time.advance(1s);
  BOOST_TEST(fulfilled_on.get() == std::this_thread::get_id());
}

BOOST_AUTO_TEST_CASE(a_sleep_is_not_a_task) {
  completion done;
  scheduler.async_sleep(5s, into(done));
  BOOST_TEST(scheduler.stats().pending == 0U);
  BOOST_TEST(scheduler.tasks().empty());
  scheduler.shutdown();
  BOOST_TEST(scheduler.is_terminated());
  time.advance(5s);
  check_once(done, success, 5s);
  BOOST_TEST(scheduler.stats().runs == 0U);
}

BOOST_AUTO_TEST_CASE(a_sleep_can_start_after_shutdown) {
  completion done;
  scheduler.shutdown();
  scheduler.async_sleep(5s, into(done));
  time.advance(5s);
  check_once(done, success, 5s);
}

BOOST_AUTO_TEST_CASE(shutdown_now_aborts_present_and_later_sleeps) {
  completion before;
  completion after;
  scheduler.async_sleep(1h, into(before));
  scheduler.shutdown_now();
  scheduler.async_sleep(1h, into(after));
  BOOST_TEST(before.calls + after.calls == 0);
  poll();
  check_once(before, aborted, 0s);
  check_once(after, aborted, 0s);
}

BOOST_AUTO_TEST_CASE(destroying_the_scheduler_aborts_a_sleep) {
  completion done;
  takt::scheduler{time}.async_sleep(1h, into(done));
  poll();
  check_once(done, aborted, 0s);
}

BOOST_AUTO_TEST_CASE(destroying_the_context_destroys_the_handler_uncalled) {
  const auto capture = std::make_shared<int>();
  auto context = std::make_unique<asio::io_context>();
  takt::scheduler real{context->get_executor()};
  real.async_sleep(1h, [capture](error_code) { ++*capture; });
  context.reset();
  BOOST_TEST(capture.use_count() == 1);
  BOOST_TEST(*capture == 0);
}

BOOST_AUTO_TEST_CASE(a_real_sleep_keeps_run_alive_and_is_never_early) {
  completion done;
  takt::scheduler real{io.get_executor()};
  const auto start = real.now();
  real.async_sleep(5ms, into(done));
  io.run();
  BOOST_CHECK(real.now() - start >= 5ms);
  check_once(done, success, 0s);
}

BOOST_AUTO_TEST_CASE(a_handler_that_throws_leaves_run_and_harms_no_other_sleep) {
  completion thrower;
  completion next;
  thrower.then = [] { throw std::runtime_error("from the handler"); };
  scheduler.async_sleep(1s, into(thrower));
  scheduler.async_sleep(1s, into(next));
  BOOST_CHECK_THROW(time.advance(1s), std::runtime_error);
  poll();
  check_once(thrower, success, 1s);
  check_once(next, success, 1s);
}

BOOST_AUTO_TEST_SUITE_END()
