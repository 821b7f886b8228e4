#pragma once

// The command line and the signal handling of both example servers.

#include <boost/asio/io_context.hpp>
#include <boost/asio/ip/tcp.hpp>
#include <boost/asio/signal_set.hpp>

#include <charconv>
#include <csignal>
#include <cstdint>
#include <exception>
#include <iostream>
#include <stdexcept>
#include <string_view>

namespace example {

namespace asio = boost::asio;
using asio::ip::tcp;

/// Catches SIGINT and SIGTERM for as long as it lives.
class stop_signal {
public:
  void wait() {
    signals_.async_wait([](boost::system::error_code, int) {});
    io_.run();
  }

private:
  asio::io_context io_;
  asio::signal_set signals_{io_, SIGINT, SIGTERM};
};

inline tcp::endpoint parse_endpoint(std::string_view port, const char* address) {
  std::uint16_t number = 0;
  const char* const first = port.data();
  const char* const last = first + port.size();
  if (const auto [end, error] = std::from_chars(first, last, number);
      error != std::errc{} || end != last)
    throw std::invalid_argument("PORT must be a number from 0 (any free port) to 65535");
  boost::system::error_code error;
  const auto host = asio::ip::make_address(address, error);
  if (error)
    throw std::invalid_argument("ADDRESS must be an IP address, such as 127.0.0.1 or ::1");
  return {host, number};
}

/// Runs a `Server` until a signal stops it: on loopback and a free port, unless told otherwise.
template <class Server>
int server_main(const char* name, int argc, char** argv) try {
  if (argc > 3)
    throw std::invalid_argument("too many arguments");
  stop_signal signal;
  Server server{parse_endpoint(argc > 1 ? argv[1] : "0", argc > 2 ? argv[2] : "127.0.0.1")};
  std::cout << "listening on " << server.address() << "; Ctrl-C stops it\n" << std::flush;
  signal.wait();
  const bool clean = server.stop();
  std::cout << (clean ? "stopped cleanly\n" : "stopped, cutting off some clients\n");
  return clean ? 0 : 1;
} catch (const std::exception& error) {
  std::cerr << name << ": " << error.what() << "\nusage: " << name << " [PORT [ADDRESS]]\n";
  return 2;
}

} // namespace example
