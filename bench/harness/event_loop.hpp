#pragma once

#include "harness/harness.hpp"

#include <boost/asio/executor_work_guard.hpp>
#include <boost/asio/io_context.hpp>
#include <boost/asio/strand.hpp>

namespace bench {

namespace asio = boost::asio;
using boost::system::error_code;
using io_executor = asio::io_context::executor_type;
using io_strand = asio::strand<io_executor>;

/// The `io_context` under takt and under hand-written Asio alike.
class event_loop {
public:
  explicit event_loop(int threads = 1) : io_(threads) {}

  io_executor executor() { return io_.get_executor(); }

  void poll() { io_.poll(); }
  void run_for(duration length) { io_.run_for(length); }

  void run() {
    work_.reset();
    io_.restart();
    io_.run();
  }

protected:
  asio::io_context io_;
  // Cancelling the only task must not stop the context.
  asio::executor_work_guard<io_executor> work_{io_.get_executor()};
};

} // namespace bench
