// Every kind of producer and consumer works on one small queue, while timeouts, stops and
// cancellations strike at random, until the queue is closed under them. The ledger must balance.

#include "support/queue_support.hpp"
#include "support/rng.hpp"
#include "support/waiting.hpp"

#include <boost/asio/bind_executor.hpp>
#include <boost/asio/post.hpp>
#include <boost/asio/strand.hpp>

#include <algorithm>
#include <atomic>
#include <deque>
#include <mutex>
#include <numeric>
#include <stop_token>
#include <tuple>

BOOST_AUTO_TEST_SUITE(stress)

using namespace queue_support;
using takt_test::rng;

/// Each element that is made must be seen again once: taken, or handed back to its producer.
class ledger {
public:
  item issue() { return make(issued_++); }

  void refused(const item& value) { record(value ? *value : -1); }

  void taken(const item& value) {
    refused(value);
    if (++taken_ == enough)
      busy_.count_down();
  }

  void wait_for_enough() { busy_.wait(); }

  bool balances() {
    std::ranges::sort(seen_);
    numbers expected(static_cast<std::size_t>(issued_));
    std::iota(expected.begin(), expected.end(), 0);
    return seen_ == expected;
  }

private:
  static constexpr int enough = 600;

  void record(int number) {
    const std::lock_guard lock{mutex_};
    seen_.push_back(number);
  }

  std::atomic<int> issued_{0};
  std::atomic<int> taken_{0};
  takt_test::latch busy_{1};
  std::mutex mutex_;
  numbers seen_;
};

std::chrono::microseconds brief_time(rng& random) {
  return std::chrono::microseconds{random.below(100)};
}

/// Calls `insert` with the arguments that follow the element: a delay, or none.
void with_delay(item_queue& /*queue*/, rng& /*random*/, auto insert) {
  insert();
}

void with_delay(item_delay_queue& /*queue*/, rng& random, auto insert) {
  insert(brief_time(random));
}

/// Stops whichever blocking call holds its current token.
class interrupter {
public:
  std::stop_token token() {
    const std::lock_guard lock{mutex_};
    return source_.get_token();
  }

  void strike() {
    const std::lock_guard lock{mutex_};
    std::exchange(source_, std::stop_source{}).request_stop();
  }

private:
  std::mutex mutex_;
  std::stop_source source_;
};

template <class Queue>
struct arena {
  explicit arena(unsigned capacity) : queue{io.get_executor(), capacity} {}

  void produce(rng random) {
    while (!queue.is_closed()) {
      item value = books.issue();
      bool inserted = false;
      try {
        with_delay(queue, random, [&](auto... delay) {
          if (random.one_in(2)) {
            inserted = queue.offer_for(std::move(value), delay..., brief_time(random));
          } else {
            queue.put(std::move(value), delay..., stops.token());
            inserted = true;
          }
        });
      } catch (const boost::system::system_error&) {
        // Intended: stopped or closed.
      }
      if (!inserted)
        books.refused(value);
    }
  }

  void consume(rng random) {
    for (;;) {
      std::vector<item> got;
      try {
        if (const unsigned way = random.below(4U); way == 0) {
          queue.drain_to(got, 2);
          stops.strike();
        } else if (way > 1) {
          got.push_back(queue.take(way == 2 ? stops.token() : std::stop_token{}));
        } else if (auto value = queue.poll_for(brief_time(random))) {
          got.push_back(std::move(*value));
        }
      } catch (const takt::cancelled_error&) {
        continue;
      } catch (const takt::closed_error&) {
        return;
      }
      for (const item& value : got)
        books.taken(value);
    }
  }

  ledger books;
  interrupter stops;
  asio::io_context io;
  Queue queue;
};

