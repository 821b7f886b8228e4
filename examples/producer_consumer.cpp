// Two threads produce orders faster than a coroutine can ship them, and a bounded queue holds them
// back. An order that fails waits in a delay queue, from which a third thread tries it again.

#include <takt/blocking_queue.hpp>
#include <takt/delay_queue.hpp>

#include <boost/asio/as_tuple.hpp>
#include <boost/asio/awaitable.hpp>
#include <boost/asio/co_spawn.hpp>
#include <boost/asio/io_context.hpp>
#include <boost/asio/use_awaitable.hpp>

#include <chrono>
#include <cstdio>
#include <exception>
#include <thread>

namespace asio = boost::asio;
using namespace std::chrono_literals;

namespace {

struct order {
  int number = 0;
};

void produce(takt::blocking_queue<order>& orders, int first) {
  for (int number = first; number < first + 5; ++number)
    orders.put({number}); // Blocks while the queue is full.
}

asio::awaitable<void> ship(takt::blocking_queue<order>& orders, takt::delay_queue<order>& retries) {
  for (;;) {
    const auto [error, next] = co_await orders.async_take(asio::as_tuple(asio::use_awaitable));
    if (error) // The queue is closed and empty.
      break;
    if (next.number % 4 == 0) {
      std::printf("order %d failed, and is tried again in 50 ms\n", next.number);
      retries.put(next, 50ms);
    } else {
      std::printf("order %d shipped\n", next.number);
    }
  }
  retries.close();
}

void ship_again(takt::delay_queue<order>& retries) {
  try {
    for (;;)
      std::printf("order %d shipped at the second attempt\n", retries.take().number);
  } catch (const takt::closed_error&) {
    std::puts("all orders are shipped");
  }
}

} // namespace

int main() {
  asio::io_context io;
  takt::blocking_queue<order> orders{io.get_executor(), 2};
  takt::delay_queue<order> retries;

  const std::jthread second_attempts{[&] { ship_again(retries); }};
  const std::jthread shops{[&] {
    std::jthread north{[&] { produce(orders, 100); }};
    produce(orders, 200);
    north.join();
    orders.close();
  }};

  asio::co_spawn(io, ship(orders, retries), [](const std::exception_ptr& error) {
    if (error)
      std::rethrow_exception(error);
  });
  io.run();
}
