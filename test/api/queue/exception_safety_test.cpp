#include "support/queue_support.hpp"

#include <boost/asio/bind_allocator.hpp>

#include <functional>
#include <future>
#include <stdexcept>

BOOST_AUTO_TEST_SUITE(failures)

using namespace queue_support;

struct move_error : std::runtime_error {
  move_error() : runtime_error("the move failed") {}
};

/// What the elements of one test do when they are moved or destroyed.
struct behaviour {
  std::function<void()> on_move = [] {};
  std::function<void()> on_destroy = [] {};

  void fail_moves() {
    on_move = [] { throw move_error{}; };
  }

  void allow_moves() {
    on_move = [] {};
  }
};

struct brittle {
  static inline bool has_default = true;

  brittle() {
    if (!has_default)
      throw std::bad_alloc{};
  }

  brittle(int value, behaviour& shared) : number(value), acts(&shared) {}

  // NOLINTNEXTLINE(performance-noexcept-move-constructor)
  brittle(brittle&& other) : acts(other.acts) {
    if (acts)
      acts->on_move();
    number = std::exchange(other.number, 0);
  }

  ~brittle() {
    if (acts)
      acts->on_destroy();
  }

  int operator*() const { return number; }
  bool operator==(int value) const { return number == value; }

  int number = 0;
  behaviour* acts = nullptr;
};

struct fixture {
  behaviour acts;
  asio::io_context io;
  takt::blocking_queue<brittle> queue{io.get_executor(), 2};
};

BOOST_FIXTURE_TEST_CASE(a_throwing_move_leaves_the_element_where_it_was, fixture) {
  queue.put({1, acts});
  brittle kept{2, acts};
  probe putter;
  acts.fail_moves();
  // NOLINTNEXTLINE(bugprone-use-after-move): the macro is a loop
  BOOST_CHECK_THROW(queue.put(std::move(kept)), move_error);
  BOOST_CHECK_THROW(queue.take(), move_error);
  BOOST_CHECK_THROW(static_cast<void>(queue.poll()), move_error);
  queue.async_put_from(kept, putter.handler()); // NOLINT(bugprone-use-after-move)
  error_code taken;
  queue.async_take([&taken](error_code error, brittle) { taken = error; });
  io.run();
  acts.allow_moves();
  BOOST_TEST(putter.ended(takt::queue_errc::move_failed));
  BOOST_TEST((taken == takt::queue_errc::move_failed));
  BOOST_TEST(*kept == 2);
  BOOST_TEST(contents(queue) == numbers{1});
}

BOOST_FIXTURE_TEST_CASE(a_take_that_cannot_make_its_result_frees_its_handler, fixture) {
  const auto witness = std::make_shared<int>();
  queue.close();
  queue.async_take([witness](error_code, brittle) {});
  brittle::has_default = false;
  BOOST_CHECK_THROW(io.run(), std::bad_alloc);
  brittle::has_default = true;
  BOOST_TEST(witness.use_count() == 1);
}

BOOST_FIXTURE_TEST_CASE(a_put_that_cannot_start_throws_and_leaves_no_trace, fixture) {
  queue.put({1, acts});
  queue.put({2, acts});
  probe putter;
  acts.fail_moves();
  BOOST_CHECK_THROW(queue.async_put({3, acts}, putter.handler()), move_error);
  acts.allow_moves();
  putter.cancel();
  BOOST_TEST(!poll(io));
  BOOST_TEST(putter.waits());
  BOOST_TEST(contents(queue) == (numbers{1, 2}));
}

BOOST_FIXTURE_TEST_CASE(a_waiting_put_that_runs_out_of_memory_does_not_harm_the_taker, fixture) {
  queue.put({1, acts});
  queue.put({2, acts});
  behaviour greedy{.on_move = [] { throw std::bad_alloc{}; }};
  brittle kept{3, greedy};
  probe failing;
  probe next;
  queue.async_put_from(kept, failing.handler());
  queue.async_put({4, acts}, next.handler());
  BOOST_TEST(contents(queue) == (numbers{1, 2, 4}));
  io.run();
  BOOST_TEST((failing.ended(asio::error::no_memory) && next.ended(success)));
  BOOST_TEST(*kept == 3);
}

