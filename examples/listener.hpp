#pragma once

// The accept loop of both example servers.

#include <takt/scheduler.hpp>

#include <boost/asio/awaitable.hpp>
#include <boost/asio/ip/tcp.hpp>
#include <boost/asio/redirect_error.hpp>
#include <boost/asio/use_awaitable.hpp>

#include <chrono>
#include <cstdio>
#include <functional>
#include <utility>

namespace example {

namespace asio = boost::asio;
using asio::ip::tcp;
using namespace std::chrono_literals;

/// Serves one client. A `system_error` is its normal end: the client has left or has been closed,
/// or the scheduler is stopping.
using session = std::function<asio::awaitable<void>(tcp::socket)>;

inline asio::awaitable<void> serve_quietly(session serve, tcp::socket socket) {
  try {
    co_await serve(std::move(socket));
  } catch (const boost::system::system_error&) {
    co_return;
  }
}

inline asio::awaitable<void> accept_clients(takt::scheduler& s, tcp::acceptor acceptor,
                                            session serve) {
  for (;;) {
    boost::system::error_code error;
    tcp::socket socket =
        co_await acceptor.async_accept(asio::redirect_error(asio::use_awaitable, error));
    if (error == asio::error::operation_aborted)
      co_return;
    if (error) { // Such as too many open files, which may pass.
      std::fprintf(stderr, "accept: %s\n", error.message().c_str());
      co_await s.async_sleep(100ms, asio::use_awaitable);
      continue;
    }
    try {
      s.submit([serve, socket = std::move(socket)]() mutable {
        return serve_quietly(serve, std::move(socket));
      });
    } catch (const takt::rejected_error&) {
      co_return;
    }
  }
}

struct listener {
  tcp::endpoint address; ///< With the real port, if 0 was asked for.
  takt::task<> task;     ///< Cancel it to stop accepting.
};

/// Serves each client in a coroutine task, which takt gives a strand of its own.
inline listener listen(takt::scheduler& s, const tcp::endpoint& address, session serve) {
  tcp::acceptor acceptor{s.get_executor(), address};
  const tcp::endpoint bound = acceptor.local_endpoint();
  return {bound, s.submit([&s, acceptor = std::move(acceptor), serve = std::move(serve)]() mutable {
            return accept_clients(s, std::move(acceptor), serve);
          })};
}

} // namespace example