/// A chain of asynchronous puts or takes, of which some are cancelled now and some a turn later.
template <class Queue>
class chain {
public:
  chain(arena<Queue>& shared, bool puts, unsigned seed)
      : arena_(shared), puts_(puts), random_(seed), strand_(asio::make_strand(shared.io)) {
    asio::post(strand_, [this] { start(); });
  }

private:
  void start() {
    auto handler = asio::bind_cancellation_slot(
        signal_.slot(), asio::bind_executor(strand_, [this](error_code error, item value = {}) {
          finish(error, value);
        }));
    if (puts_) {
      source_ = arena_.books.issue();
      with_delay(arena_.queue, random_,
                 [&](auto... delay) { arena_.queue.async_put_from(source_, delay..., handler); });
    } else {
      arena_.queue.async_take(handler);
    }
    const auto cancel = [this] { signal_.emit(asio::cancellation_type::terminal); };
    if (const unsigned fate = random_.below(4U); fate == 0)
      cancel();
    else if (fate == 1)
      asio::post(strand_, cancel);
  }

  void finish(error_code error, const item& value) {
    if (puts_ && error)
      arena_.books.refused(source_);
    if (!puts_ && !error)
      arena_.books.taken(value);
    if (error != closed)
      start();
  }

  arena<Queue>& arena_;
  bool puts_;
  rng random_;
  asio::strand<asio::io_context::executor_type> strand_;
  asio::cancellation_signal signal_;
  item source_;
};

using queues = std::tuple<item_queue, item_delay_queue>;

BOOST_AUTO_TEST_CASE_TEMPLATE(no_element_is_lost_or_doubled, Queue, queues) {
  unsigned seed = 0;
  for (const unsigned capacity : {1U, 1U, 2U, 3U, 8U, 64U}) {
    arena<Queue> shared{capacity};
    std::deque<chain<Queue>> chains;
    std::vector<std::jthread> threads;
    for (const bool puts : {true, true, false, false})
      chains.emplace_back(shared, puts, ++seed);
    for (int i = 0; i < 2; ++i) {
      threads.emplace_back([&shared] { shared.io.run(); });
      threads.emplace_back([&shared, own = ++seed] { shared.produce(rng{own}); });
      threads.emplace_back([&shared, own = ++seed] { shared.consume(rng{own}); });
    }
    shared.books.wait_for_enough();
    shared.queue.close();
    threads.clear();
    BOOST_TEST(shared.books.balances());
    BOOST_TEST(shared.queue.empty());
  }
}

// Nothing here times out or is stopped, so one missed wake-up would hang it.
BOOST_AUTO_TEST_CASE(each_producers_elements_arrive_in_order_without_a_missed_wake_up) {
  constexpr int producers = 3;
  constexpr int each = 2000;
  item_queue queue{2};
  std::atomic<int> in_order{0};
  {
    std::vector<std::jthread> threads;
    for (int id = 0; id < producers; ++id) {
      threads.emplace_back([&queue, id] {
        for (int i = 0; i < each; ++i)
          queue.put(make(id * each + i));
      });
      threads.emplace_back([&queue, &in_order] {
        numbers last(producers, -1);
        for (int i = 0; i < each; ++i) {
          const int number = *queue.take();
          if (std::exchange(last[static_cast<std::size_t>(number / each)], number) < number)
            ++in_order;
        }
      });
    }
  }
  BOOST_TEST(in_order == producers * each);
}

BOOST_AUTO_TEST_CASE(a_context_may_die_while_another_thread_inserts) {
  constexpr int count = 20;
  for (int round = 0; round < 50; ++round) {
    std::optional<asio::io_context> io{std::in_place};
    const item_queue older_than_the_timer{io->get_executor()};
    item_delay_queue queue{io->get_executor()};
    for (int i = 0; i < 2 * count; ++i)
      queue.async_take(asio::bind_executor(asio::make_strand(*io), [](error_code, item) {}));
    takt_test::latch started{1};
    std::jthread putter{[&] {
      started.count_down();
      for (int number = 0; number < count; ++number) {
        queue.put(make(number), 0s);                 // Posts to a strand.
        queue.put(make(number), 100h - number * 1h); // Moves the timer.
      }
    }};
    started.wait();
    io.reset();
    putter.join();
    const numbers due = contents(queue);
    BOOST_REQUIRE(std::ssize(due) == count);
    BOOST_REQUIRE(std::ranges::is_sorted(due));
    BOOST_REQUIRE(std::ssize(queue) == count);
  }
}

BOOST_AUTO_TEST_SUITE_END()
