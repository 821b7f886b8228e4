// The HTTPS example, on four threads and loopback sockets. Every limit is an hour, except those
// that a test is about, so no check has an upper bound that a slow machine could miss.

#include "client.hpp"
#include "scripted_upstream.hpp"
#include "tls_client.hpp"

#include <http_server/server.hpp>

#include <boost/test/unit_test.hpp>

#include <array>
#include <chrono>
#include <csignal>
#include <cstdio>
#include <filesystem>
#include <fstream>
#include <future>
#include <list>
#include <optional>
#include <stdexcept>
#include <string>
#include <thread>
#include <vector>

BOOST_AUTO_TEST_SUITE(https)

using namespace std::chrono_literals;
using boost::asio::ip::tcp;
using example::http_limits;
using std::chrono::steady_clock;
using takt::test::opcode;
using takt::test::scripted_upstream;
using takt::test::tls_client;

constexpr auto short_limit = 200ms;
constexpr std::size_t more_than_sockets_hold = 8 << 20;

const tcp::endpoint loopback{boost::asio::ip::address_v4::loopback(), 0};
const std::string get_root = "GET / HTTP/1.1\r\nHost: test\r\n\r\n";
const std::string get_upstream = "GET /upstream HTTP/1.1\r\nHost: test\r\n\r\n";
const std::string half_a_header = "GET / HTTP/1.1\r\nHo";
const std::string half_a_body = "POST /echo HTTP/1.1\r\nContent-Length: 8\r\n\r\nhalf";
const std::string endless_body = "POST /echo HTTP/1.1\r\nContent-Length: 8000000\r\n\r\n";
const std::string going_away = "\x03\xe9";

std::string post(const std::string& body) {
  return "POST /echo HTTP/1.1\r\nContent-Length: " + std::to_string(body.size()) + "\r\n\r\n" +
         body;
}

bool eventually(const auto& holds) {
  for (const auto end = steady_clock::now() + 30s; steady_clock::now() < end;
       std::this_thread::sleep_for(1ms))
    if (holds())
      return true;
  return false;
}

struct websocket_client : tls_client {
  explicit websocket_client(const tcp::endpoint& server) : tls_client(server) {
    const auto reply = ask("GET / HTTP/1.1\r\nHost: test\r\nConnection: upgrade\r\n"
                           "Upgrade: websocket\r\nSec-WebSocket-Version: 13\r\n"
                           "Sec-WebSocket-Key: AAAAAAAAAAAAAAAAAAAAAA==\r\n\r\n");
    BOOST_TEST_REQUIRE(reply.status() == 101);
  }

  takt::test::frame read_past_pings() {
    for (;;)
      if (auto frame = read_frame(); frame.kind != opcode::ping)
        return frame;
  }
};

/// The answer to the request before it shows that the server has read `beginning`.
struct midway_client : tls_client {
  midway_client(const tcp::endpoint& server, const std::string& beginning) : tls_client(server) {
    BOOST_TEST_REQUIRE(ask(get_root + beginning).status() == 200);
  }
};

struct https_fixture {
  using limit = takt::duration http_limits::*;

  https_fixture() { start(); }

  void start(std::initializer_list<std::pair<limit, takt::duration>> changes = {}) {
    http_limits limits{1h, 1h, 1h, 1h, 1h, 1h, 1h, more_than_sockets_hold};
    for (const auto& [field, value] : changes)
      limits.*field = value;
    settings.limits = limits;
    server.emplace(loopback, settings);
    address = server->address();
    began = steady_clock::now();
  }

  [[nodiscard]] std::future<bool> begin_drain(takt::duration grace = 30s) {
    return std::async(std::launch::async, [this, grace] { return server->stop(grace); });
  }

  /// Each connection has ended with no help from a drain, and none as a failure.
  void check_all_ended_quietly() {
    BOOST_TEST(eventually([this] { return server->stats().pending == 1; }), "a task is left");
    BOOST_TEST(server->stop(30s));
    check_nothing_is_left_or_failed();
  }

  void check_cut_at_the_limit() {
    check_all_ended_quietly();
    BOOST_TEST((steady_clock::now() - began >= short_limit));
  }

  void check_nothing_is_left_or_failed() const {
    BOOST_TEST(server->stats().pending == 0U);
    BOOST_TEST(server->stats().failed == 0U);
    BOOST_TEST(server->stats().timeouts == 0U);
  }

