// Consumers that take batches of up to 100 numbers. Each peer is thread-safe for producers.

#include "waiters.hpp"

#include <takt/blocking_queue.hpp>
#include <takt/scheduler.hpp>

#include <boost/asio/any_completion_handler.hpp>
#include <boost/asio/append.hpp>
#include <boost/asio/bind_cancellation_slot.hpp>
#include <boost/asio/cancellation_signal.hpp>
#include <boost/asio/experimental/concurrent_channel.hpp>
#include <boost/asio/io_context.hpp>
#include <boost/asio/post.hpp>
#include <boost/asio/steady_timer.hpp>

#include <deque>
#include <list>
#include <mutex>

namespace {

namespace asio = boost::asio;
using namespace std::chrono_literals;
using boost::system::error_code;
using batch = std::vector<std::uint64_t>;
using timer_type = asio::steady_timer::rebind_executor<asio::io_context::executor_type>::other;

constexpr std::size_t batch_size = 100;
constexpr std::size_t capacity = 1024;

struct setting {
  explicit setting(std::chrono::nanoseconds limit) : wait(limit) {}

  asio::io_context io;
  takt::scheduler scheduler{io};
  std::chrono::nanoseconds wait;
  std::uint64_t received = 0;
  std::function<void()> on_batch;
};

void deliver(setting& shared, const batch& numbers) {
  shared.received += numbers.size();
  shared.on_batch();
}

struct takt_queue {
  explicit takt_queue(setting& shared) : queue{shared.scheduler, capacity} {}

  bool offer(std::uint64_t number) { return queue.offer(number); }
  void async_put(std::uint64_t number, auto handler) { queue.async_put(number, handler); }

  struct consumer {
    consumer(setting& given, takt_queue& from) : shared(given), source(from) { take(); }

    void take() {
      source.queue.async_take_batch(batch_size, shared.wait,
                                    [this](error_code, const batch& numbers) {
                                      deliver(shared, numbers);
                                      take();
                                    });
    }

    setting& shared;
    takt_queue& source;
  };

  takt::blocking_queue<std::uint64_t> queue;
};

struct asio_queue {
  explicit asio_queue(setting& shared) : channel{shared.io, capacity} {}

  bool offer(std::uint64_t number) { return channel.try_send(error_code{}, number); }
  void async_put(std::uint64_t number, auto handler) {
    channel.async_send(error_code{}, number, handler);
  }

  /// It needs a strand if several threads run the context. This has one thread, and pays for none.
  struct consumer {
    consumer(setting& given, asio_queue& from) : shared(given), source(from), timer{given.io} {
      receive();
    }

    void receive() {
      source.channel.async_receive(asio::bind_cancellation_slot(
          signal.slot(), [this](error_code error, std::uint64_t number) {
            if (!error)
              numbers.push_back(number);
            collect();
            receive();
          }));
    }

    void collect() {
      const auto keep = [this](error_code, std::uint64_t number) { numbers.push_back(number); };
      while (numbers.size() < batch_size && source.channel.try_receive(keep)) {
      }
      if (numbers.size() == batch_size || is_due) {
        if (std::exchange(is_timing, false) && !is_due)
          timer.cancel();
        is_due = false;
        deliver(shared, numbers);
        numbers.clear();
      } else if (!std::exchange(is_timing, true)) {
        timer.expires_after(shared.wait);
        timer.async_wait([this](error_code error) {
          if (error || !is_timing)
            return;
          is_due = true;
          signal.emit(asio::cancellation_type::terminal);
        });
      }
    }

    setting& shared;
    asio_queue& source;
    timer_type timer;
    asio::cancellation_signal signal;
    batch numbers;
    bool is_timing = false;
    bool is_due = false;
  };

  asio::experimental::concurrent_channel<void(error_code, std::uint64_t)> channel;
};

/// The least that can be written: it has no capacity, and a waiting consumer cannot be cancelled.
struct buffer_queue {
  explicit buffer_queue(setting& given) : shared(given), timer{given.io} {}

  bool offer(std::uint64_t number) {
    const std::lock_guard lock{mutex};
    filling.push_back(number);
    if (filling.size() == batch_size) {
      timer.cancel();
      flush();
    } else if (filling.size() == 1) {
      timer.expires_after(shared.wait);
      timer.async_wait([this](error_code error) {
        if (const std::lock_guard held{mutex}; !error && !filling.empty())
          flush();
      });
    }
    return true;
  }

