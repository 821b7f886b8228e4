#pragma once

// The requests of one connection, each under a deadline, with an idle timeout between them.

#include "connection.hpp"
#include "routes.hpp"
#include "websocket_session.hpp"

#include <boost/asio/as_tuple.hpp>
#include <boost/beast/core/flat_buffer.hpp>
#include <boost/beast/http/parser.hpp>
#include <boost/beast/http/read.hpp>
#include <boost/beast/http/write.hpp>

#include <array>
#include <stop_token>
#include <string>
#include <tuple>

namespace example {

/// Waits for a request to begin. False if the client leaves, stays idle or a drain begins first.
inline asio::awaitable<bool> request_begins(const connection& client, beast::flat_buffer& input) {
  if (input.size() > 0)
    co_return true;
  const http_limits& limits = client.settings.limits;
  client.deadline.restart(limits.idle + limits.request); // Only in case `idle` has no effect.

  // Cancelling the read, unlike closing the socket, leaves the stream able to say goodbye.
  // The callback is no coroutine and shares this strand, so the destructor is enough to end it.
  const auto strand = co_await asio::this_coro::executor;
  const auto cancel_read = [&client] {
    error_code already_closed;
    std::ignore = client.stream.next_layer().cancel(already_closed);
  };
  takt::watchdog idle{client.scheduler, cancel_read, {.executor = strand}};
  idle.restart(limits.idle);
  const std::stop_callback on_drain{client.draining, [&idle] { idle.restart(0s); }};

  const auto [error, size] = co_await client.stream.async_read_some(
      input.prepare(4096), asio::as_tuple(asio::use_awaitable));
  if (error && error != asio::error::operation_aborted && error != asio::error::eof)
    throw boost::system::system_error{error};
  input.commit(size);
  co_return !error;
}

/// Reads one request and answers it. Returns whether another may follow.
inline asio::awaitable<bool> serve_request(const connection& client, beast::flat_buffer& input) {
  client.deadline.restart(client.settings.limits.request);
  http::request_parser<http::string_body> parser;
  parser.body_limit(client.settings.limits.body_size);
  const auto [error, size] =
      co_await http::async_read(client.stream, input, parser, asio::as_tuple(asio::use_awaitable));
  if (error && !is_http_error(error))
    throw boost::system::system_error{error};

  const request& asked = parser.get();
  if (!error && websocket::is_upgrade(asked)) {
    co_await serve_websocket(client, asked);
    co_return false;
  }

  response answer;
  if (error)
    answer = refuse(error);
  else
    answer = co_await route(client, asked);
  answer.version(asked.version());
  answer.keep_alive(!error && asked.keep_alive() && !client.draining.stop_requested());
  answer.prepare_payload();
  if (asked.method() == http::verb::head)
    answer.body().clear();
  co_await client.log.add(std::to_string(answer.result_int()) + ' ' +
                          std::string{asked.method_string()} + ' ' + std::string{asked.target()});
  co_await http::async_write(client.stream, answer, asio::use_awaitable);
  co_return answer.keep_alive();
}

/// Sends TLS's close_notify. An idle client reads nothing, so this does not wait for the answer.
inline asio::awaitable<void> say_goodbye(const connection& client) {
  client.deadline.restart(client.settings.limits.close);
  SSL_set_shutdown(client.stream.native_handle(), SSL_RECEIVED_SHUTDOWN);
  co_await client.stream.async_shutdown(asio::use_awaitable);
}

/// Discards input until the client closes. To close with input unread would reset the connection,
/// which can destroy the last response.
inline asio::awaitable<void> linger(tcp::socket& socket) {
  socket.shutdown(tcp::socket::shutdown_send);
  for (std::array<char, 4096> unwanted{};;)
    co_await socket.async_read_some(asio::buffer(unwanted), asio::use_awaitable);
}

/// May end with an error for which `is_client_error` holds.
inline asio::awaitable<void> serve_http(const connection& client) {
  beast::flat_buffer input;
  bool keep_alive = true;
  while (keep_alive) {
    if (!co_await request_begins(client, input))
      break;
    keep_alive = co_await serve_request(client, input);
  }
  co_await say_goodbye(client);
  if (!keep_alive)
    co_await linger(client.stream.next_layer());
}

} // namespace example
