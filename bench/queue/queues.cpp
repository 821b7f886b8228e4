// Throughput of takt::blocking_queue beside Boost.Thread's sync_bounded_queue and Asio's
// concurrent_channel. The contenders take turns, so that a noisy machine slows them alike.

// Without interruption points Boost.Thread's queue needs no compiled library, and does less work.
#define BOOST_THREAD_DONT_PROVIDE_INTERRUPTIONS

#include "taking_turns.hpp"

#include <takt/blocking_queue.hpp>

#include <boost/asio/experimental/concurrent_channel.hpp>
#include <boost/asio/io_context.hpp>
#include <boost/thread/lock_guard.hpp> // The next header needs it, and leaves it out.

#include <boost/thread/concurrent_queues/sync_bounded_queue.hpp>

#include <algorithm>
#include <array>
#include <chrono>
#include <cstddef>
#include <cstdint>
#include <cstdio>
#include <exception>
#include <stdexcept>
#include <thread>
#include <utility>
#include <vector>

namespace {

namespace asio = boost::asio;
using boost::system::error_code;
using namespace taking_turns;

template <std::size_t Bytes>
struct payload {
  std::array<std::uint64_t, Bytes / sizeof(std::uint64_t)> words{};
};

template <class T>
T numbered(std::uint64_t number) {
  T value;
  value.words[0] = number;
  return value;
}

/// Checks that every element arrives, in order.
class receipt {
public:
  void operator()(const auto& value) { in_order_ &= value.words[0] == received_++; }
  [[nodiscard]] std::uint64_t received() const { return received_; }

  void verify(std::uint64_t count) const {
    if (!in_order_ || received_ != count)
      throw std::runtime_error("a queue lost or reordered elements");
  }

private:
  std::uint64_t received_ = 0;
  bool in_order_ = true;
};

template <class T>
struct with_takt {
  with_takt(asio::io_context& io, std::size_t capacity) : queue{io.get_executor(), capacity} {}

  void offer(T&& value) { queue.offer(std::move(value)); }
  void poll(receipt& receive) { receive(queue.poll().value()); }
  void put(T&& value) { queue.put(std::move(value)); }
  T take() { return queue.take(); }
  void async_put(T&& value, auto handler) { queue.async_put(std::move(value), std::move(handler)); }
  void async_take(auto handler) { queue.async_take(std::move(handler)); }

  takt::blocking_queue<T> queue;
};

template <class T>
struct with_boost_thread {
  with_boost_thread(asio::io_context& /*io*/, std::size_t capacity) : queue{capacity} {}

  void offer(T&& value) { queue.try_push_back(std::move(value)); }

  void poll(receipt& receive) {
    if (T value; queue.try_pull_front(value) == boost::queue_op_status::success)
      receive(value);
  }

  void put(T&& value) { queue.push_back(std::move(value)); }
  T take() { return queue.pull_front(); }

  boost::sync_bounded_queue<T> queue;
};

template <class T>
struct with_channel {
  with_channel(asio::io_context& io, std::size_t capacity) : queue{io, capacity} {}

  void offer(T&& value) { queue.try_send(error_code{}, std::move(value)); }

  void poll(receipt& receive) {
    queue.try_receive([&receive](error_code, T value) { receive(value); });
  }

  void async_put(T&& value, auto handler) {
    queue.async_send(error_code{}, std::move(value), std::move(handler));
  }

  void async_take(auto handler) { queue.async_receive(std::move(handler)); }

