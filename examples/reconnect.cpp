// A client that backs off until its server is up. The server is part of this program, and refuses
// connections for the first second.

#include <takt/scheduler.hpp>

#include <boost/asio/awaitable.hpp>
#include <boost/asio/io_context.hpp>
#include <boost/asio/ip/tcp.hpp>
#include <boost/asio/use_awaitable.hpp>

#include <chrono>
#include <exception>
#include <iostream>

namespace asio = boost::asio;
using asio::ip::tcp;
using namespace std::chrono_literals;

int main() try {
  asio::io_context io;
  takt::scheduler s{io.get_executor()};
  const auto origin = s.now();
  const auto log = [&]() -> std::ostream& {
    return std::cout << (s.now() - origin) / 1ms << " ms: ";
  };

  tcp::acceptor server{io, tcp::v4()};
  server.bind({asio::ip::address_v4::loopback(), 0});
  s.schedule(1s, [&] {
    server.listen();
    log() << "the server is up\n";
  });

  const auto connect = [&](takt::run_context& run) -> asio::awaitable<tcp::socket> {
    log() << "attempt " << run.run_index() + 1 << '\n';
    tcp::socket socket{io};
    co_await socket.async_connect(server.local_endpoint(), asio::use_awaitable);
    co_return socket;
  };
  // An attempt that throws, or that lasts two seconds, is followed by a longer wait.
  const auto connection =
      s.retry({.first = 100ms, .max = 1s, .attempts = 10}, connect, {.timeout = 2s});

  io.run(); // Returns when no task is left.

  const tcp::socket socket = connection.take(); // Throws the last error if every attempt failed.
  log() << "connected to " << socket.remote_endpoint() << '\n';
} catch (const std::exception& error) {
  std::cerr << "reconnect: " << error.what() << '\n';
  return 1;
}
