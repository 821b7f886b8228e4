#include "support/async_support.hpp"

#include <takt/takt.hpp>

#include <boost/asio/deferred.hpp>
#include <boost/cobalt/op.hpp>
#include <boost/cobalt/spawn.hpp>
#include <boost/cobalt/task.hpp>

BOOST_FIXTURE_TEST_SUITE(with_cobalt, async_support::fixture)

using namespace async_support;
namespace cobalt = boost::cobalt;

cobalt::task<int> poll_sensor(takt::scheduler& s) {
  co_await s.async_sleep(10s, cobalt::use_op);
  co_return 42;
}

cobalt::task<int> await_a_scope(takt::scheduler& s) {
  takt::scope tasks{s};
  const takt::task<int> answer = tasks.schedule(1s, [] { return 42; });
  tasks.schedule_at_fixed_rate(0s, 1s, [] {});
  const int value = co_await answer.async_wait(cobalt::use_op);
  tasks.cancel();
  co_await tasks.async_join(cobalt::use_op);
  co_return value;
}

BOOST_AUTO_TEST_CASE(a_spawned_task_is_a_body_and_can_be_cancelled) {
  const auto spawns = [this] { return cobalt::spawn(io, poll_sensor(scheduler), asio::deferred); };
  const takt::task<int> reading = scheduler.schedule(1s, spawns);
  const takt::task<int> unwanted = scheduler.schedule(1s, spawns);
  time.advance(5s);
  unwanted.cancel();
  poll();
  BOOST_TEST(unwanted.state() == task_state::cancelled);
  time.advance(6s);
  BOOST_REQUIRE(reading.is_done());
  BOOST_TEST(reading.get() == 42);
}

BOOST_AUTO_TEST_CASE(a_cobalt_coroutine_awaits_a_task_and_a_scope) {
  int result = 0;
  cobalt::spawn(io, await_a_scope(scheduler),
                [&](const std::exception_ptr& error, int value) { result = error ? -1 : value; });
  time.advance(2s);
  BOOST_TEST(result == 42);
  BOOST_TEST(scheduler.stats().pending == 0U);
}

BOOST_AUTO_TEST_SUITE_END()
