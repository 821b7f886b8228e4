// Bodies that return a deferred operation.

#include "support/async_support.hpp"
#include "support/skip.hpp"

#include <boost/asio/deferred.hpp>
#include <boost/asio/local/connect_pair.hpp>
#include <boost/asio/local/stream_protocol.hpp>
#include <boost/asio/write.hpp>

BOOST_FIXTURE_TEST_SUITE(lazy_bodies, async_support::fixture)

using namespace async_support;

BOOST_AUTO_TEST_CASE(the_operation_runs_and_its_error_is_a_failure,
                     *takt_test::needs_socketpair()) {
  asio::local::stream_protocol::socket ours{io};
  asio::local::stream_protocol::socket theirs{io};
  asio::local::connect_pair(ours, theirs);
  const auto ping = [&] {
    return asio::async_write(ours, asio::buffer("ping", 4), asio::deferred);
  };
  const auto series = scheduler.schedule_at_fixed_rate(1s, 1s, ping);
  time.advance(10s);
  BOOST_TEST(theirs.available() == 40U);
  ours.close();
  time.advance(10s);
  BOOST_TEST(series.state() == task_state::failed);
  BOOST_REQUIRE(reports.size() == 1U);
  BOOST_TEST(code_of(reports[0].error) == asio::error::bad_descriptor);
}

BOOST_AUTO_TEST_CASE(its_result_is_the_tasks_and_it_can_be_timed_out) {
  const auto source = scheduler.schedule(5s, int_body{[](run_context&) { return 7; }});
  const auto wait = [&] { return source.async_wait(asio::deferred); };
  const auto patient = scheduler.submit(wait);
  const auto hasty = scheduler.submit(wait, {.timeout = 1s});
  time.advance(4s);
  BOOST_TEST(patient.state() == task_state::running);
  BOOST_TEST(hasty.state() == task_state::failed);
  time.advance(1s);
  BOOST_TEST(patient.get() == 7);
}

BOOST_AUTO_TEST_SUITE_END()
