// Many elements that leave or come back out of turn: their order, and the work that it takes.

#include "support/queue_support.hpp"

#include <boost/asio/bind_executor.hpp>

#include <algorithm>
#include <bit>
#include <deque>
#include <numeric>
#include <random>
#include <set>

BOOST_AUTO_TEST_SUITE(large_queues)

using namespace queue_support;

constexpr std::size_t count = 2000;
constexpr std::size_t n_log_n = count * std::bit_width(count);

/// Counts its moves and comparisons.
struct counted {
  static inline std::size_t operations = 0;

  counted() = default;
  explicit counted(int value) : number(value) {}
  counted(counted&& other) noexcept : number(other.number) { ++operations; }

  int operator*() const { return number; }
  bool operator==(int value) const {
    ++operations;
    return number == value;
  }

  int number = 0;
};

numbers ascending() {
  numbers all(count);
  std::iota(all.begin(), all.end(), 0);
  return all;
}

/// Every number is on its way to the handler of the take with that index.
struct all_taken {
  all_taken() {
    for (const int number : ascending()) {
      queue.put(counted{number});
      queue.async_take(
          asio::bind_cancellation_slot(signals.emplace_back().slot(), [](error_code, counted) {}));
    }
    counted::operations = 0;
  }

  void give_back(int number) {
    signals[static_cast<std::size_t>(number)].emit(asio::cancellation_type::terminal);
  }

  std::deque<asio::cancellation_signal> signals;
  std::optional<asio::io_context> io{std::in_place};
  takt::blocking_queue<counted> queue{io->get_executor()};
};

BOOST_AUTO_TEST_CASE(cancelled_takes_give_back_cheaply_in_any_order) {
  std::vector<numbers> orders(3, ascending());
  std::ranges::reverse(orders[1]);
  std::ranges::shuffle(orders[2], std::mt19937{1});
  for (const numbers& order : orders) {
    all_taken with;
    for (const int number : order)
      with.give_back(number);
    BOOST_TEST(contents(with.queue) == ascending());
    BOOST_TEST(counted::operations < 4 * n_log_n);
  }
}

BOOST_FIXTURE_TEST_CASE(so_do_the_takes_of_a_closing_context, all_taken) {
  io.reset();
  BOOST_TEST(contents(queue) == ascending());
  BOOST_TEST(counted::operations < 4 * n_log_n);
}

BOOST_FIXTURE_TEST_CASE(elements_that_came_back_mix_with_every_other_call, all_taken) {
  std::mt19937 random{2};
  numbers order = ascending();
  std::ranges::shuffle(order, random);
  std::set<int> model;
  int fresh = count;
  for (const int number : order) {
    give_back(number);
    queue.put(counted{fresh});
    model.insert({number, fresh++});
    const int victim = static_cast<int>(random() % static_cast<unsigned>(fresh));
    BOOST_REQUIRE(queue.erase(victim) == (model.erase(victim) == 1));
    if (random() % 4 == 0)
      BOOST_REQUIRE(*queue.remove() == model.extract(model.begin()).value());
  }
  BOOST_TEST(contents(queue) == numbers(model.begin(), model.end()));
}

BOOST_AUTO_TEST_CASE(erasing_near_the_head_of_a_delay_queue_does_not_visit_the_rest) {
  takt::delay_queue<counted> queue;
  numbers order = ascending();
  std::ranges::shuffle(order, std::mt19937{3});
  for (const int number : order)
    queue.put(counted{number}, 1h * number);
  counted::operations = 0;
  for (const int number : ascending())
    BOOST_REQUIRE(queue.erase(number ^ 1));
  BOOST_TEST(counted::operations < 4 * n_log_n);
}

BOOST_AUTO_TEST_CASE(erase_takes_the_earliest_of_many_equal_elements) {
  struct labelled {
    bool operator==(int value) const { return kind == value; }
    int kind;
    int hours;
  };
  std::mt19937 random{4};
  numbers order = ascending();
  std::ranges::shuffle(order, random);
  takt::delay_queue<labelled> queue;
  std::vector<labelled> model(count);
  for (const int hours : order) {
    const labelled element{static_cast<int>(random() % 50), hours};
    queue.put(model[static_cast<std::size_t>(hours)] = element, 1h * hours);
  }
  while (!model.empty()) {
    BOOST_REQUIRE(queue.element().hours == model.front().hours);
    const int kind = model[random() % model.size()].kind;
    BOOST_REQUIRE(queue.erase(kind));
    model.erase(std::ranges::find(model, kind, &labelled::kind));
  }
}

BOOST_AUTO_TEST_CASE(of_many_contexts_each_takes_only_its_own_calls_with_it) {
  std::deque<probe> calls(40);
  asio::io_context io;
  item_queue queue{io.get_executor()};
  std::vector<std::optional<asio::io_context>> others(calls.size() / 2);
  for (auto& other : others)
    other.emplace();
  for (std::size_t i = 0; i < calls.size(); ++i)
    queue.async_take(asio::bind_executor(*others[i % others.size()], calls[i].handler()));
  for (std::size_t i = 1; i < others.size(); i += 2)
    others[i].reset();
  for (std::size_t i = 0; i < calls.size(); i += 2) {
    queue.put(make(static_cast<int>(i)));
    poll(*others[i % others.size()]);
    BOOST_TEST(calls[i].took(static_cast<int>(i)));
  }
  BOOST_TEST(!poll(io));
}

BOOST_AUTO_TEST_SUITE_END()
