// The example servers, on real threads, real time and loopback sockets. No check has an upper
// bound that a slow machine could miss.

#include "client.hpp"
#include "support/waiting.hpp"

#include <chat_server.hpp>
#include <echo_server.hpp>
#include <server_main.hpp>

#include <boost/test/unit_test.hpp>

#include <chrono>
#include <csignal>
#include <future>
#include <optional>
#include <stdexcept>
#include <string>
#include <thread>
#include <tuple>
#include <vector>

BOOST_AUTO_TEST_SUITE(servers)

using namespace std::chrono_literals;
using boost::asio::ip::tcp;
using std::chrono::steady_clock;
using takt::test::client;

constexpr auto short_limit = 200ms;

tcp::endpoint any_port() {
  return {boost::asio::ip::address_v4::loopback(), 0};
}

struct echo : example::echo_server {
  explicit echo(takt::duration idle) : echo_server(any_port(), idle) {}
};

struct chat : example::chat_server {
  explicit chat(takt::duration idle) : chat({.idle = idle, .heartbeat = 20ms}) {}
  explicit chat(const example::chat_limits& limits) : chat_server(any_port(), limits, 4) {}
};

using both = std::tuple<echo, chat>;

template <class Server>
void check_clean_stop(Server& server) {
  BOOST_TEST(server.stop(), "the server did not stop cleanly");
  BOOST_TEST(server.stats().pending == 0U);
  BOOST_TEST(server.stats().failed == 0U);
}

/// Clients that talk without a pause until they are closed. Each has had an answer once this is
/// made.
class traffic {
public:
  explicit traffic(const tcp::endpoint& server) {
    for (int number = 0; number < count; ++number)
      clients_.push_back(std::async(std::launch::async, [this, server, number] {
        const std::string text = "from client " + std::to_string(number);
        client talker{server};
        const bool answered = talker.round_trip(text);
        under_way_.count_down();
        while (talker.round_trip(text)) {
        }
        return answered;
      }));
    under_way_.wait();
  }

  void check_all_were_served_and_closed() {
    for (auto& talker : clients_)
      BOOST_TEST(talker.get());
  }

private:
  static constexpr int count = 6;
  takt_test::latch under_way_{count};
  std::vector<std::future<bool>> clients_;
};