  /// One client at each point where a server can be kept waiting.
  struct stalled_clients {
    explicit stalled_clients(https_fixture& test) : address(test.address) {
      const std::string large(more_than_sockets_hold, 'x');
      not_reading.send(post(large));
      BOOST_TEST_REQUIRE(not_reading.read_head().status() == 200);
      not_reading_frames.send_frame(opcode::text, large);
      half_closed.send_frame(opcode::close, going_away);
      BOOST_TEST_REQUIRE((half_closed.read_past_pings().kind == opcode::close));
      waiting_for_upstream.send(get_upstream);
      test.upstream.await_request();
    }

    std::array<tls_client*, 7> secure() {
      return {&in_header, &in_body,     &not_reading,       &waiting_for_upstream,
              &deaf,      &half_closed, &not_reading_frames};
    }

    void check_all_are_closed() {
      BOOST_TEST(!before_handshake.receive());
      for (tls_client* client : secure())
        BOOST_TEST(client->rest().size() < more_than_sockets_hold);
    }

    tcp::endpoint address;
    takt::test::client before_handshake{address};
    midway_client in_header{address, half_a_header}, in_body{address, half_a_body};
    tls_client not_reading{address}, waiting_for_upstream{address};
    websocket_client deaf{address}, half_closed{address}, not_reading_frames{address};
  };

  scripted_upstream upstream;
  example::http_settings settings{.upstream = upstream.address(), .threads = 4};
  std::optional<example::http_server> server;
  tcp::endpoint address;
  steady_clock::time_point began;
};

BOOST_FIXTURE_TEST_SUITE(in_process, https_fixture)

BOOST_AUTO_TEST_CASE(a_connection_serves_requests_until_the_client_asks_to_close) {
  tls_client client{address};
  BOOST_TEST(client.ask(get_root).body == "hello\n");
  const auto echoed = client.ask(post("<b>"));
  BOOST_TEST(echoed.body == "<b>");
  BOOST_TEST(echoed.has("text/plain"));
  BOOST_TEST(client.ask("GET /nothing HTTP/1.1\r\n\r\n").status() == 404);
  client.send("HEAD / HTTP/1.1\r\nConnection: close\r\n\r\n");
  BOOST_TEST(client.read_head().has("Content-Length: 6"));
  BOOST_TEST(client.rest() == "");
  BOOST_TEST(client.is_closed_politely());
  client.reset();
  check_all_ended_quietly();
}

BOOST_AUTO_TEST_CASE(a_client_that_breaks_a_protocol_is_refused) {
  BOOST_TEST(tls_client{address}.ask("GET / HTTP/one\r\n\r\n").body == "bad version\n");
  takt::test::client without_tls{address};
  without_tls.send(get_root);
  without_tls.last_line();
  websocket_client without_utf8{address};
  without_utf8.send_frame(opcode::text, "\xff");
  BOOST_TEST(without_utf8.read_frame().payload == "\x03\xef"); // 1007, invalid payload
  without_utf8.reset();
  check_all_ended_quietly();
}

BOOST_AUTO_TEST_CASE(a_body_that_is_too_large_is_refused_without_a_reset) {
  tls_client client{address};
  BOOST_TEST(client.send(post(std::string(more_than_sockets_hold + 1, 'x'))));
  BOOST_TEST(client.read_reply().status() == 413);
  client.reset();
  check_all_ended_quietly();
}

BOOST_AUTO_TEST_CASE(a_client_that_never_begins_the_handshake_is_cut_off) {
  start({{&http_limits::handshake, short_limit}});
  BOOST_TEST(!takt::test::client{address}.receive());
  check_cut_at_the_limit();
}

BOOST_AUTO_TEST_CASE(an_idle_connection_is_closed_politely) {
  start({{&http_limits::idle, short_limit}});
  tls_client client{address};
  BOOST_TEST(client.is_closed_politely());
  check_cut_at_the_limit();
}

BOOST_AUTO_TEST_CASE(a_request_that_stalls_is_cut_off) {
  for (const std::string& beginning : {half_a_header, half_a_body}) {
    start({{&http_limits::request, short_limit}});
    tls_client client{address};
    BOOST_TEST(client.ask(beginning).status() == 0);
    check_cut_at_the_limit();
  }
}

