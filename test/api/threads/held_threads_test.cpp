// Deadlines that must be met while bodies hold every thread of a pool.

#include "support/async_support.hpp"

#include <boost/asio/steady_timer.hpp>

#include <future>
#include <semaphore>
#include <stop_token>

BOOST_AUTO_TEST_SUITE(held_threads)

using namespace async_support;
using takt::threads;

// It takes its token once, so only another thread can stop it.
const int_body until_stopped = [](run_context& context) {
  std::binary_semaphore stopped{0};
  const std::stop_callback wake{context.stop_token(), [&] { stopped.release(); }};
  return stopped.try_acquire_for(patience) ? 1 : 0;
};

struct counts_reports {
  waitable_counter reported;
  const takt::scheduler_options options{
      .on_error = [this](const takt::task_info&, const std::exception_ptr&) { reported.add(); }};
};

BOOST_FIXTURE_TEST_CASE(timeouts_fire_and_are_reported, counts_reports) {
  for (const threads& plan : {threads::single(), threads::fixed(2), threads::cached(2)}) {
    takt::scheduler pool{plan, options};
    const auto first = pool.submit(until_stopped, {.timeout = 20ms});
    const auto second = pool.submit(until_stopped, {.timeout = 20ms});
    BOOST_TEST(first.get() + second.get() == 2);
    BOOST_TEST(pool.stats().threads <= plan.max());
  }
  BOOST_TEST(reported.reaches(6));
}

BOOST_FIXTURE_TEST_CASE(a_body_that_is_stuck_is_reported, counts_reports) {
  takt::scheduler pool{threads::single(), options};
  const int_body stuck = [this](run_context&) { return reported.reaches(1) ? 1 : 0; };
  BOOST_TEST(pool.submit(stuck, {.timeout = 1ms}).get() == 1);
  BOOST_TEST(reported.count() == 1);
}

BOOST_AUTO_TEST_CASE(the_grace_fires) {
  std::promise<error_code> result;
  takt::scheduler pool{threads::single()};
  const auto task = pool.submit(until_stopped);
  BOOST_REQUIRE(eventually([&] { return task.state() == task_state::running; }));
  pool.async_shutdown(10ms, [&](error_code code) { result.set_value(code); });
  BOOST_TEST(task.get() == 1);
  BOOST_TEST(result.get_future().get() == timed_out);
}

BOOST_AUTO_TEST_CASE(cancel_after_fires_for_an_operation_on_another_context) {
  takt::scheduler pool{threads::single()};
  const int_body read = [&](run_context&) {
    asio::io_context io;
    asio::steady_timer peer{io, patience};
    error_code result;
    peer.async_wait(pool.cancel_after(1ms, [&](error_code code) { result = code; }));
    io.run();
    return result == aborted ? 1 : 0;
  };
  BOOST_TEST(pool.submit(read).get() == 1);
}

BOOST_FIXTURE_TEST_CASE(they_fire_again_after_a_cached_pool_has_emptied, counts_reports) {
  takt::scheduler pool{threads::cached(1, 0s), options};
  for (int round = 0; round < 3; ++round) {
    BOOST_TEST(pool.submit(until_stopped, {.timeout = 5ms}).get() == 1);
    BOOST_TEST(eventually([&] { return pool.stats().threads == 0; }));
  }
}

BOOST_AUTO_TEST_CASE(the_report_of_a_timeout_may_destroy_the_scheduler) {
  waitable_counter destroyed;
  std::unique_ptr<takt::scheduler> pool;
  std::promise<void> submitted;
  const auto destroy = [&, go = submitted.get_future().share()](const takt::task_info&,
                                                                const std::exception_ptr&) {
    go.wait();
    pool.reset();
    destroyed.add();
  };
  pool = std::make_unique<takt::scheduler>(threads::single(),
                                           takt::scheduler_options{.on_error = destroy});
  const int_body stuck = [&](run_context&) { return destroyed.reaches(1) ? 1 : 0; };
  const auto task = pool->submit(stuck, {.timeout = 1ms});
  submitted.set_value();
  BOOST_TEST(task.get() == 1);
}

BOOST_AUTO_TEST_SUITE_END()
