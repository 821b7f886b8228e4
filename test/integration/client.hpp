#pragma once

#include <boost/asio/io_context.hpp>
#include <boost/asio/ip/tcp.hpp>
#include <boost/asio/read_until.hpp>
#include <boost/asio/write.hpp>

#include <chrono>
#include <cstddef>
#include <optional>
#include <stdexcept>
#include <string>

namespace takt::test {

/// A blocking TCP client that speaks in lines.
class client {
public:
  explicit client(const boost::asio::ip::tcp::endpoint& server) { socket_.connect(server); }

  /// A failure is left for `receive` to report.
  void send(const std::string& line) {
    boost::system::error_code ignored;
    boost::asio::write(socket_, boost::asio::buffer(line + '\n'), ignored);
  }

  /// The next line, or nothing once the server has closed the connection.
  std::optional<std::string> receive() {
    std::optional<std::size_t> size;
    boost::asio::async_read_until(
        socket_, boost::asio::dynamic_buffer(input_), '\n',
        [&size](boost::system::error_code, std::size_t found) { size = found; });
    io_.restart();
    io_.run_for(std::chrono::seconds{30});
    if (!size)
      throw std::runtime_error("the server neither answered nor closed the connection");
    if (*size == 0)
      return std::nullopt;
    std::string line = input_.substr(0, *size - 1);
    input_.erase(0, *size);
    return line;
  }

  /// Sends `text`, and reads until it comes back. False if the connection is closed first.
  bool round_trip(const std::string& text) {
    send(text);
    while (const auto line = receive())
      if (line->ends_with(text))
        return true;
    return false;
  }

  /// Reads until the connection is closed, and returns the last line.
  std::string last_line() {
    std::string last;
    while (const auto line = receive())
      last = *line;
    return last;
  }

private:
  boost::asio::io_context io_;
  boost::asio::ip::tcp::socket socket_{io_};
  std::string input_;
};

} // namespace takt::test
