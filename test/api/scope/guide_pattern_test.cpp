// The guide's patterns together, on one connection: an idle timeout, a heartbeat, a limit on each
// write, a retried call and a drain. AddressSanitizer judges the lifetimes.

#include "support/async_support.hpp"
#include "support/skip.hpp"

#include <boost/asio/deferred.hpp>
#include <boost/asio/local/connect_pair.hpp>
#include <boost/asio/local/stream_protocol.hpp>
#include <boost/asio/this_coro.hpp>
#include <boost/asio/write.hpp>

BOOST_AUTO_TEST_SUITE(guide_patterns)

using namespace async_support;
using socket_type = asio::local::stream_protocol::socket;

struct server : fixture {
  explicit server(std::size_t ping_size = 1, bool waits_for_tasks = true)
      : ping(ping_size, 'p'), uses_run_while(waits_for_tasks) {
    session = scheduler.submit(coroutine{[this](run_context&) { return serve(); }});
    poll();
  }

  // 'r' is a request, whose upstream call fails at first. 'q' ends the connection.
  asio::awaitable<void> read_requests(socket_type& socket, takt::scope& tasks, takt::task<> idle) {
    for (char request = 0; request != 'q';) {
      co_await socket.async_read_some(asio::buffer(&request, 1), asio::use_awaitable);
      idle.reschedule(30s);
      if (request != 'r')
        continue;
      const body upstream = [](run_context& attempt) {
        if (attempt.run_index() < 4)
          throw std::runtime_error("not yet");
      };
      const auto call = tasks.retry({.first = 4s, .max = 4s}, upstream);
      co_await call.async_wait(asio::use_awaitable);
      ++answered;
    }
  }

  asio::awaitable<void> serve() {
    const auto socket = std::make_unique<socket_type>(io);
    asio::local::connect_pair(*socket, peer);
    const auto strand = co_await asio::this_coro::executor;
    takt::scope tasks{scheduler, {.executor = strand}};
    const auto idle = tasks.schedule(30s, body{[&](run_context&) { socket->close(); }});
    tasks.schedule_with_fixed_delay(1s, 1s, [this, &to = *socket] {
      return asio::async_write(to, asio::buffer(ping),
                               scheduler.cancel_after(1min, asio::deferred));
    });
    auto reading = read_requests(*socket, tasks, idle);
    if (uses_run_while)
      reading = tasks.run_while(std::move(reading));
    try {
      co_await std::move(reading);
    } catch (const boost::system::system_error& error) {
      ended_by = error.code();
    }
    note_start();
  }

  void send(char request) { peer.write_some(asio::buffer(&request, 1)); }

  void check_ended(const char* when, error_code why) {
    time.advance(1h);
    BOOST_TEST(timeline() == when);
    BOOST_TEST(ended_by == why);
    BOOST_TEST(scheduler.stats().pending == 0U);
    BOOST_TEST(reports.empty());
  }

  socket_type peer{io};
  const std::string ping;
  const bool uses_run_while;
  takt::task<> session;
  error_code ended_by;
  int answered = 0;
};

constexpr std::size_t never_fits = 4 << 20;

BOOST_AUTO_TEST_CASE(a_peer_stops_reading_and_then_says_goodbye, *takt_test::needs_socketpair()) {
  for (const bool uses_run_while : {true, false}) {
    server with{never_fits, uses_run_while};
    with.time.advance(5s);
    with.send('q');
    with.check_ended("5", success);
  }
}

BOOST_AUTO_TEST_CASE(a_peer_stalls_until_the_idle_timeout, *takt_test::needs_socketpair()) {
  server with{never_fits};
  with.check_ended("30", aborted);
}

BOOST_AUTO_TEST_CASE(a_peer_hangs_up_in_mid_ping, *takt_test::needs_socketpair()) {
  server with{never_fits};
  with.time.advance(5s);
  with.peer.shutdown(socket_type::shutdown_send);
  with.check_ended("5", asio::error::eof);
}

BOOST_AUTO_TEST_CASE(a_drain_lets_a_request_retry_while_its_heartbeat_goes_on,
                     *takt_test::needs_socketpair()) {
  server with;
  completion drained;
  with.send('r');
  with.send('q');
  with.scheduler.async_shutdown(1min, with.into(drained));
  with.time.advance(1h);
  BOOST_TEST(with.answered == 1);
  BOOST_TEST(with.peer.available() >= 7U);
  check_once(drained, success, with.starts.at(0));
}

BOOST_AUTO_TEST_CASE(the_grace_cuts_a_stalled_peer_in_mid_request, *takt_test::needs_socketpair()) {
  server with{never_fits};
  completion drained;
  with.send('r');
  with.scheduler.async_shutdown(3s, with.into(drained));
  with.check_ended("3", aborted);
  check_once(drained, timed_out, 3s);
}

BOOST_AUTO_TEST_SUITE_END()
