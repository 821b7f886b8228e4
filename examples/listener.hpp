#pragma once

// How the example servers begin and cease to take clients.

#include <takt/scheduler.hpp>

#include <boost/asio/awaitable.hpp>
#include <boost/asio/ip/tcp.hpp>
#include <boost/asio/redirect_error.hpp>
#include <boost/asio/use_awaitable.hpp>
#include <boost/asio/use_future.hpp>

#include <chrono>
#include <cstdio>
#include <functional>
#include <utility>

namespace example {

namespace asio = boost::asio;
using asio::ip::tcp;
using namespace std::chrono_literals;

/// Returns the coroutine that serves one client. What that throws goes to `on_error`. It may
/// outlive this function object, and so must not be a coroutine lambda with captures.
using session = std::function<asio::awaitable<void>(tcp::socket)>;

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
      s.submit(serve(std::move(socket)), {.name = "connection"});
    } catch (const takt::rejected_error&) {
      co_return;
    }
  }
}

struct listener {
  tcp::endpoint address; ///< With the real port, if 0 was asked for.
  takt::task<> task;     ///< Cancel it to stop accepting. Until then, it holds up a drain.
};

/// Serves each client in a coroutine task, which takt gives a strand of its own.
inline listener listen(takt::scheduler& s, const tcp::endpoint& address, session serve) {
  tcp::acceptor acceptor{s.get_executor(), address};
  const tcp::endpoint bound = acceptor.local_endpoint();
  return {bound, s.submit(accept_clients(s, std::move(acceptor), std::move(serve)))};
}

/// Blocks until the work in flight has finished, or has been cut off at the end of `grace`. Returns
/// whether it finished.
inline bool drain(takt::scheduler& s, takt::duration grace) {
  const auto in_time = [](boost::system::error_code error) { return !error; };
  return s.async_shutdown(grace, asio::use_future(in_time)).get();
}

} // namespace example
