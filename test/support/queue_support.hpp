#pragma once

#include "support/counting_allocator.hpp"

#include <takt/blocking_queue.hpp>
#include <takt/delay_queue.hpp>

#include <boost/asio/bind_cancellation_slot.hpp>
#include <boost/asio/cancellation_signal.hpp>
#include <boost/asio/io_context.hpp>
#include <boost/test/unit_test.hpp>

#include <chrono>
#include <cstddef>
#include <memory>
#include <new>
#include <optional>
#include <thread>
#include <utility>
#include <vector>

namespace queue_support {

namespace asio = boost::asio;
using namespace std::chrono_literals;
using boost::system::error_code;
using takt_test::allocations;
using takt_test::counting_allocator;

// Most tests use these few types, to keep the build short.
using item = std::unique_ptr<int>;
using item_queue = takt::blocking_queue<item>;
using item_delay_queue = takt::delay_queue<item>;
using numbers = std::vector<int>;

inline item make(int number) {
  return std::make_unique<int>(number);
}

inline const error_code success;
inline const error_code aborted = asio::error::operation_aborted;
inline const error_code closed = takt::queue_errc::closed;

/// Empties `queue` of what is due.
template <class Queue>
numbers contents(Queue& queue) {
  numbers result;
  while (const auto head = queue.poll())
    result.push_back(**head);
  return result;
}

/// Makes it likely that another thread has blocked by now. No test fails if it has not.
inline void let_others_block() {
  std::this_thread::sleep_for(5ms);
}

/// Runs what is ready, and says whether work remains.
inline bool poll(asio::io_context& io) {
  io.restart();
  io.poll();
  return !io.stopped();
}

/// The outcome of one asynchronous call, and the means to cancel it.
struct probe {
  struct recorder {
    void operator()(error_code code, item taken = {}) const {
      BOOST_TEST(!self->error.has_value());
      self->error = code;
      self->value = taken ? *taken : 0;
    }

    probe* self;
  };

  auto handler() { return asio::bind_cancellation_slot(signal.slot(), recorder{this}); }
  void cancel() { signal.emit(asio::cancellation_type::terminal); }
  [[nodiscard]] bool waits() const { return !error; }
  [[nodiscard]] bool ended(error_code code) const { return error == code; }
  [[nodiscard]] bool took(int number) const { return ended(success) && value == number; }

  asio::cancellation_signal signal;
  std::optional<error_code> error;
  int value = 0;
};

} // namespace queue_support
