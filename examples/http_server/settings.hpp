#pragma once

#include <takt/rate_limiter.hpp>
#include <takt/time_span.hpp>

#include <boost/asio/ip/tcp.hpp>

#include <algorithm>
#include <chrono>
#include <cstddef>
#include <optional>
#include <string>
#include <thread>

namespace example {

namespace asio = boost::asio;
using asio::ip::tcp;
using namespace std::chrono_literals;

struct http_limits {
  takt::duration handshake = 10s;
  takt::duration idle = 1min;      ///< The wait for a request to begin.
  takt::duration request = 30s;    ///< From a request's first byte to its response's last.
  takt::duration attempt = 3s;     ///< One of three tries at the upstream, queueing included.
  takt::duration ping = 15s;       ///< A WebSocket is pinged this often.
  takt::duration dead_peer = 45s;  ///< It is cut off once it has been silent for this long.
  takt::duration close = 1s;       ///< The wait for a peer to close its side.
  std::size_t body_size = 1 << 20; ///< Of a request, an upstream response or a WebSocket message.
};

struct http_settings {
  http_limits limits{};
  std::optional<tcp::endpoint> upstream{}; ///< The plain HTTP server behind `GET /upstream`.
  std::string certificate_file{};          ///< In PEM, as is the key. Give both or neither.
  std::string key_file{};
  std::size_t threads = std::max(2U, std::thread::hardware_concurrency());
  /// Retries count too. The wait is well within `attempt`, which leaves time for the call itself.
  takt::rate_limit upstream_rate{.rate = 100, .burst = 20, .max_wait = 1s};
  std::string access_log_file{};
};

} // namespace example
