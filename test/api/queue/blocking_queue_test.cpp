#include "support/queue_support.hpp"

#include <algorithm>
#include <deque>
#include <future>
#include <iterator>
#include <limits>
#include <random>
#include <set>
#include <stdexcept>
#include <stop_token>
#include <string>

BOOST_AUTO_TEST_SUITE(blocking_calls)

using namespace queue_support;

BOOST_AUTO_TEST_CASE(every_insert_and_take_keeps_the_order) {
  item_queue queue;
  queue.add(make(1));
  BOOST_TEST(queue.offer(make(2)));
  queue.put(make(3));
  BOOST_TEST(queue.offer_for(make(4), 0s));
  BOOST_TEST(queue.size() == 4U);
  BOOST_TEST(*queue.remove() == 1);
  BOOST_TEST(*queue.poll().value() == 2);
  BOOST_TEST(*queue.take() == 3);
  BOOST_TEST(*queue.poll_for(0s).value() == 4);
  BOOST_TEST(queue.empty());
}

BOOST_AUTO_TEST_CASE(capacity_must_be_positive) {
  asio::io_context io;
  BOOST_CHECK_THROW(item_queue{0}, std::invalid_argument);
  BOOST_CHECK_THROW(item_queue{-1}, std::invalid_argument);
  BOOST_CHECK_THROW((item_queue{io.get_executor(), 0U}), std::invalid_argument);
  BOOST_CHECK_THROW(item_delay_queue{0}, std::invalid_argument);
}

BOOST_AUTO_TEST_CASE(capacity_is_reported_and_not_allocated_up_front) {
  constexpr std::size_t huge = item_queue::unbounded / 2;
  item_queue bounded{huge};
  item_queue unbounded;
  bounded.put(make(1));
  unbounded.put(make(1));
  BOOST_TEST(bounded.capacity() == huge);
  BOOST_TEST(bounded.remaining_capacity() == huge - 1);
  BOOST_TEST(unbounded.remaining_capacity() == item_queue::unbounded);
}

BOOST_AUTO_TEST_CASE(a_full_queue_leaves_the_argument_alone) {
  item_queue queue{1};
  queue.put(make(1));
  item kept = make(2);
  // NOLINTBEGIN(bugprone-use-after-move): the point of the test
  BOOST_CHECK_THROW(queue.add(std::move(kept)), std::length_error);
  BOOST_TEST(!queue.offer(std::move(kept)));
  BOOST_TEST(!queue.offer_for(std::move(kept), 1ms));
  queue.close();
  BOOST_CHECK_THROW(queue.put(std::move(kept)), takt::closed_error);
  BOOST_TEST(*kept == 2);
  // NOLINTEND(bugprone-use-after-move)
  BOOST_TEST(queue.remaining_capacity() == 0U);
}

BOOST_AUTO_TEST_CASE(an_argument_of_another_type_is_converted_only_on_success) {
  takt::blocking_queue<std::shared_ptr<int>> queue{1};
  queue.put(make(1));
  item kept = make(2);
  BOOST_TEST(!queue.offer(std::move(kept)));
  BOOST_TEST(*kept == 2); // NOLINT(bugprone-use-after-move)
}

BOOST_AUTO_TEST_CASE(an_empty_queue_throws_or_reports) {
  takt::blocking_queue<std::string> queue;
  BOOST_CHECK_THROW(queue.remove(), std::out_of_range);
  BOOST_CHECK_THROW(static_cast<void>(queue.element()), std::out_of_range);
  BOOST_TEST(!queue.poll());
  BOOST_TEST(!queue.peek());
  BOOST_TEST(!queue.poll_for(-1s));
}

BOOST_AUTO_TEST_CASE(looking_copies_and_so_does_inserting_an_lvalue) {
  takt::blocking_queue<std::string> queue;
  std::string text = "first";
  queue.put(text);
  queue.put("second");
  queue.put({'a', 'b'});
  BOOST_TEST(text == "first");
  BOOST_TEST(queue.element() == "first");
  BOOST_TEST(queue.peek().value() == "first");
  BOOST_TEST(queue.erase("second"));
  std::set<std::string> rest;
  BOOST_TEST(queue.drain_to(rest) == 2U);
  BOOST_TEST((rest == std::set<std::string>{"ab", "first"}));
}

