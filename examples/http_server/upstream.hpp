#pragma once

// A call to another server, with a timeout for each attempt and a backoff between attempts.

#include "close_on_cancel.hpp"
#include "connection.hpp"

#include <takt/scope.hpp>

#include <boost/beast/core/flat_buffer.hpp>
#include <boost/beast/http/parser.hpp>
#include <boost/beast/http/read.hpp>
#include <boost/beast/http/write.hpp>
#include <boost/lexical_cast.hpp>

#include <stdexcept>
#include <string>
#include <utility>

namespace example {

inline asio::awaitable<void> get_root(tcp::socket& socket,
                                      http::response_parser<http::string_body>& parser) {
  request asked{http::verb::get, "/", 11};
  asked.set(http::field::host, boost::lexical_cast<std::string>(socket.remote_endpoint()));
  asked.keep_alive(false);
  co_await http::async_write(socket, asked, asio::use_awaitable);
  beast::flat_buffer input;
  co_await http::async_read(socket, input, parser, asio::use_awaitable);
}

inline asio::awaitable<std::string> try_upstream(const http_settings& settings) {
  tcp::socket socket{co_await asio::this_coro::executor};
  co_await socket.async_connect(*settings.upstream, asio::use_awaitable);
  http::response_parser<http::string_body> parser;
  parser.body_limit(settings.limits.body_size);
  co_await close_on_cancel(socket, get_root(socket, parser));

  response answer = parser.release();
  if (answer.result() != http::status::ok)
    throw std::runtime_error("it answered with status " + std::to_string(answer.result_int()));
  co_return std::move(answer.body());
}

/// The body of the upstream's `/`. Throws the last error if every attempt fails.
inline asio::awaitable<std::string> call_upstream(takt::scheduler& s,
                                                  const http_settings& settings) {
  takt::scope tasks{s, {.name = "upstream", .timeout = settings.limits.attempt}};
  const auto attempts =
      tasks.retry({.first = 100ms, .attempts = 3}, [&settings] { return try_upstream(settings); });
  co_return co_await tasks.run_while(attempts.async_wait(asio::use_awaitable));
}

} // namespace example