  void flush() {
    ready.push_back(std::exchange(filling, {}));
    hand_out();
  }

  void hand_out() {
    for (; !ready.empty() && !waiting.empty(); ready.pop_front(), waiting.pop_front())
      asio::post(shared.io, asio::append(std::move(waiting.front()), std::move(ready.front())));
  }

  struct consumer {
    consumer(setting& /*shared*/, buffer_queue& from) : source(from) { take(); }

    void take() {
      const std::lock_guard lock{source.mutex};
      source.waiting.emplace_back([this](const batch& numbers) {
        deliver(source.shared, numbers);
        take();
      });
      source.hand_out();
    }

    buffer_queue& source;
  };

  setting& shared;
  std::mutex mutex;
  timer_type timer;
  batch filling;
  std::list<batch> ready;
  std::list<asio::any_completion_handler<void(batch)>> waiting;
};

struct shape {
  const char* name;
  std::size_t queues;
  std::size_t consumers; ///< Of each queue.
  std::size_t
      producers; ///< That wait in `async_put`. With none, a handler offers `chunk` at a time.
  std::size_t chunk;
  std::chrono::nanoseconds wait;
};

template <class Queue>
taking_turns::contender batching(const shape& load) {
  return [load](std::uint64_t count) {
    setting shared{load.wait};
    std::deque<Queue> queues;
    std::deque<typename Queue::consumer> consumers;
    for (std::size_t i = 0; i < load.queues; ++i) {
      Queue& added = queues.emplace_back(shared);
      for (std::size_t j = 0; j < load.consumers; ++j)
        consumers.emplace_back(shared, added);
    }
    shared.on_batch = [&] {
      if (shared.received == count)
        shared.io.stop();
    };

    std::uint64_t sent = 0;
    std::size_t next = 0;
    const std::function<void()> put = [&] {
      if constexpr (!std::is_same_v<Queue, buffer_queue>)
        if (sent < count)
          queues[0].async_put(sent++, [&put](error_code) { put(); });
    };
    const std::function<void()> offer = [&] {
      // A stride that is prime visits every queue, in an order that no cache can foresee.
      for (const auto end = std::min(sent + load.chunk, count); sent < end; ++sent) {
        if (load.queues > 1)
          next = (next + 7919) % load.queues;
        if (!queues[next].offer(sent))
          break;
      }
      if (sent < count)
        asio::post(shared.io, [&offer] { offer(); });
    };
    return cpu_time_of([&] {
      for (std::size_t i = 0; i < load.producers; ++i)
        put();
      if (load.producers == 0)
        offer();
      shared.io.run(); // A lost element would keep it from returning.
    });
  };
}

} // namespace

void print_batches(taking_turns::settings how) {
  std::puts("| Per element | Waiters | takt | Channel and timer | Gain | Buffer and timer | Gain "
            "|\n|---|--:|--:|--:|--:|--:|--:|");
  constexpr std::size_t many = 100'000;
  for (const shape& load : {shape{"Elements come one by one", 1, 1, 0, 1, 5ms},
                            {"Elements come 500 at a time", 1, 1, 0, 500, 5ms},
                            {"Consumers share a queue", 1, 8, 0, 10, 5ms},
                            {"Consumers share a queue", 1, many, 0, 10, 5ms},
                            {"Producers wait for room", 1, 1, 8, 0, 5ms},
                            {"Producers wait for room", 1, 1, many, 0, 5ms},
                            {"A queue per connection", 8, 1, 0, 10, 5ms},
                            {"A queue per connection", many, 1, 0, 10, 50ms}}) {
    const std::size_t waiters = std::max(load.queues * load.consumers, load.producers);
    std::printf("| %s | %zu |", load.name, waiters);
    // Cancelling a channel's receive visits every waiting one, which would take minutes here.
    const taking_turns::contender none;
    taking_turns::print_figures({batching<takt_queue>(load),
                                 load.consumers == many ? none : batching<asio_queue>(load),
                                 load.producers != 0 ? none : batching<buffer_queue>(load)},
                                std::max<std::size_t>(4096, 4 * waiters), how);
  }
}
