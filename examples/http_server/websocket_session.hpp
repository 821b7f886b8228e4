#pragma once

// A WebSocket that echoes, with pings, a dead-peer timeout and a closing handshake at a drain.

#include "connection.hpp"

#include <takt/scope.hpp>

#include <boost/beast/core/flat_buffer.hpp>
#include <boost/beast/websocket/ssl.hpp>
#include <boost/beast/websocket/stream.hpp>

#include <stop_token>

namespace example {

using websocket_stream = websocket::stream<tls_stream&, false>; // Without compression.

inline asio::awaitable<void> echo_messages(const connection& client, websocket_stream& peer) {
  const auto heard = [&client](auto...) {
    if (!client.draining.stop_requested()) // Then the limit of the closing handshake holds.
      client.deadline.restart(client.settings.limits.dead_peer);
  };
  peer.control_callback(heard);
  for (beast::flat_buffer message;; message.clear()) {
    heard();
    co_await peer.async_read(message, asio::use_awaitable);
    peer.text(peer.got_text());
    co_await peer.async_write(message.data(), asio::use_awaitable);
  }
}

inline asio::awaitable<void> serve_websocket(const connection& client, const request& upgrade) {
  const http_limits& limits = client.settings.limits;
  websocket_stream peer{client.stream};
  peer.read_message_max(limits.body_size);
  co_await peer.async_accept(upgrade, asio::use_awaitable);

  // Beast lets one ping and one close be pending beside a read and a write.
  const auto strand = co_await asio::this_coro::executor;
  takt::scope tasks{client.scheduler, {.executor = strand}};
  tasks.schedule_with_fixed_delay(limits.ping, limits.ping, [&peer] {
    return ignoring(is_client_error, peer.async_ping({}, asio::use_awaitable));
  });
  // Never due by itself: a drain, which may begin on any thread, brings it forward.
  const auto goodbye = tasks.schedule(takt::duration::max(), [&] {
    client.deadline.restart(limits.close);
    return ignoring(is_client_error,
                    peer.async_close(websocket::close_code::going_away, asio::use_awaitable));
  });
  const std::stop_callback on_drain{client.draining, [&goodbye] { goodbye.run_now(); }};
  co_await tasks.run_while(echo_messages(client, peer));
}

} // namespace example
