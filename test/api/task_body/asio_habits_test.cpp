// The forms that Asio's own objects take.

#include "support/async_support.hpp"

#include <takt/scope.hpp>

#include <boost/asio/deferred.hpp>
#include <boost/asio/this_coro.hpp>
#include <boost/asio/thread_pool.hpp>

BOOST_FIXTURE_TEST_SUITE(asio_habits, async_support::fixture)

using namespace async_support;

asio::awaitable<int> slowly(takt::scheduler& s, std::shared_ptr<int> value) {
  co_await s.async_sleep(1s, asio::use_awaitable);
  co_return *value;
}

BOOST_AUTO_TEST_CASE(a_scheduler_is_made_from_any_context) {
  takt::scheduler on_io{io, {.max_pending = 1}};
  BOOST_TEST((on_io.get_executor() == asio::any_io_executor{io.get_executor()}));
  asio::thread_pool pool{1};
  takt::scheduler on_pool{pool};
  const int_body where = [&](run_context&) {
    return +pool.get_executor().running_in_this_thread();
  };
  BOOST_TEST(on_pool.submit(where).get() == 1);
}

BOOST_AUTO_TEST_CASE(a_one_shot_takes_an_awaitable) {
  const auto value = std::make_shared<int>(42);
  takt::scope tasks{scheduler};
  const std::vector<takt::task<int>> all{
      scheduler.submit(slowly(scheduler, value)),
      tasks.submit(slowly(scheduler, value), {.name = "named"}),
      scheduler.schedule(1s, slowly(scheduler, value)),
      scheduler.schedule_at(time.now() + 1s, slowly(scheduler, value)),
      scheduler.schedule_at(time.wall_now() + 1s, slowly(scheduler, value))};
  const takt::task<> slept = scheduler.submit(scheduler.async_sleep(2s, asio::deferred));
  time.advance(2s - 1ns);
  BOOST_TEST((all[1].is_done() && !all[2].is_done() && !slept.is_done()));
  time.advance(1ns);
  for (const auto& each : all)
    BOOST_TEST((each.is_done() && each.get() == 42));
  BOOST_TEST((slept.state() == task_state::completed && value.use_count() == 1));
}

BOOST_AUTO_TEST_CASE(an_awaitable_is_freed_whether_it_is_cancelled_or_rejected) {
  const auto value = std::make_shared<int>();
  BOOST_TEST(scheduler.schedule(1s, slowly(scheduler, value)).cancel());
  BOOST_TEST(value.use_count() == 1);
  const auto running = scheduler.submit(slowly(scheduler, value));
  poll();
  running.cancel();
  poll();
  BOOST_TEST(running.state() == task_state::cancelled);
  scheduler.shutdown();
  BOOST_CHECK_THROW(scheduler.submit(slowly(scheduler, value)), takt::rejected_error);
  BOOST_TEST(value.use_count() == 1);
}

BOOST_AUTO_TEST_CASE(an_empty_awaitable_is_refused) {
  BOOST_CHECK_THROW(scheduler.submit(asio::awaitable<int>{}), std::invalid_argument);
}

BOOST_AUTO_TEST_CASE(a_scope_has_its_own_executor_or_the_schedulers) {
  BOOST_TEST((takt::scope{scheduler}.get_executor() == scheduler.get_executor()));
  auto other = std::make_unique<asio::io_context>();
  const takt::scope tasks{scheduler, {.executor = other->get_executor()}};
  BOOST_TEST((tasks.get_executor() == asio::any_io_executor{other->get_executor()}));
  other.reset();
  BOOST_TEST(!tasks.get_executor());
}

BOOST_AUTO_TEST_CASE(a_scopes_executor_has_threads_to_run_it) {
  waitable_counter ran;
  takt::scheduler pool{takt::threads::fixed(1)};
  asio::post(takt::scope{pool}.get_executor(), ran.adder());
  BOOST_TEST(ran.reaches(1));
}

BOOST_AUTO_TEST_SUITE_END()
