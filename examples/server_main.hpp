#pragma once

// The command line and the signal handling of the example servers.

#include <boost/asio/io_context.hpp>
#include <boost/asio/ip/tcp.hpp>
#include <boost/asio/signal_set.hpp>

#include <algorithm>
#include <charconv>
#include <csignal>
#include <cstdint>
#include <exception>
#include <functional>
#include <iostream>
#include <stdexcept>
#include <string>
#include <string_view>
#include <vector>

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

inline tcp::endpoint parse_endpoint(std::string_view port, std::string_view address) {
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

/// An option such as `--key FILE`.
struct option {
  std::string_view name;
  std::string_view placeholder;
  std::function<void(std::string_view)> set;
};

/// Sets the options that are given. Returns the address: by default, a free port on loopback.
inline tcp::endpoint parse_arguments(const std::vector<std::string_view>& arguments,
                                     const std::vector<option>& options) {
  std::vector<std::string_view> plain;
  for (auto word = arguments.begin(); word != arguments.end(); ++word) {
    if (!word->starts_with("--")) {
      plain.push_back(*word);
      continue;
    }
    const auto known = std::ranges::find(options, *word, &option::name);
    if (known == options.end())
      throw std::invalid_argument("there is no option " + std::string{*word});
    if (++word == arguments.end())
      throw std::invalid_argument(std::string{known->name} + " needs a value");
    known->set(*word);
  }
  if (plain.size() > 2)
    throw std::invalid_argument("too many arguments");
  return parse_endpoint(plain.empty() ? "0" : plain[0], plain.size() < 2 ? "127.0.0.1" : plain[1]);
}

/// Runs a `Server` until a signal stops it. It gets `settings` once the options have been set.
template <class Server>
int server_main(const char* name, int argc, char** argv, const std::vector<option>& options = {},
                const auto&... settings) try {
  stop_signal signal;
  Server server{parse_arguments({argv + 1, argv + argc}, options), settings...};
  std::cout << "listening on " << server.address() << "; Ctrl-C stops it\n" << std::flush;
  signal.wait();
  const bool clean = server.stop();
  std::cout << (clean ? "stopped cleanly\n" : "stopped, cutting off some clients\n");
  return clean ? 0 : 1;
} catch (const std::exception& error) {
  std::cerr << name << ": " << error.what() << "\nusage: " << name << " [PORT [ADDRESS]]";
  for (const option& known : options)
    std::cerr << " [" << known.name << ' ' << known.placeholder << ']';
  std::cerr << '\n';
  return 2;
}

} // namespace example
