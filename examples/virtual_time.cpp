// Tests the chat server's connection logic, unchanged, over six simulated hours. A local socket
// pair stands in for TCP, because what one end writes is at the other at once.

#include "chat_connection.hpp"

#include <takt/scheduler.hpp>

#include <boost/asio/io_context.hpp>
#include <boost/asio/local/connect_pair.hpp>
#include <boost/asio/local/stream_protocol.hpp>
#include <boost/asio/read.hpp>
#include <boost/asio/write.hpp>

#include <algorithm>
#include <chrono>
#include <iostream>
#include <string>
#include <utility>

namespace asio = boost::asio;
using local_socket = asio::local::stream_protocol::socket;
using namespace std::chrono_literals;

int main() {
  const auto began = std::chrono::steady_clock::now();
  bool passed = true;
  const auto check = [&](bool holds, const char* claim) {
    std::cout << (holds ? "ok      " : "FAILED  ") << claim << '\n';
    passed = passed && holds;
  };

  asio::io_context io;
  takt::virtual_time time{io};
  example::chat_room room;
  takt::scheduler s{time};

  local_socket client{io}, served{io};
  asio::local::connect_pair(client, served);
  const example::chat_limits limits{.idle = 5min, .heartbeat = 45s};
  const auto session = s.submit([&] { return example::chat(s, room, std::move(served), limits); });

  std::string received;
  bool is_closed = false;
  asio::async_read(client, asio::dynamic_buffer(received),
                   [&](boost::system::error_code, std::size_t) { is_closed = true; });

  for (auto elapsed = 0min; elapsed < 6h && !is_closed; elapsed += 4min) {
    time.advance(4min);
    asio::write(client, asio::buffer("\n", 1));
  }
  check(!is_closed, "a client that speaks every four minutes stays for six hours");

  time.advance(5min - 1ns);
  check(!is_closed, "once quiet, it is still there a nanosecond before the limit");
  time.advance(1ns);
  check(is_closed, "at the limit, it is closed");
  check(std::ranges::count(received, '\n') == (6h + 5min) / 45s, "it had every heartbeat");
  check(s.stats().pending == 0, "no task is left behind");
  check(session.state() == takt::task_state::completed, "being closed is not a failure");

  std::cout << "real time: " << (std::chrono::steady_clock::now() - began) / 1ms << " ms\n";
  return passed ? 0 : 1;
}