BOOST_FIXTURE_TEST_CASE(a_taker_that_throws_passes_its_wake_up_on, fixture) {
  int moves = 0;
  acts.on_move = [&moves] {
    if (++moves == 2)
      throw move_error{};
  };
  const auto take = [this] {
    try {
      return *queue.take();
    } catch (const move_error&) {
      return 0;
    }
  };
  auto first = std::async(std::launch::async, take);
  auto second = std::async(std::launch::async, take);
  let_others_block();
  queue.put({7, acts});
  BOOST_TEST(first.get() + second.get() == 7);
}

BOOST_AUTO_TEST_CASE(growing_and_erasing_never_risk_a_throwing_move) {
  behaviour acts;
  takt::blocking_queue<brittle> queue;
  int moves = 0;
  acts.on_move = [&moves] { ++moves; };
  for (int number = 1; number <= 20; ++number)
    queue.put({number, acts});
  BOOST_TEST(queue.erase(10));
  BOOST_TEST(moves == 20);
}

BOOST_FIXTURE_TEST_CASE(what_a_throwing_move_leaves_behind_is_destroyed_unlocked, fixture) {
  queue.put({1, acts});
  int destroyed = 0;
  acts.on_destroy = [&] { destroyed += queue.empty() ? 1 : 0; };
  queue.take();
  BOOST_TEST(destroyed >= 2);
}

BOOST_AUTO_TEST_CASE(a_target_that_throws_gets_some_and_the_queue_keeps_the_rest) {
  struct small_target {
    [[nodiscard]] int end() const { return 0; }

    void insert(int /*place*/, item&& value) {
      queue.put(make(*value * 10));
      if (received.size() == 1)
        throw std::bad_alloc{};
      received.push_back(*value);
    }

    item_queue& queue;
    numbers received;
  };
  item_queue queue;
  for (const int number : {1, 2, 3, 4})
    queue.put(make(number));
  small_target target{.queue = queue, .received = {}};
  BOOST_CHECK_THROW(queue.drain_to(target), std::bad_alloc);
  BOOST_TEST(target.received == numbers{1});
  BOOST_TEST(contents(queue) == (numbers{2, 3, 4, 10, 20}));
}

BOOST_AUTO_TEST_CASE(a_handlers_allocator_may_fail_at_the_start_or_at_the_end) {
  allocations log{.refuse = true};
  probe call;
  asio::io_context io;
  item_queue queue{io.get_executor()};
  const auto handler = [&] {
    return asio::bind_allocator(counting_allocator<void>{log}, call.handler());
  };
  item kept = make(1);
  BOOST_CHECK_THROW(queue.async_put(std::move(kept), handler()), std::bad_alloc);
  BOOST_TEST(queue.empty());

  log.refuse = false;
  queue.async_take(handler());
  log.refuse = true;
  queue.put(std::move(kept)); // NOLINT(bugprone-use-after-move)
  poll(io);
  BOOST_TEST(call.waits());
  log.refuse = false;
  queue.close();
  poll(io);
  BOOST_TEST(call.took(1));
  BOOST_TEST(log.live == 0);
}

BOOST_AUTO_TEST_CASE(a_handlers_exception_leaves_run_and_the_queue_goes_on) {
  asio::io_context io;
  item_queue queue{io.get_executor()};
  probe next;
  queue.async_take([](error_code, item) { throw std::domain_error("handler"); });
  queue.async_take(next.handler());
  queue.put(make(1));
  queue.put(make(2));
  BOOST_CHECK_THROW(io.run(), std::domain_error);
  io.run();
  BOOST_TEST(next.took(2));
}

BOOST_AUTO_TEST_SUITE_END()
