#pragma once

// What the HTTP and WebSocket sessions have in common.

#include "../disconnect.hpp"
#include "access_log.hpp"
#include "settings.hpp"

#include <takt/rate_limiter.hpp>
#include <takt/scheduler.hpp>
#include <takt/watchdog.hpp>

#include <boost/asio/ssl/error.hpp>
#include <boost/asio/ssl/stream.hpp>
#include <boost/beast/http/error.hpp>
#include <boost/beast/http/message.hpp>
#include <boost/beast/http/string_body.hpp>
#include <boost/beast/websocket/error.hpp>

#include <stop_token>

namespace example {

namespace beast = boost::beast;
namespace http = beast::http;
namespace websocket = beast::websocket;

using tls_stream = asio::ssl::stream<tcp::socket>;
using request = http::request<http::string_body>;
using response = http::response<http::string_body>;

/// One client, after the TLS handshake. All that uses the stream runs on one strand.
struct connection {
  takt::scheduler& scheduler;
  const http_settings& settings;
  takt::rate_limiter& upstream_rate;
  access_log& log;
  std::stop_token draining;
  tls_stream& stream;
  takt::watchdog& deadline; ///< Closes the socket. Each phase of the connection moves it.
};

inline bool is_http_error(const error_code& code) {
  return code.category() == make_error_code(http::error::bad_method).category();
}

/// The client has left, has been cut off, or has broken one of the protocols.
inline bool is_client_error(const error_code& code) {
  return is_disconnect(code) || is_http_error(code) ||
         code.category() == make_error_code(websocket::error::closed).category() ||
         code.category() == asio::error::get_ssl_category() ||
         code == asio::ssl::error::stream_truncated;
}

} // namespace example
