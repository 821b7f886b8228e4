#pragma once

// One chat client: a reader, a writer, an idle timeout and a heartbeat, all on one strand.

#include "chat_room.hpp"
#include "disconnect.hpp"

#include <takt/scheduler.hpp>
#include <takt/scope.hpp>
#include <takt/watchdog.hpp>

#include <boost/asio/awaitable.hpp>
#include <boost/asio/read_until.hpp>
#include <boost/asio/this_coro.hpp>
#include <boost/asio/use_awaitable.hpp>
#include <boost/asio/write.hpp>

#include <chrono>
#include <cstddef>
#include <memory>
#include <string>
#include <utility>

namespace example {

namespace asio = boost::asio;
using namespace std::chrono_literals;

struct chat_limits {
  takt::duration idle = 5min;     ///< A client must send a line this often. An empty one will do.
  takt::duration heartbeat = 30s; ///< The server sends "* ping" this often.
  takt::duration write = 10s;     ///< The longest that one write may take.
  std::size_t line_size = 4096;
  std::size_t queued_lines = 1024;
};

/// A disconnect, a line that is too long, or an outbox that the room has closed.
inline bool ends_chat(const error_code& code) {
  return is_disconnect(code) || code == asio::error::not_found || code == takt::queue_errc::closed;
}

template <class Socket>
asio::awaitable<void> send_lines(takt::scheduler& s, Socket& socket, outbox& lines,
                                 takt::duration write_limit) {
  try {
    for (;;) {
      const std::string line = co_await lines.async_take(asio::use_awaitable) + '\n';
      co_await asio::async_write(socket, asio::buffer(line),
                                 s.cancel_after(write_limit, asio::use_awaitable));
    }
  } catch (...) {
    socket.close(); // That ends the reader too.
    throw;
  }
}

template <class Socket>
asio::awaitable<void> read_lines(Socket& socket, chat_room& room, takt::watchdog& idle,
                                 chat_limits limits) {
  for (std::string input;;) {
    idle.restart(limits.idle);
    const std::size_t size = co_await asio::async_read_until(
        socket, asio::dynamic_buffer(input, limits.line_size), '\n', asio::use_awaitable);
    std::string line = input.substr(0, size);
    input.erase(0, size);
    // No client gets to control another's terminal, or to pass for the server.
    std::erase_if(line, [](unsigned char c) { return (c < ' ' && c != '\t') || c == 0x7f; });
    if (!line.empty())
      room.say("> " + line);
  }
}

/// Run it as a task, which gives it a strand.
template <class Socket>
asio::awaitable<void> chat(takt::scheduler& s, chat_room& room, Socket socket, chat_limits limits) {
  const auto lines = std::make_shared<outbox>(socket.get_executor(), limits.queued_lines);
  room.join(lines);

  // All three are done by the time `run_while` is, so they can use this function's variables.
  const auto strand = co_await asio::this_coro::executor;
  takt::scope tasks{s, {.executor = strand}};
  takt::watchdog idle{tasks, [&] { socket.close(); }};
  tasks.schedule_with_fixed_delay(limits.heartbeat, limits.heartbeat,
                                  [&] { lines->offer("* ping"); });
  tasks.submit([&] { return ignoring(ends_chat, send_lines(s, socket, *lines, limits.write)); });
  co_await tasks.run_while(ignoring(ends_chat, read_lines(socket, room, idle, limits)));
}

} // namespace example
