#pragma once

#include "chat_connection.hpp"
#include "listener.hpp"

#include <takt/scheduler.hpp>

#include <algorithm>
#include <chrono>
#include <cstddef>
#include <iostream>
#include <thread>
#include <utility>

namespace example {

class chat_server {
public:
  explicit chat_server(const tcp::endpoint& address, const chat_limits& limits = {},
                       std::size_t threads = std::max(1U, std::thread::hardware_concurrency()))
      : scheduler_(takt::threads::fixed(threads)),
        listener_(listen(scheduler_, address, [this, limits](tcp::socket socket) {
          return chat(scheduler_, room_, std::move(socket), limits);
        })) {
    scheduler_.schedule_at_fixed_rate(10s, 10s, [this] { report(); },
                                      {.name = "report", .missed_runs = takt::missed_runs::skip});
  }

  [[nodiscard]] tcp::endpoint address() const { return listener_.address; }
  [[nodiscard]] takt::scheduler_stats stats() const { return scheduler_.stats(); }

  /// Says goodbye, and gives the clients `grace` to take what is queued for them. Returns whether
  /// that was enough.
  bool stop(takt::duration grace = 5s) {
    listener_.task.cancel();
    room_.close("* goodbye");
    return drain(scheduler_, grace);
  }

private:
  void report() const {
    const takt::scheduler_stats now = stats();
    std::cout << now.pending << " tasks pending, " << now.runs << " runs, " << now.failed
              << " failed, 99% began within " << now.lateness.p99 / 1us << " us\n"
              << std::flush;
  }

  chat_room room_; // Before the scheduler, so that it outlives every task.
  takt::scheduler scheduler_;
  listener listener_;
};

} // namespace example