BOOST_AUTO_TEST_CASE(a_negative_count_drains_nothing_and_the_largest_drains_all) {
  enum : unsigned char { two = 2 };
  item_queue queue;
  for (int number = 0; number < 1000; ++number)
    queue.put(make(number));
  std::vector<item> drained;
  BOOST_TEST(queue.drain_to(drained, -3) == 0U);
  BOOST_TEST(queue.drain_to(std::back_inserter(drained), std::numeric_limits<long>::min()) == 0U);
  BOOST_TEST(queue.drain_to(drained, two) == 2U);
  BOOST_TEST(queue.drain_to(drained, queue.remaining_capacity()) == 998U);
}

BOOST_AUTO_TEST_CASE(elements_need_no_default_constructor_or_assignment) {
  struct ticket {
    explicit ticket(int value) : number(value) {}
    ticket(ticket&&) = default;
    bool operator==(const ticket&) const = default;
    const int number;
  };
  takt::delay_queue<ticket> queue;
  for (const int number : {1, 2, 3})
    queue.put(ticket{number}, 0s);
  BOOST_TEST(queue.erase(ticket{1}));
  BOOST_TEST(queue.take().number == 2);
  BOOST_TEST(queue.poll().value().number == 3);
}

BOOST_AUTO_TEST_CASE(a_timeout_is_never_early) {
  item_queue queue{1};
  const auto start = std::chrono::steady_clock::now();
  BOOST_TEST(!queue.poll_for(0.01s));
  queue.put(make(1));
  BOOST_TEST(!queue.offer_for(make(2), 10ms));
  BOOST_TEST((std::chrono::steady_clock::now() - start >= 20ms));
}

BOOST_AUTO_TEST_CASE(huge_timeouts_wait_and_a_nan_is_refused) {
  using seconds = std::chrono::duration<double>;
  item_queue queue{1};
  for (const takt::time_span timeout :
       {takt::time_span{std::chrono::hours::max()}, takt::time_span{takt::duration::max() - 1ns},
        takt::time_span{seconds{std::numeric_limits<double>::infinity()}}}) {
    auto taken = std::async(std::launch::async, [&] { return queue.poll_for(timeout); });
    let_others_block();
    queue.put(make(1));
    BOOST_TEST(taken.get().has_value());
  }
  const seconds nan{std::numeric_limits<double>::quiet_NaN()};
  BOOST_CHECK_THROW(queue.offer_for(make(1), nan), std::invalid_argument);
  BOOST_TEST(queue.empty());
}

BOOST_AUTO_TEST_CASE(every_way_of_making_room_wakes_a_putter) {
  using queue_type = takt::blocking_queue<std::string>;
  const std::initializer_list<void (*)(queue_type&)> ways{
      [](queue_type& queue) { queue.take(); }, [](queue_type& queue) { queue.erase("old"); },
      [](queue_type& queue) { queue.clear(); },
      [](queue_type& queue) {
        std::set<std::string> drained;
        queue.drain_to(drained);
      }};
  for (const auto make_room : ways) {
    queue_type queue{1};
    queue.put("old");
    std::jthread putter{[&queue] { queue.put("new"); }};
    let_others_block();
    make_room(queue);
    putter.join();
    BOOST_TEST(queue.remove() == "new");
  }
}

BOOST_AUTO_TEST_CASE(room_for_several_wakes_them_all) {
  item_queue queue{3};
  std::vector<std::jthread> putters;
  for (int i = 0; i < 3; ++i)
    queue.put(make(0));
  putters.reserve(3);
  for (int i = 0; i < 3; ++i)
    putters.emplace_back([&queue] { queue.put(make(1)); });
  let_others_block();
  queue.clear();
  putters.clear();
  BOOST_TEST(contents(queue) == (numbers{1, 1, 1}));
}