  asio::experimental::concurrent_channel<void(error_code, T)> queue;
};

/// One run: `count` elements through a queue of `capacity`.
struct workload {
  int threads;
  std::size_t capacity;
  std::uint64_t count;
};

/// One thread fills the queue and empties it, without ever waiting.
template <class T, template <class> class Contender>
void offer_and_poll(workload load) {
  asio::io_context io;
  Contender<T> queue{io, load.capacity};
  receipt receive;
  for (std::uint64_t sent = 0; sent < load.count;) {
    for (const auto end = std::min(sent + load.capacity, load.count); sent < end; ++sent)
      queue.offer(numbered<T>(sent));
    for (auto left = sent - receive.received(); left != 0; --left)
      queue.poll(receive);
  }
  receive.verify(load.count);
}

/// A producer thread and a consumer thread, both blocking.
template <class T, template <class> class Contender>
void put_and_take(workload load) {
  asio::io_context io;
  Contender<T> queue{io, load.capacity};
  const std::jthread producer{[&queue, load] {
    for (std::uint64_t sent = 0; sent < load.count; ++sent)
      queue.put(numbered<T>(sent));
  }};
  receipt receive;
  while (receive.received() < load.count)
    receive(queue.take());
  receive.verify(load.count);
}

template <class T, class Queue>
struct producer_loop {
  void operator()(error_code error = {}) const {
    if (!error && sent < count)
      queue->async_put(numbered<T>(sent), producer_loop{queue, count, sent + 1});
  }

  Queue* queue;
  std::uint64_t count;
  std::uint64_t sent;
};

template <class T, class Queue>
struct consumer_loop {
  void operator()(error_code error, T value) const {
    (*receive)(value);
    if (!error && receive->received() < count)
      queue->async_take(*this);
  }

  Queue* queue;
  std::uint64_t count;
  receipt* receive;
};

/// A chain of puts and a chain of takes, on a context that one or two threads run.
template <class T, template <class> class Contender>
void async_put_and_take(workload load) {
  asio::io_context io;
  Contender<T> queue{io, load.capacity};
  receipt receive;
  queue.async_take(consumer_loop<T, Contender<T>>{&queue, load.count, &receive});
  producer_loop<T, Contender<T>>{&queue, load.count, 0}();
  {
    std::vector<std::jthread> others;
    for (int i = 1; i < load.threads; ++i)
      others.emplace_back([&io] { io.run(); });
    io.run();
  }
  receive.verify(load.count);
}

using run_function = void (*)(workload);

/// `runs` holds takt first, and null for a peer that lacks these calls.
void print_rows(const char* calls, int threads, std::size_t bytes, std::array<run_function, 3> runs,
                settings how) {
  for (const std::size_t capacity : {1U, 16U, 1024U}) {
    std::vector<contender> row;
    row.reserve(runs.size());
    for (const run_function run : runs)
      row.push_back(!run ? contender{} : [=](std::uint64_t count) {
        const auto start = std::chrono::steady_clock::now();
        run({.threads = threads, .capacity = capacity, .count = count});
        return seconds{std::chrono::steady_clock::now() - start};
      });
    std::printf("| %s | %d | %zu | %zu |", calls, threads, bytes, capacity);
    print_figures(row, 64, how);
  }
}

template <class T>
void print_rows_for(settings how) {
  print_rows("offer, poll", 1, sizeof(T),
             {offer_and_poll<T, with_takt>, offer_and_poll<T, with_boost_thread>,
              offer_and_poll<T, with_channel>},
             how);
  print_rows("put, take", 2, sizeof(T),
             {put_and_take<T, with_takt>, put_and_take<T, with_boost_thread>, nullptr}, how);
  for (const int threads : {1, 2})
    print_rows("async", threads, sizeof(T),
               {async_put_and_take<T, with_takt>, nullptr, async_put_and_take<T, with_channel>},
               how);
}

} // namespace

int main(int argc, char** argv) try {
  const settings how = begin_benchmark(argc, argv);
  std::printf("Nanoseconds per element, median of %zu. A gain above 1 is in takt's favour.\n\n",
              how.rounds);
  std::puts("| Calls | Threads | Bytes | Capacity | takt | sync_bounded_queue | Gain "
            "| concurrent_channel | Gain |\n"
            "|---|--:|--:|--:|--:|--:|--:|--:|--:|");
  print_rows_for<payload<8>>(how);
  print_rows_for<payload<256>>(how);
  return 0;
} catch (const std::exception& error) {
  std::fprintf(stderr, "queues: %s\n", error.what());
  return 1;
}