/// Talks until megabytes wait for a client that reads nothing, which is more than sockets hold.
void flood(client& talker) {
  const std::string line(100'000, 'x');
  for (int sent = 0; sent < 100; ++sent)
    BOOST_TEST_REQUIRE(talker.round_trip(line));
}

BOOST_AUTO_TEST_CASE_TEMPLATE(a_silent_client_is_closed_but_never_early, Server, both) {
  Server server{short_limit};
  const auto before = steady_clock::now();
  client silent{server.address()};
  silent.last_line();
  BOOST_TEST((steady_clock::now() - before >= short_limit));
  check_clean_stop(server);
}

BOOST_AUTO_TEST_CASE_TEMPLATE(a_client_stays_until_a_whole_limit_after_its_last_line, Server,
                              both) {
  Server server{short_limit};
  const auto began = steady_clock::now();
  auto last_heard = began; // No later than the server's last read.
  client active{server.address()};
  for (auto now = began; now < began + 3 * short_limit; now = steady_clock::now()) {
    if (!active.round_trip("still here"))
      break; // Right only if this thread was held up for the whole limit, as is checked below.
    last_heard = now;
    std::this_thread::sleep_for(short_limit / 20);
  }
  active.last_line();
  BOOST_TEST((steady_clock::now() - last_heard >= short_limit));
  check_clean_stop(server);
}

BOOST_AUTO_TEST_CASE_TEMPLATE(sigterm_mid_traffic_ends_in_a_clean_stop, Server, both) {
  example::stop_signal signal;
  Server server{1h};
  traffic clients{server.address()};
  std::raise(SIGTERM);
  signal.wait();
  check_clean_stop(server);
  clients.check_all_were_served_and_closed();
}

BOOST_AUTO_TEST_CASE_TEMPLATE(destroying_a_server_mid_traffic_closes_its_clients, Server, both) {
  std::optional<Server> server{std::in_place, 1h};
  traffic clients{server->address()};
  server.reset();
  clients.check_all_were_served_and_closed();
}

BOOST_AUTO_TEST_CASE(chat_passes_a_line_to_everyone_without_its_control_characters) {
  chat server{{.heartbeat = 1h}};
  client reader{server.address()}, writer{server.address()};
  BOOST_TEST_REQUIRE(writer.round_trip("one is here"));
  BOOST_TEST_REQUIRE(reader.round_trip("two are here"));
  writer.send("\x1b[2Jgrüß dich\r");
  BOOST_TEST(reader.receive().value() == "> [2Jgrüß dich");
}

BOOST_AUTO_TEST_CASE(chat_sends_heartbeats) {
  chat server{1h};
  client quiet{server.address()};
  BOOST_TEST(quiet.receive().value() == "* ping");
  BOOST_TEST(quiet.receive().value() == "* ping");
}

BOOST_AUTO_TEST_CASE(chat_says_goodbye_when_it_stops) {
  chat server{1h};
  client guest{server.address()};
  BOOST_TEST_REQUIRE(guest.round_trip("hello"));
  check_clean_stop(server);
  BOOST_TEST(guest.last_line() == "* goodbye");
}

BOOST_AUTO_TEST_CASE(chat_closes_a_client_whose_line_is_too_long) {
  chat server{{.heartbeat = 1h, .line_size = 16}};
  client wordy{server.address()};
  BOOST_TEST(wordy.round_trip("short"));
  BOOST_TEST(!wordy.round_trip(std::string(16, 'x')));
}

BOOST_AUTO_TEST_CASE(a_write_timeout_frees_chat_from_a_client_that_does_not_read) {
  chat server{{.write = 1s, .line_size = 200'000}};
  client stalled{server.address()}, talker{server.address()};
  BOOST_TEST_REQUIRE(stalled.round_trip("hello"));
  flood(talker);
  BOOST_TEST(server.stop(30s));
  BOOST_TEST(stalled.last_line() != "* goodbye");
}

BOOST_AUTO_TEST_CASE(the_grace_frees_chat_from_a_client_that_does_not_read) {
  chat server{{.write = 1h, .line_size = 200'000}};
  client stalled{server.address()}, talker{server.address()};
  BOOST_TEST_REQUIRE(stalled.round_trip("hello"));
  flood(talker);
  BOOST_TEST(!server.stop(short_limit));
  BOOST_TEST(server.stats().pending == 0U);
}

BOOST_AUTO_TEST_CASE(a_bad_port_or_address_is_refused) {
  BOOST_TEST(example::parse_endpoint("65535", "::1").port() == 65535);
  for (const char* port : {"", "65536", "-1", "80x"})
    BOOST_CHECK_THROW(example::parse_endpoint(port, "127.0.0.1"), std::invalid_argument);
  BOOST_CHECK_THROW(example::parse_endpoint("0", "127.0.0.256"), std::invalid_argument);
}

BOOST_AUTO_TEST_CASE(options_may_stand_anywhere_and_must_be_known) {
  std::string key;
  const std::vector<example::option> options{{"--key", "FILE", [&](auto path) { key = path; }}};
  BOOST_TEST(example::parse_arguments({}, options) == any_port());
  BOOST_TEST(example::parse_arguments({"--key", "a.pem", "80"}, options).port() == 80);
  BOOST_TEST(key == "a.pem");
  BOOST_CHECK_THROW(example::parse_arguments({"--key"}, options), std::invalid_argument);
  BOOST_CHECK_THROW(example::parse_arguments({"--lock", "a"}, options), std::invalid_argument);
  BOOST_CHECK_THROW(example::parse_arguments({"0", "::1", "2"}, options), std::invalid_argument);
}

BOOST_AUTO_TEST_CASE(only_a_disconnect_is_ignored) {
  namespace asio = boost::asio;
  const auto fail = [](asio::error::basic_errors code) -> asio::awaitable<void> {
    throw boost::system::system_error{code};
    co_return;
  };
  takt::scheduler s{takt::threads::single()};
  const auto session = [&](asio::error::basic_errors code) {
    s.submit([&] { return example::ignoring(example::is_disconnect, fail(code)); }).get();
  };
  BOOST_CHECK_NO_THROW(session(asio::error::connection_reset));
  BOOST_CHECK_THROW(session(asio::error::no_buffer_space), boost::system::system_error);
}

BOOST_AUTO_TEST_SUITE_END()