BOOST_AUTO_TEST_CASE(dribbling_does_not_put_off_the_deadline) {
  start({{&http_limits::request, short_limit}});
  tls_client client{address};
  client.send(endless_body);
  BOOST_TEST(eventually([&] { return !client.send("x"); }));
  check_cut_at_the_limit();
}

BOOST_AUTO_TEST_CASE(a_client_that_does_not_read_its_responses_is_cut_off) {
  start({{&http_limits::request, short_limit}});
  tls_client client{address};
  const std::string request = post(std::string(100'000, 'x'));
  BOOST_TEST(eventually([&] { return !client.send(request); }));
  check_cut_at_the_limit();
}

BOOST_AUTO_TEST_CASE(hanging_up_at_any_point_is_not_a_failure) {
  for (const bool resets : {false, true}) {
    start({{&http_limits::ping, 1ms}});
    {
      stalled_clients clients{*this};
      const tls_client idle{address};
      if (resets)
        for (tls_client* client : clients.secure())
          client->reset();
    }
    upstream.answer(200);
    check_all_ended_quietly();
  }
}

BOOST_AUTO_TEST_CASE(a_websocket_echoes_until_the_client_closes_it) {
  start({{&http_limits::ping, 1ms}});
  websocket_client client{address};
  for (int number = 0; number < 20; ++number) {
    client.send_frame(opcode::text, std::to_string(number));
    BOOST_TEST(client.read_past_pings().payload == std::to_string(number));
  }
  client.send_frame(opcode::close, going_away);
  BOOST_TEST((client.read_past_pings().kind == opcode::close));
  client.send_close_notify();
  BOOST_TEST(client.is_closed_politely());
  client.reset();
  check_all_ended_quietly();
}

BOOST_AUTO_TEST_CASE(a_websocket_stays_until_a_whole_limit_after_its_last_pong) {
  start({{&http_limits::ping, short_limit / 20}, {&http_limits::dead_peer, short_limit}});
  websocket_client client{address};
  auto last_heard = began;
  // It ends early only if this thread was held up for the whole limit, as is checked below.
  while (last_heard < began + 3 * short_limit && client.read_frame().kind == opcode::ping) {
    last_heard = steady_clock::now();
    client.send_frame(opcode::pong, "");
  }
  BOOST_TEST((last_heard > began), "there was no ping");
  client.rest();
  BOOST_TEST((steady_clock::now() - last_heard >= short_limit));
  check_all_ended_quietly();
}

BOOST_AUTO_TEST_CASE(a_websocket_that_does_not_read_is_cut_off) {
  start({{&http_limits::ping, 1ms}, {&http_limits::dead_peer, short_limit}});
  websocket_client client{address};
  const std::string message(100'000, 'x');
  BOOST_TEST(eventually([&] { return !client.send_frame(opcode::text, message); }));
  check_cut_at_the_limit();
}

BOOST_AUTO_TEST_CASE(an_upstream_call_is_retried) {
  tls_client client{address};
  client.send(get_upstream);
  BOOST_TEST(upstream.await_request().starts_with("GET / HTTP/1.1\r\nHost: 127.0.0.1:"));
  upstream.answer(503);
  upstream.await_request();
  upstream.hang_up();
  upstream.await_request();
  upstream.answer(200, "at last");
  BOOST_TEST(client.read_reply().body == "at last");
  client.reset();
  check_all_ended_quietly();
}

BOOST_AUTO_TEST_CASE(a_404_is_not_retried_nor_is_a_wait_that_is_too_long) {
  tls_client client{address};
  for (const auto& [status, headers] : {std::pair{404, ""}, {503, "Retry-After: 86400\r\n"}}) {
    client.send(get_upstream);
    upstream.await_request();
    upstream.answer(status, {}, headers);
    BOOST_TEST(client.read_reply().status() == 502);
  }
  BOOST_TEST(server->stats().runs == 4U, "the listener, the connection and two attempts");
}

BOOST_AUTO_TEST_CASE(the_upstreams_retry_after_is_obeyed) {
  tls_client client{address};
  client.send(get_upstream);
  upstream.await_request();
  upstream.answer(429, {}, "Retry-After: 1\r\n");
  upstream.await_request();
  BOOST_TEST((steady_clock::now() - began >= 1s));
  upstream.answer(200);
  BOOST_TEST(client.read_reply().status() == 200);
}

BOOST_AUTO_TEST_CASE(calls_to_the_upstream_keep_to_the_rate) {
  settings.upstream_rate = {.rate = 1, .per = short_limit};
  const auto before = steady_clock::now();
  start();
  tls_client client{address};
  for (int call = 0; call < 3; ++call) {
    client.send(get_upstream);
    upstream.await_request();
    upstream.answer(200);
    BOOST_TEST(client.read_reply().status() == 200);
  }
  BOOST_TEST((steady_clock::now() - before >= 2 * short_limit));
}

BOOST_AUTO_TEST_CASE(it_serves_its_metrics) {
  const auto reply = tls_client{address}.ask("GET /metrics HTTP/1.1\r\nHost: test\r\n\r\n");
  BOOST_TEST(reply.has("Content-Type: text/plain; version=0.0.4; charset=utf-8"));
  BOOST_TEST(reply.body.find("\ntakt_threads 4\n") != std::string::npos);
}

BOOST_AUTO_TEST_CASE(the_access_log_is_flushed_in_time_and_at_the_end) {
  const auto path =
      std::filesystem::temp_directory_path() / ("takt-log-" + std::to_string(getpid()));
  const auto contents = [&path] {
    std::ifstream file{path};
    return std::string{std::istreambuf_iterator<char>{file}, {}};
  };
  settings.access_log_file = path;
  start();
  tls_client client{address};
  client.ask(get_root);
  BOOST_TEST(eventually([&] { return contents() == "200 GET /\n"; }));
  client.ask("GET /\xc2\x9b HTTP/1.1\r\nHost: test\r\n\r\n");
  server.reset();
  BOOST_TEST(contents() == "200 GET /\n404 GET /??\n");
  std::filesystem::remove(path);
}

BOOST_AUTO_TEST_CASE(an_upstream_that_stalls_is_a_failure_and_a_bad_gateway) {
  start({{&http_limits::attempt, 50ms}});
  BOOST_TEST(tls_client{address}.ask(get_upstream).status() == 502);
  BOOST_TEST(server->stop(30s));
  BOOST_TEST(server->stats().timeouts == 3U);
  BOOST_TEST(server->stats().failed == 1U);
}

BOOST_AUTO_TEST_CASE(a_drain_closes_idle_connections_and_websockets_politely) {
  start({{&http_limits::ping, 1ms}});
  tls_client idle{address};
  BOOST_TEST_REQUIRE(idle.ask(get_root).status() == 200);
  websocket_client peer{address};
  auto drained = begin_drain();
  BOOST_TEST(peer.read_past_pings().payload == going_away);
  peer.send_frame(opcode::close, going_away);
  BOOST_TEST(peer.is_closed_politely());
  peer.reset();
  BOOST_TEST(drained.get()); // Though `idle` has not answered.
  BOOST_TEST(idle.is_closed_politely());
  check_nothing_is_left_or_failed();
}

BOOST_AUTO_TEST_CASE(a_websocket_that_ignores_the_close_does_not_hold_up_a_drain) {
  start({{&http_limits::close, short_limit}});
  const websocket_client deaf{address};
  BOOST_TEST(server->stop(30s));
  check_nothing_is_left_or_failed();
}

/// Requests that are in flight when `begin` starts a drain must finish, a retry included.
void check_requests_outlast_the_drain(const tcp::endpoint& server, scripted_upstream& script,
                                      const auto& begin) {
  tls_client idle{server}, relayed{server};
  midway_client in_header{server, half_a_header}, in_body{server, half_a_body};
  midway_client not_yet_relayed{server, "GET /upstream HTTP/1.1\r\n"};
  relayed.send(get_upstream);
  script.await_request();

  begin();
  BOOST_TEST(idle.is_closed_politely());
  script.answer(503);
  script.await_request();
  script.answer(200, "second try");
  const auto reply = relayed.read_reply();
  BOOST_TEST(reply.body == "second try");
  BOOST_TEST(reply.has("Connection: close"));
  BOOST_CHECK_THROW(tls_client{server}, std::runtime_error);

  not_yet_relayed.send("\r\n");
  script.await_request();
  script.answer(200, "a new task");
  BOOST_TEST(not_yet_relayed.read_reply().body == "a new task");
  BOOST_TEST(in_header.ask("st: test\r\n\r\n").body == "hello\n");
  BOOST_TEST(in_body.ask("done").body == "halfdone");
  BOOST_TEST(in_body.is_closed_politely());
}

BOOST_AUTO_TEST_CASE(a_drain_lets_requests_finish_and_retry) {
  std::future<bool> drained;
  check_requests_outlast_the_drain(address, upstream, [&] { drained = begin_drain(); });
  BOOST_TEST(drained.get());
  check_nothing_is_left_or_failed();
}

BOOST_AUTO_TEST_CASE(the_grace_cuts_off_stalled_clients) {
  start({{&http_limits::ping, 1ms}});
  stalled_clients clients{*this};
  began = steady_clock::now();
  auto drained = begin_drain(short_limit);
  BOOST_TEST_REQUIRE((drained.wait_for(30s) == std::future_status::ready));
  BOOST_TEST(!drained.get());
  BOOST_TEST((steady_clock::now() - began >= short_limit));
  check_nothing_is_left_or_failed();
  clients.check_all_are_closed();
}

// Beast misses a cancellation that comes while data is flowing.
BOOST_AUTO_TEST_CASE(the_grace_cuts_off_clients_that_are_sending) {
  std::list<midway_client> clients;
  std::vector<std::future<bool>> cut_off;
  for (int count = 0; count < 4; ++count)
    clients.emplace_back(address, endless_body);
  for (midway_client& client : clients)
    cut_off.push_back(std::async(std::launch::async, [&client] {
      for (int sent = 0; sent < 200'000 && client.send("x"); ++sent) {
      }
      return client.rest().empty();
    }));
  auto drained = begin_drain(20ms);
  for (auto& result : cut_off)
    BOOST_CHECK_NO_THROW(BOOST_TEST(result.get()));
  clients.clear();
  BOOST_TEST(!drained.get());
  check_nothing_is_left_or_failed();
}

BOOST_AUTO_TEST_CASE(destroying_the_server_closes_its_clients) {
  start({{&http_limits::ping, 1ms}});
  stalled_clients clients{*this};
  server.reset();
  clients.check_all_are_closed();
}

BOOST_AUTO_TEST_CASE(a_certificate_that_cannot_be_used_is_refused) {
  const auto refusal = [](const std::string& certificate, const std::string& key) -> std::string {
    try {
      const example::http_server refused{loopback,
                                         {.certificate_file = certificate, .key_file = key}};
      return "accepted";
    } catch (const std::invalid_argument& error) {
      return error.what();
    }
  };
  BOOST_TEST(refusal("only.pem", "") == "give both a certificate and a key, or neither");
  BOOST_TEST(refusal("missing.pem", "missing.key") == "cannot read missing.pem");
  BOOST_TEST(refusal("/dev/null", "/dev/null").find("not a PEM certificate") != std::string::npos);
}

BOOST_AUTO_TEST_SUITE_END()

/// The real program, which is killed if it is still running at the end.
class program {
public:
  explicit program(const std::string& arguments)
      : output_(popen(("echo $$; exec '" TAKT_HTTP_SERVER "' " + arguments).c_str(), "r")),
        id_(std::stoi(read_line())) {}
  program(const program&) = delete;

  ~program() {
    if (output_) {
      signal(SIGKILL);
      wait();
    }
  }

  std::string read_line() {
    std::array<char, 256> line{};
    return std::fgets(line.data(), line.size(), output_) ? line.data() : "";
  }

  void signal(int number) const { kill(id_, number); }
  int wait() { return pclose(std::exchange(output_, nullptr)); }

private:
  std::FILE* output_;
  pid_t id_;
};

BOOST_AUTO_TEST_CASE(the_program_drains_on_sigterm) {
  scripted_upstream upstream;
  program server{"--upstream 127.0.0.1:" + std::to_string(upstream.address().port())};
  const std::string greeting = server.read_line();
  const std::string prefix = "listening on 127.0.0.1:";
  BOOST_TEST_REQUIRE(greeting.starts_with(prefix));
  const auto port = static_cast<std::uint16_t>(std::stoi(greeting.substr(prefix.size())));

  in_process::check_requests_outlast_the_drain({loopback.address(), port}, upstream,
                                               [&] { server.signal(SIGTERM); });
  BOOST_TEST(server.read_line() == "stopped cleanly\n");
  BOOST_TEST(server.wait() == 0);
}

BOOST_AUTO_TEST_SUITE_END()
