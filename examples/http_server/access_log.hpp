#pragma once

// One line per request, written in batches so that a busy server makes few system calls.

#include "settings.hpp"

#include <takt/blocking_queue.hpp>
#include <takt/scheduler.hpp>

#include <boost/asio/as_tuple.hpp>
#include <boost/asio/co_spawn.hpp>
#include <boost/asio/use_awaitable.hpp>
#include <boost/asio/use_future.hpp>

#include <algorithm>
#include <cstdio>
#include <fstream>
#include <future>
#include <stdexcept>
#include <string>
#include <utility>

namespace example {

class access_log {
public:
  /// With no `path`, it writes nothing.
  access_log(takt::scheduler& s, const std::string& path) : lines_(s, 10'000) {
    if (!path.empty() && !file_.rdbuf()->open(path, std::ios::app))
      throw std::invalid_argument("cannot write " + path);
    // Not a task, so that it outlasts the drain, and gets the lines of the last requests.
    written_ = asio::co_spawn(s.get_executor(), write_batches(), asio::use_future);
  }

  ~access_log() {
    lines_.close();
    written_.wait();
  }

  /// Waits while the disk is behind.
  asio::awaitable<void> add(std::string line) {
    std::ranges::replace_if(line, [](char byte) { return byte < ' ' || byte > '~'; }, '?');
    co_await lines_.async_put(std::move(line), asio::use_awaitable);
  }

private:
  asio::awaitable<void> write_batches() {
    for (;;) {
      const auto [error, batch] =
          co_await lines_.async_take_batch(100, 50ms, asio::as_tuple(asio::use_awaitable));
      if (error == takt::queue_errc::closed)
        co_return;
      for (const std::string& line : batch)
        file_ << line << '\n';
      if (file_.is_open() && !file_.flush())
        std::fprintf(stderr, "access log: %zu lines could not be written\n", batch.size());
      file_.clear();
    }
  }

  std::ofstream file_;
  takt::blocking_queue<std::string> lines_;
  std::future<void> written_;
};

} // namespace example
