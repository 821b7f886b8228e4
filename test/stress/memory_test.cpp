// After a burst, the heap holds little more than what is left needs.

#include "heap.hpp"
#include "stress_support.hpp"

#include <takt/blocking_queue.hpp>
#include <takt/delay_queue.hpp>

#include <algorithm>
#include <deque>
#include <vector>

BOOST_AUTO_TEST_SUITE(memory_after_a_burst)

using namespace stress;

constexpr int burst = 40'000;
constexpr std::size_t a_little = std::size_t{64} << 10;

/// The bytes that `action` leaves allocated.
std::size_t kept_by(const std::function<void()>& action) {
  const std::size_t before = heap::live_bytes();
  action();
  return std::max(heap::live_bytes(), before) - before;
}

BOOST_AUTO_TEST_CASE(a_queue_frees_its_storage_however_it_is_emptied) {
  asio::io_context io;
  takt::blocking_queue<int> queue{io.get_executor()};
  const std::vector<std::function<void(int)>> ways{
      [&](int) { queue.take(); }, [&](int number) { queue.erase(number); },
      [&](int) { queue.async_take([](error_code, int) {}); },
      [&](int) {
        int drained = 0;
        queue.drain_to(&drained, 1);
      }};
  for (const auto& take_out : ways) {
    const std::size_t kept = kept_by([&] {
      for (int number = 0; number <= burst; ++number)
        queue.put(number);
      for (int number = 0; number < burst; ++number)
        take_out(number);
      io.restart();
      io.run();
    });
    BOOST_TEST(kept < a_little);
    BOOST_TEST(queue.remove() == burst);
    queue.clear();
  }
}

BOOST_AUTO_TEST_CASE(so_does_a_delay_queue_that_is_drained_at_once) {
  takt::delay_queue<int> queue;
  queue.put(-1, 1h);
  const std::size_t kept = kept_by([&] {
    for (int number = 0; number < burst; ++number)
      queue.put(number, 0s);
    std::vector<int> drained;
    BOOST_TEST(queue.drain_to(drained) == std::size_t{burst});
  });
  BOOST_TEST(kept < a_little);
  BOOST_TEST(queue.element() == -1);
}

BOOST_AUTO_TEST_CASE(a_queue_that_has_no_memory_to_shrink_into_goes_on) {
  takt::blocking_queue<int> queue;
  for (int number = 0; number < burst; ++number)
    queue.put(number);
  int in_order = 0;
  heap::fail_after(0, burst);
  for (int number = 0; number < burst; ++number)
    in_order += queue.take() == number ? 1 : 0;
  BOOST_TEST(heap::recover());
  BOOST_TEST(in_order == burst);
}

BOOST_AUTO_TEST_CASE(a_context_keeps_nothing_of_queues_and_schedulers_that_are_gone) {
  asio::io_context io;
  const std::size_t by_queues = kept_by([&] {
    std::deque<takt::blocking_queue<int>> queues;
    for (int i = 0; i < 2000; ++i)
      queues.emplace_back(io.get_executor());
  });
  BOOST_TEST(by_queues < a_little);
  const std::size_t by_schedulers = kept_by([&] {
    takt::virtual_time time{io};
    std::deque<takt::scheduler> schedulers;
    for (int i = 0; i < 200; ++i)
      schedulers.emplace_back(time);
  });
  BOOST_TEST(by_schedulers < 2000U);
}

BOOST_AUTO_TEST_CASE(the_wheel_frees_the_lanes_of_slots_that_have_thinned_out) {
  constexpr std::size_t slots = 300;
  asio::io_context io;
  takt::virtual_time time{io};
  takt::scheduler s{time};
  s.schedule(1s, holding());
  std::vector<std::size_t> order;
  const std::size_t kept = kept_by([&] {
    std::vector<takt::task<>> tasks(slots * 140);
    for (std::size_t i = 0; i < tasks.size(); ++i)
      tasks[i] = s.schedule(10s + 1100ms * (i % slots), [&order, i] { order.push_back(i); });
    for (std::size_t i = 0; i < tasks.size(); ++i)
      if (i % slots != 7 || i >= 10 * slots)
        tasks[i].cancel();
  });
  BOOST_TEST(kept < a_little / 8);
  time.advance(1h);
  BOOST_TEST(order.size() == 10U);
  BOOST_TEST(std::ranges::is_sorted(order));
}

BOOST_AUTO_TEST_SUITE_END()
