#include "support/queue_support.hpp"
#include "support/skip.hpp"

#include <algorithm>
#include <future>
#include <limits>
#include <random>
#include <stdexcept>
#include <string>

#ifdef __linux__
#include <sys/resource.h>
#endif

BOOST_AUTO_TEST_SUITE(delays)

using namespace queue_support;
using steady = std::chrono::steady_clock;

BOOST_AUTO_TEST_CASE(what_is_not_due_is_seen_but_not_taken) {
  takt::delay_queue<std::string> queue;
  queue.add("later", 2h);
  BOOST_TEST(queue.offer("sooner", 1h));
  BOOST_TEST(queue.size() == 2U);
  BOOST_TEST(queue.peek().value() == "sooner");
  BOOST_TEST(queue.element() == "sooner");
  BOOST_TEST(!queue.poll());
  BOOST_TEST(!queue.poll_for(1ms));
  BOOST_CHECK_THROW(queue.remove(), std::out_of_range);

  queue.put("now", 0s);
  std::vector<std::string> drained;
  BOOST_TEST(queue.drain_to(drained) == 1U);
  BOOST_TEST(drained.front() == "now");
  BOOST_TEST(queue.erase("sooner"));
  BOOST_TEST(queue.element() == "later");
  queue.clear();
  BOOST_TEST(queue.empty());
}

BOOST_AUTO_TEST_CASE(erase_removes_the_earliest_match) {
  takt::delay_queue<std::string> queue;
  queue.put("other", 1h);
  queue.put("twin", 4h);
  queue.put("twin", 2h);
  queue.put("between", 3h);
  BOOST_TEST(queue.erase("twin"));
  BOOST_TEST(queue.erase("other"));
  BOOST_TEST(!queue.erase("other"));
  BOOST_TEST(queue.element() == "between");
}

BOOST_AUTO_TEST_CASE(the_order_is_by_due_time_and_then_by_arrival) {
  // Saturated delays are the one way to get an exact tie.
  const std::vector<takt::time_span> spans{1h, 2h, std::chrono::hours::max()};
  takt::delay_queue<std::string> queue;
  std::vector<std::vector<std::string>> groups(spans.size());
  std::mt19937 random{2};
  for (int i = 0; i < 200; ++i) {
    const std::size_t group = random() % spans.size();
    queue.put(groups[group].emplace_back(std::to_string(i)), spans[group]);
  }
  for (const auto& group : groups) {
    for (const std::string& expected : group) {
      BOOST_REQUIRE(queue.element() == expected);
      queue.erase(expected);
    }
  }
}

BOOST_AUTO_TEST_CASE(a_negative_delay_is_zero_a_huge_one_never_ends_and_a_nan_is_refused) {
  using seconds = std::chrono::duration<double>;
  item_delay_queue queue;
  queue.put(make(1), std::chrono::hours::max());
  queue.put(make(2), 0s);
  queue.put(make(3), std::chrono::hours::min());
  queue.put(make(4), seconds{std::numeric_limits<double>::infinity()});
  BOOST_CHECK_THROW(queue.put(make(5), seconds{std::numeric_limits<double>::quiet_NaN()}),
                    std::invalid_argument);
  BOOST_TEST(contents(queue) == (numbers{2, 3}));
  BOOST_TEST(!queue.poll_for(1ms));
  BOOST_TEST(queue.size() == 2U);
}

BOOST_AUTO_TEST_CASE(a_take_is_never_early) {
  asio::io_context io;
  item_delay_queue queue{io.get_executor()};
  const auto start = steady::now();
  queue.put(make(1), 5ms);
  queue.put(make(2), 10ms);
  queue.put(make(3), 15ms);
  BOOST_TEST(*queue.take() == 1);
  BOOST_TEST((steady::now() - start >= 5ms));
  BOOST_TEST(*queue.poll_for(1h).value() == 2);
  BOOST_TEST((steady::now() - start >= 10ms));
  probe taker;
  queue.async_take(taker.handler());
  io.run();
  BOOST_TEST(taker.took(3));
  BOOST_TEST((steady::now() - start >= 15ms));
}

BOOST_AUTO_TEST_CASE(a_capacity_counts_what_is_not_due) {
  asio::io_context io;
  item_delay_queue queue{io.get_executor(), 1};
  queue.put(make(1), 1h);
  BOOST_TEST(!queue.offer_for(make(2), 0s, 1ms));
  probe putter;
  item second = make(2);
  queue.async_put_from(second, 0s, putter.handler());
  queue.clear();
  io.run();
  BOOST_TEST(putter.ended(success));
  BOOST_TEST(contents(queue) == numbers{2});
}

BOOST_AUTO_TEST_CASE(an_earlier_element_wakes_a_blocked_taker) {
  item_delay_queue queue;
  queue.put(make(1), 1h);
  auto taken = std::async(std::launch::async, [&queue] { return *queue.take(); });
  let_others_block();
  queue.put(make(2), 1ms);
  BOOST_TEST(taken.get() == 2);
}

