#pragma once

// What the server answers.

#include "connection.hpp"
#include "upstream.hpp"

#include <takt/metrics.hpp>

#include <cstdio>
#include <exception>
#include <string>
#include <utility>

namespace example {

/// Browsers are told to show the body as text, whoever wrote it.
inline response plain_text(http::status status, std::string body,
                           const char* type = "text/plain; charset=utf-8") {
  response answer{status, 11, std::move(body)};
  answer.set(http::field::content_type, type);
  answer.set("X-Content-Type-Options", "nosniff");
  return answer;
}

/// For a request that could not be parsed.
inline response refuse(const error_code& error) {
  const bool too_large = error == http::error::body_limit;
  return plain_text(too_large ? http::status::payload_too_large : http::status::bad_request,
                    error.message() + '\n');
}

inline asio::awaitable<response> relay_upstream(const connection& client) {
  if (!client.settings.upstream)
    co_return plain_text(http::status::not_found, "there is no upstream: see --upstream\n");
  try {
    std::string body = co_await call_upstream(client);
    co_return plain_text(http::status::ok, std::move(body));
  } catch (const takt::cancelled_error&) {
    throw; // The server is stopping.
  } catch (const std::exception& error) {
    // Having been read here, the failure does not reach `on_error`.
    std::fprintf(stderr, "upstream: %s\n", error.what());
    co_return plain_text(http::status::bad_gateway, "the upstream has failed\n");
  }
}

inline asio::awaitable<response> route(const connection& client, const request& asked) {
  const bool reads = asked.method() == http::verb::get || asked.method() == http::verb::head;
  if (reads && asked.target() == "/")
    co_return plain_text(http::status::ok, "hello\n");
  if (reads && asked.target() == "/metrics")
    co_return plain_text(http::status::ok, takt::prometheus_text(client.scheduler),
                         takt::prometheus_content_type);
  if (reads && asked.target() == "/upstream")
    co_return co_await relay_upstream(client);
  if (asked.method() == http::verb::post && asked.target() == "/echo")
    co_return plain_text(http::status::ok, asked.body());
  co_return plain_text(http::status::not_found,
                       "try GET /, GET /upstream, GET /metrics, POST /echo or a WebSocket\n");
}

} // namespace example
