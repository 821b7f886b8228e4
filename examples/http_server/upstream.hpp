#pragma once

// A call to another server, within a rate limit, with a timeout for each attempt and a backoff
// between attempts.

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

/// Lets a failed answer say whether to try again, and when.
inline void plan_retry(const response& answer, takt::run_context& run, takt::duration longest) {
  const bool may_pass =
      answer.result_int() >= 500 || answer.result() == http::status::too_many_requests;
  int seconds = 0;
  const bool names_wait =
      boost::conversion::try_lexical_convert(answer[http::field::retry_after], seconds);
  if (!may_pass || (names_wait && seconds * 1s > longest))
    run.finish();
  else if (names_wait)
    run.retry_after(seconds * 1s);
}

inline asio::awaitable<std::string> try_upstream(const connection& client, takt::run_context& run) {
  const http_settings& settings = client.settings;
  co_await client.upstream_rate.async_acquire(asio::use_awaitable);
  tcp::socket socket{co_await asio::this_coro::executor};
  co_await socket.async_connect(*settings.upstream, asio::use_awaitable);
  http::response_parser<http::string_body> parser;
  parser.body_limit(settings.limits.body_size);
  co_await close_on_cancel(socket, get_root(socket, parser));

  response answer = parser.release();
  if (answer.result() == http::status::ok)
    co_return std::move(answer.body());
  plan_retry(answer, run, settings.limits.attempt);
  throw std::runtime_error("it answered with status " + std::to_string(answer.result_int()));
}

/// The body of the upstream's `/`. Throws the last error if no attempt succeeds.
inline asio::awaitable<std::string> call_upstream(const connection& client) {
  takt::scope tasks{client.scheduler,
                    {.name = "upstream", .timeout = client.settings.limits.attempt}};
  const auto attempts =
      tasks.retry({.first = 100ms, .attempts = 3},
                  [&client](takt::run_context& run) { return try_upstream(client, run); });
  co_return co_await tasks.run_while(attempts.async_wait(asio::use_awaitable));
}

} // namespace example