BOOST_AUTO_TEST_CASE(an_earlier_element_wakes_an_asynchronous_taker) {
  asio::io_context io;
  item_delay_queue queue{io.get_executor()};
  queue.put(make(1), 1h);
  probe taker;
  probe putter;
  queue.async_take(taker.handler());
  BOOST_TEST(poll(io));
  queue.async_put(make(2), 1ms, putter.handler());
  io.run();
  BOOST_TEST(taker.took(2));
}

BOOST_AUTO_TEST_CASE(a_taker_that_leaves_hands_on_the_watch) {
  item_delay_queue queue;
  std::stop_source source;
  const auto first = std::async(std::launch::async, [&] { queue.take(source.get_token()); });
  let_others_block();
  auto second = std::async(std::launch::async, [&queue] { return *queue.take(); });
  let_others_block();
  queue.put(make(1), 20ms);
  queue.put(make(1), 20ms); // In case the first is slow to be stopped.
  source.request_stop();
  BOOST_TEST(second.get() == 1);
  first.wait();
}

BOOST_AUTO_TEST_CASE(a_blocked_taker_does_not_depend_on_the_context) {
  asio::io_context io;
  item_delay_queue queue{io.get_executor()};
  probe taker;
  queue.async_take(taker.handler());
  queue.put(make(1), 1ms);
  queue.put(make(2), 2ms);
  const int taken = *queue.take();
  io.run();
  BOOST_TEST(taker.took(3 - taken));
}

#ifdef __linux__
BOOST_AUTO_TEST_CASE(each_element_wakes_one_taker_and_nothing_polls) {
  constexpr long takers = 24;
  const auto sleeps_of_this_thread = [] {
    rusage usage{};
    getrusage(RUSAGE_THREAD, &usage);
    return usage.ru_nvcsw;
  };
  item_delay_queue queue;
  std::vector<std::future<long>> counts;
  counts.reserve(takers);
  for (int i = 0; i < takers; ++i) {
    counts.push_back(std::async(std::launch::async, [&] {
      const long before = sleeps_of_this_thread();
      queue.take();
      return sleeps_of_this_thread() - before;
    }));
  }
  let_others_block();
  for (int i = 1; i <= takers; ++i)
    queue.put(make(i), i * 3ms);
  long sleeps = 0;
  for (auto& count : counts)
    sleeps += count.get();
  // Each sleeps in line, and then as the first. Waking all would make it twelve times on average.
  BOOST_TEST(sleeps < 6 * takers);
}
#else
TAKT_SKIPPED_TEST(each_element_wakes_one_taker_and_nothing_polls, "it needs Linux's RUSAGE_THREAD")
#endif

BOOST_AUTO_TEST_CASE(asynchronous_takers_share_one_timer) {
  asio::io_context io;
  item_delay_queue queue{io.get_executor()};
  std::vector<probe> takers(10);
  for (probe& taker : takers)
    queue.async_take(taker.handler());
  queue.put(make(1), 10ms);
  std::size_t handlers = 0;
  while (takers.front().waits())
    handlers += io.run_one();
  BOOST_TEST(handlers + io.poll() <= 2U);
  BOOST_TEST(std::ranges::count_if(takers, &probe::waits) == 9);
  queue.close();
  io.run();
  BOOST_TEST(takers.back().ended(closed));
}

BOOST_AUTO_TEST_CASE(without_a_taker_the_context_is_free_to_end) {
  asio::io_context io;
  item_delay_queue queue{io.get_executor()};
  queue.put(make(1), 1h);
  BOOST_TEST(!poll(io));
  probe taker;
  queue.async_take(taker.handler());
  BOOST_TEST(poll(io));
  taker.cancel();
  io.run();
  BOOST_TEST(taker.ended(aborted));
  BOOST_TEST(queue.size() == 1U);
}

BOOST_AUTO_TEST_CASE(after_close_what_is_left_still_comes_at_its_time) {
  item_delay_queue queue;
  const auto start = steady::now();
  queue.put(make(1), 5ms);
  queue.close();
  BOOST_CHECK_THROW(queue.put(make(2), 0s), takt::closed_error);
  BOOST_TEST(*queue.take() == 1);
  BOOST_TEST((steady::now() - start >= 5ms));
  BOOST_CHECK_THROW(queue.take(), takt::closed_error);
}

BOOST_AUTO_TEST_CASE(clearing_a_closed_queue_releases_its_takers) {
  item_delay_queue queue;
  queue.put(make(1), 1h);
  queue.close();
  auto taken = std::async(std::launch::async, [&queue] { queue.take(); });
  let_others_block();
  queue.clear();
  BOOST_CHECK_THROW(taken.get(), takt::closed_error);
}

BOOST_AUTO_TEST_CASE(a_cancelled_take_returns_its_element_to_its_place) {
  asio::io_context io;
  item_delay_queue queue{io.get_executor()};
  probe taker;
  queue.put(make(1), 0s);
  queue.async_take(taker.handler());
  queue.put(make(2), 0s);
  taker.cancel();
  io.run();
  BOOST_TEST(taker.ended(aborted));
  BOOST_TEST(contents(queue) == (numbers{1, 2}));
}

BOOST_AUTO_TEST_SUITE_END()
