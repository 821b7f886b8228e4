#pragma once

// A blocking client for HTTPS and WebSocket. It uses OpenSSL directly, so that it is quick to
// compile, shares no code with the server and can misbehave at will.

#include <boost/asio/io_context.hpp>
#include <boost/asio/ip/tcp.hpp>

#include <openssl/err.h>
#include <openssl/ssl.h>
#include <sys/socket.h>

#include <array>
#include <csignal>
#include <cstddef>
#include <cstdint>
#include <memory>
#include <stdexcept>
#include <string>
#include <string_view>

namespace takt::test {

struct http_reply {
  std::string head;
  std::string body;

  /// Zero if the connection ended first.
  [[nodiscard]] int status() const { return head.empty() ? 0 : std::stoi(head.substr(9)); }
  [[nodiscard]] bool has(std::string_view field) const { return head.find(field) != head.npos; }
};

enum class opcode : std::uint8_t { none = 0, text = 1, close = 8, ping = 9, pong = 10 };

struct frame {
  opcode kind = opcode::none; ///< That is, the connection ended first.
  std::string payload;
};

class tls_client {
public:
  explicit tls_client(const boost::asio::ip::tcp::endpoint& server) {
    std::signal(SIGPIPE, SIG_IGN); // OpenSSL writes without MSG_NOSIGNAL.
    socket_.open(server.protocol());
    // A small window, so that the server soon notices a client that does not read.
    socket_.set_option(boost::asio::socket_base::receive_buffer_size{64 * 1024});
    const timeval patience{.tv_sec = 30, .tv_usec = 0};
    for (const int direction : {SO_RCVTIMEO, SO_SNDTIMEO})
      setsockopt(socket_.native_handle(), SOL_SOCKET, direction, &patience, sizeof patience);
    socket_.connect(server);
    SSL_set_fd(tls_.get(), socket_.native_handle());
    if (!succeeds(SSL_connect(tls_.get())))
      throw std::runtime_error("the TLS handshake failed");
  }

  /// False if the server has closed the connection.
  bool send(std::string_view data) {
    return succeeds(SSL_write(tls_.get(), data.data(), static_cast<int>(data.size())));
  }

  /// Resets the connection, as a crashed client's system does.
  void reset() {
    socket_.set_option(boost::asio::socket_base::linger{true, 0});
    socket_.close();
  }

  void send_close_notify() { SSL_shutdown(tls_.get()); }

  /// Reads until the connection ends, and returns all that had not been read.
  std::string rest() { return take(std::string::npos); }

  /// Reads until the connection ends. Returns whether that was with a close_notify.
  bool is_closed_politely() {
    rest();
    return (SSL_get_shutdown(tls_.get()) & SSL_RECEIVED_SHUTDOWN) != 0;
  }

  http_reply read_head() {
    constexpr std::string_view end = "\r\n\r\n";
    while (input_.find(end) == input_.npos)
      if (!read_more())
        return {};
    return {take(input_.find(end) + end.size()), {}};
  }

  http_reply read_reply() {
    constexpr std::string_view field = "Content-Length: ";
    http_reply reply = read_head();
    if (reply.has(field))
      reply.body = take(std::stoul(reply.head.substr(reply.head.find(field) + field.size())));
    return reply;
  }

  http_reply ask(std::string_view request) {
    send(request);
    return read_reply();
  }

  /// With a mask of zeros, which leaves the payload as it is.
  bool send_frame(opcode kind, const std::string& payload) {
    const bool is_long = payload.size() > 125;
    std::string head{static_cast<char>(0x80 | static_cast<int>(kind)),
                     static_cast<char>(0x80 | (is_long ? 127 : payload.size()))};
    for (int shift = 56; is_long && shift >= 0; shift -= 8)
      head += static_cast<char>(payload.size() >> shift);
    return send(head + std::string(4, '\0') + payload);
  }

  /// Only for payloads of up to 125 bytes.
  frame read_frame() {
    const std::string head = take(2);
    if (head.size() < 2)
      return {};
    return {static_cast<opcode>(head[0] & 0x0f), take(static_cast<std::size_t>(head[1]))};
  }

private:
  bool succeeds(int result) {
    const int error = SSL_get_error(tls_.get(), result);
    ERR_clear_error();
    if (error == SSL_ERROR_WANT_READ || error == SSL_ERROR_WANT_WRITE)
      throw std::runtime_error("the server has stalled with the connection open");
    return result > 0;
  }

  bool read_more() {
    std::array<char, 16384> data{};
    const int size = SSL_read(tls_.get(), data.data(), data.size());
    if (!succeeds(size))
      return false;
    input_.append(data.data(), static_cast<std::size_t>(size));
    return true;
  }

  /// Fewer bytes if the connection ends first.
  std::string take(std::size_t size) {
    while (input_.size() < size && read_more()) {
    }
    std::string taken = input_.substr(0, size);
    input_.erase(0, size);
    return taken;
  }

  boost::asio::io_context io_;
  boost::asio::ip::tcp::socket socket_{io_};
  std::unique_ptr<SSL_CTX, decltype(&SSL_CTX_free)> context_{SSL_CTX_new(TLS_client_method()),
                                                             SSL_CTX_free};
  std::unique_ptr<SSL, decltype(&SSL_free)> tls_{SSL_new(context_.get()), SSL_free};
  std::string input_;
};

} // namespace takt::test
