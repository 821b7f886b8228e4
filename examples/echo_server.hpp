#pragma once

#include "disconnect.hpp"
#include "listener.hpp"

#include <takt/scheduler.hpp>
#include <takt/scope.hpp>
#include <takt/watchdog.hpp>

#include <boost/asio/this_coro.hpp>
#include <boost/asio/write.hpp>

#include <array>
#include <cstddef>
#include <utility>

namespace example {

/// Sends back what it reads, and puts off `idle` each time.
inline asio::awaitable<void> echo(tcp::socket& socket, takt::watchdog& idle,
                                  takt::duration idle_limit) {
  std::array<char, 4096> data{};
  for (;;) {
    idle.restart(idle_limit);
    const std::size_t size =
        co_await socket.async_read_some(asio::buffer(data), asio::use_awaitable);
    co_await asio::async_write(socket, asio::buffer(data, size), asio::use_awaitable);
  }
}

/// Echoes until the client leaves, or has sent nothing for `idle_limit`.
inline asio::awaitable<void> echo_until_idle(takt::scheduler& s, tcp::socket socket,
                                             takt::duration idle_limit) {
  // The timeout shares this coroutine's strand, and is done before the socket is destroyed.
  const auto strand = co_await asio::this_coro::executor;
  takt::scope tasks{s, {.executor = strand}};
  takt::watchdog idle{tasks, [&socket] { socket.close(); }};
  co_await tasks.run_while(ignoring(is_disconnect, echo(socket, idle, idle_limit)));
}

class echo_server {
public:
  explicit echo_server(const tcp::endpoint& address, takt::duration idle_limit = 5s)
      : listener_(listen(scheduler_, address, [this, idle_limit](tcp::socket socket) {
          return echo_until_idle(scheduler_, std::move(socket), idle_limit);
        })) {}

  [[nodiscard]] tcp::endpoint address() const { return listener_.address; }
  [[nodiscard]] takt::scheduler_stats stats() const { return scheduler_.stats(); }

  /// Closes every connection at once. Returns whether they have all ended.
  bool stop() {
    scheduler_.shutdown_now();
    return scheduler_.await_termination(10s);
  }

private:
  takt::scheduler scheduler_{takt::threads::single()};
  listener listener_;
};

} // namespace example
