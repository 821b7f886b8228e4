#pragma once

#include <boost/asio/io_context.hpp>
#include <boost/asio/ip/tcp.hpp>
#include <boost/asio/read_until.hpp>
#include <boost/asio/write.hpp>

#include <poll.h>

#include <list>
#include <stdexcept>
#include <string>

namespace takt::test {

/// An HTTP server on loopback that does nothing until its test tells it to.
class scripted_upstream {
public:
  [[nodiscard]] boost::asio::ip::tcp::endpoint address() const {
    return acceptor_.local_endpoint();
  }

  /// Blocks until the next request has arrived, and returns it. Earlier ones stay connected.
  std::string await_request() {
    pollfd waiting{.fd = acceptor_.native_handle(), .events = POLLIN, .revents = 0};
    if (poll(&waiting, 1, 30'000) != 1)
      throw std::runtime_error("the server did not call its upstream");
    std::string request;
    boost::system::error_code given_up;
    boost::asio::read_until(calls_.emplace_back(acceptor_.accept()),
                            boost::asio::dynamic_buffer(request), "\r\n\r\n", given_up);
    return request;
  }

  /// Sends bytes to the latest caller, for as long as it takes them.
  bool send(const std::string& data) {
    boost::system::error_code error;
    boost::asio::write(calls_.back(), boost::asio::buffer(data), error);
    return !error;
  }

  void answer(int status, const std::string& body = {}, const std::string& headers = {}) {
    send("HTTP/1.1 " + std::to_string(status) + " \r\n" + headers + "\r\n" + body);
    hang_up();
  }

  void hang_up() { calls_.back().close(); }

private:
  boost::asio::io_context io_;
  boost::asio::ip::tcp::acceptor acceptor_{io_, {boost::asio::ip::address_v4::loopback(), 0}};
  std::list<boost::asio::ip::tcp::socket> calls_;
};

} // namespace takt::test