BOOST_AUTO_TEST_CASE(after_close_takers_get_what_is_left) {
  item_queue queue;
  queue.put(make(1));
  BOOST_TEST(!queue.is_closed());
  queue.close();
  queue.close();
  BOOST_TEST(queue.is_closed());
  BOOST_CHECK_THROW(queue.add(make(2)), takt::closed_error);
  BOOST_TEST(!queue.offer(make(2)));
  BOOST_TEST(!queue.offer_for(make(2), 1h));
  BOOST_TEST(*queue.take() == 1);
  BOOST_CHECK_THROW(queue.remove(), takt::closed_error);
  BOOST_CHECK_EXCEPTION(queue.take(), takt::closed_error, [](const auto& error) {
    return error.code() == closed &&
           std::string{error.what()}.starts_with("takt: the queue is closed");
  });
  BOOST_TEST(!queue.poll_for(1h));
}

BOOST_AUTO_TEST_CASE(close_wakes_every_blocked_thread) {
  item_queue empty;
  item_queue full{1};
  full.put(make(1));
  std::vector<std::future<void>> calls;
  for (int i = 0; i < 3; ++i) {
    calls.push_back(std::async(std::launch::async, [&empty] { empty.take(); }));
    calls.push_back(std::async(std::launch::async, [&full] { full.put(make(2)); }));
  }
  let_others_block();
  empty.close();
  full.close();
  for (auto& call : calls)
    BOOST_CHECK_THROW(call.get(), takt::closed_error);
  BOOST_TEST(contents(full) == numbers{1});
}

BOOST_AUTO_TEST_CASE(a_stop_interrupts_every_blocking_call) {
  item_queue empty;
  item_queue full{1};
  full.put(make(1));
  item first = make(2);
  item second = make(3);
  std::stop_source source;
  const auto stop = source.get_token();
  std::vector<std::future<void>> calls;
  const auto start = [&calls](auto call) { calls.push_back(std::async(std::launch::async, call)); };
  start([&] { empty.take(stop); });
  start([&] { static_cast<void>(empty.poll_for(1h, stop)); });
  start([&] { full.put(std::move(first), stop); });
  start([&] { full.offer_for(std::move(second), 1h, stop); });
  let_others_block();
  source.request_stop();
  for (auto& call : calls)
    BOOST_CHECK_THROW(call.get(), takt::cancelled_error);
  BOOST_TEST((first && second));
}

BOOST_AUTO_TEST_CASE(a_stop_wins_even_if_there_is_no_need_to_wait) {
  item_queue queue;
  queue.put(make(1));
  std::stop_source source;
  source.request_stop();
  BOOST_CHECK_THROW(queue.take(source.get_token()), takt::cancelled_error);
  BOOST_CHECK_THROW(queue.put(make(2), source.get_token()), takt::cancelled_error);
  BOOST_TEST(contents(queue) == numbers{1});
}

BOOST_AUTO_TEST_CASE(random_calls_agree_with_a_deque) {
  constexpr std::size_t capacity = 37;
  takt::blocking_queue<std::string> queue{capacity};
  std::deque<std::string> model;
  std::mt19937 random{1};
  for (int step = 0; step < 5000; ++step) {
    const std::string value = std::to_string(random() % 20);
    const auto choice = random() % 200;
    if (choice < 125) {
      BOOST_REQUIRE(queue.offer(value) == (model.size() < capacity));
      if (model.size() < capacity)
        model.push_back(value);
    } else if (choice < 160) {
      const auto match = std::ranges::find(model, value);
      BOOST_REQUIRE(queue.erase(value) == (match != model.end()));
      if (match != model.end())
        model.erase(match);
    } else if (choice < 199) {
      const std::size_t most = random() % 5;
      std::vector<std::string> drained;
      BOOST_REQUIRE(queue.drain_to(std::back_inserter(drained), most) ==
                    std::min(most, model.size()));
      for (const std::string& head : drained) {
        BOOST_REQUIRE(head == model.front());
        model.pop_front();
      }
    } else {
      queue.clear();
      model.clear();
    }
    BOOST_REQUIRE(queue.size() == model.size());
  }
}

BOOST_AUTO_TEST_SUITE_END()
