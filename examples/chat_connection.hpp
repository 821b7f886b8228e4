#pragma once

// One chat client: a reader, a writer, an idle timeout and a heartbeat, all on one strand.

#include "chat_room.hpp"

#include <takt/scheduler.hpp>
#include <takt/scope.hpp>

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

template <class Socket>
struct chat_client {
  chat_client(Socket connected, std::size_t queued_lines)
      : socket(std::move(connected)), lines(socket.get_executor(), queued_lines) {}

  Socket socket;
  outbox lines;
};

template <class Socket>
asio::awaitable<void> send_lines(takt::scheduler& s, chat_client<Socket>& client,
                                 takt::duration write_limit) {
  try {
    for (;;) {
      const std::string line = co_await client.lines.async_take(asio::use_awaitable) + '\n';
      co_await asio::async_write(client.socket, asio::buffer(line),
                                 s.cancel_after(write_limit, asio::use_awaitable));
    }
  } catch (const boost::system::system_error&) {
    client.socket.close(); // That ends the reader too.
  }
}

/// Run it as a task, which gives it a strand. It ends with a `system_error`.
template <class Socket>
asio::awaitable<void> chat(takt::scheduler& s, chat_room& room, Socket socket, chat_limits limits) {
  const auto client = std::make_shared<chat_client<Socket>>(std::move(socket), limits.queued_lines);
  room.join({client, &client->lines});

  // Leaving this function cancels all three. `owner` keeps the client until the writer has noticed.
  const auto strand = co_await asio::this_coro::executor;
  takt::scope tasks{s, {.executor = strand, .owner = client}};
  const auto idle = tasks.schedule(limits.idle, [&] { client->socket.close(); });
  tasks.schedule_with_fixed_delay(limits.heartbeat, limits.heartbeat,
                                  [&] { client->lines.offer("* ping"); });
  tasks.submit([&] { return send_lines(s, *client, limits.write); });

  for (std::string input;;) {
    const std::size_t size = co_await asio::async_read_until(
        client->socket, asio::dynamic_buffer(input, limits.line_size), '\n', asio::use_awaitable);
    idle.reschedule(limits.idle);
    std::string line = input.substr(0, size);
    input.erase(0, size);
    // No client gets to control another's terminal, or to pass for the server.
    std::erase_if(line, [](unsigned char c) { return (c < ' ' && c != '\t') || c == 0x7f; });
    if (!line.empty())
      room.say("> " + line);
  }
}

} // namespace example
