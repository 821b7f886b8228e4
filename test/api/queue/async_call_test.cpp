#include "support/queue_support.hpp"

#include <algorithm>
#include <array>
#include <future>
#include <stdexcept>
#include <string>

BOOST_AUTO_TEST_SUITE(async_calls)

using namespace queue_support;

struct fixture {
  std::array<probe, 3> calls;
  asio::io_context io;
  item_queue queue{io.get_executor(), 2};

  void fill() {
    queue.put(make(1));
    queue.put(make(2));
  }
};

BOOST_AUTO_TEST_CASE(they_need_an_executor) {
  item_queue queue;
  probe call;
  item kept = make(1);
  const auto names_the_cause = [](const std::logic_error& error) {
    return std::string{error.what()}.find("constructed with an executor") != std::string::npos;
  };
  BOOST_TEST(!queue.get_executor());
  BOOST_CHECK_EXCEPTION(queue.async_take(call.handler()), std::logic_error, names_the_cause);
  BOOST_CHECK_EXCEPTION(queue.async_put(std::move(kept), call.handler()), std::logic_error,
                        names_the_cause);
  BOOST_TEST(*kept == 1); // NOLINT(bugprone-use-after-move)
}

BOOST_FIXTURE_TEST_CASE(none_completes_inline, fixture) {
  BOOST_TEST((queue.get_executor() == asio::any_io_executor{io.get_executor()}));
  asio::post(io, [this] {
    queue.async_put(make(1), calls[0].handler());
    queue.async_take(calls[1].handler());
    queue.close();
    queue.async_take(calls[2].handler());
    BOOST_TEST(std::ranges::all_of(calls, &probe::waits));
  });
  io.run();
  BOOST_TEST(calls[0].ended(success));
  BOOST_TEST(calls[1].took(1));
  BOOST_TEST(calls[2].ended(closed));
}

BOOST_FIXTURE_TEST_CASE(takers_are_served_in_order_and_keep_the_context_running, fixture) {
  BOOST_TEST(!poll(io));
  for (probe& call : calls)
    queue.async_take(call.handler());
  BOOST_TEST(poll(io));
  for (const int number : {1, 2, 3})
    queue.add(make(number)); // Each goes straight to a taker, so the capacity is no obstacle.
  BOOST_TEST(!poll(io));
  BOOST_TEST((calls[0].took(1) && calls[1].took(2) && calls[2].took(3)));
}

BOOST_FIXTURE_TEST_CASE(putters_are_served_in_order, fixture) {
  fill();
  int number = 3;
  for (probe& call : calls)
    queue.async_put(make(number++), call.handler());
  BOOST_TEST(poll(io));
  BOOST_TEST(calls[0].waits());
  BOOST_TEST(contents(queue) == (numbers{1, 2, 3, 4, 5}));
  BOOST_TEST(!poll(io));
  BOOST_TEST(calls[2].ended(success));
}

BOOST_FIXTURE_TEST_CASE(they_wake_blocked_threads, fixture) {
  auto taken = std::async(std::launch::async, [this] { return *queue.take(); });
  let_others_block();
  queue.async_put(make(7), calls[0].handler());
  BOOST_TEST(taken.get() == 7);

  fill();
  std::jthread putter{[this] { queue.put(make(3)); }};
  let_others_block();
  queue.async_take(calls[1].handler());
  putter.join();
  io.run();
  BOOST_TEST(calls[1].took(1));
  BOOST_TEST(contents(queue) == (numbers{2, 3}));
}

BOOST_FIXTURE_TEST_CASE(close_fails_waiting_putters_and_the_source_is_kept, fixture) {
  fill();
  item waiting = make(3);
  item late = make(4);
  queue.async_put_from(waiting, calls[0].handler());
  queue.async_put(make(5), calls[1].handler());
  queue.close();
  queue.async_put(std::move(late), calls[2].handler());
  io.run();
  for (const probe& call : calls)
    BOOST_TEST(call.ended(closed));
  BOOST_TEST((waiting && late)); // NOLINT(bugprone-use-after-move)
  BOOST_TEST(contents(queue) == (numbers{1, 2}));
}

BOOST_FIXTURE_TEST_CASE(a_cancelled_put_inserts_nothing, fixture) {
  fill();
  item kept = make(3);
  item moved = make(5);
  queue.async_put_from(kept, calls[0].handler());
  queue.async_put(make(4), calls[1].handler());
  queue.async_put_from(moved, calls[2].handler());
  calls[0].cancel();
  calls[1].cancel();
  BOOST_TEST(contents(queue) == (numbers{1, 2, 5}));
  io.run();
  BOOST_TEST((calls[0].ended(aborted) && calls[1].ended(aborted) && calls[2].ended(success)));
  BOOST_TEST((kept && !moved));
}

BOOST_FIXTURE_TEST_CASE(a_put_that_has_inserted_says_so_despite_a_cancellation, fixture) {
  queue.async_put(make(1), calls[0].handler());
  calls[0].cancel();
  io.run();
  BOOST_TEST(calls[0].ended(success));
  BOOST_TEST(contents(queue) == numbers{1});
}

BOOST_FIXTURE_TEST_CASE(every_kind_of_cancellation_ends_a_waiting_take, fixture) {
  for (probe& call : calls)
    queue.async_take(call.handler());
  calls[0].signal.emit(asio::cancellation_type::none);
  calls[1].signal.emit(asio::cancellation_type::total);
  calls[2].signal.emit(asio::cancellation_type::partial);
  calls[2].cancel();
  queue.put(make(1));
  io.run();
  BOOST_TEST((calls[0].took(1) && calls[1].ended(aborted) && calls[2].ended(aborted)));
  BOOST_TEST(!calls[0].signal.slot().has_handler());
}

BOOST_FIXTURE_TEST_CASE(a_take_cancelled_before_its_upcall_passes_the_element_on, fixture) {
  queue.async_take(calls[0].handler());
  queue.async_take(calls[1].handler());
  queue.put(make(1));
  calls[0].cancel();
  io.run();
  BOOST_TEST(calls[0].ended(aborted));
  BOOST_TEST(calls[1].took(1));
}

BOOST_AUTO_TEST_CASE(elements_that_come_back_keep_their_order_even_in_a_full_queue) {
  std::array<std::size_t, 3> order{0, 1, 2};
  do {
    fixture with;
    for (probe& call : with.calls)
      with.queue.async_take(call.handler());
    for (const int number : {1, 2, 3, 4, 5})
      with.queue.add(make(number));
    for (const std::size_t index : order)
      with.calls[index].cancel();
    BOOST_TEST(with.queue.remaining_capacity() == 0U);
    BOOST_TEST(!with.queue.offer(make(6)));
    BOOST_TEST(contents(with.queue) == (numbers{1, 2, 3, 4, 5}));
  } while (std::ranges::next_permutation(order).found);
}

BOOST_FIXTURE_TEST_CASE(an_element_can_come_back_after_clear_and_close, fixture) {
  fill();
  queue.async_take(calls[0].handler());
  queue.clear();
  queue.close();
  calls[0].cancel();
  BOOST_TEST(contents(queue) == numbers{1});
}

BOOST_AUTO_TEST_CASE(an_lvalue_is_copied_at_the_call) {
  asio::io_context io;
  takt::blocking_queue<std::string> queue{io.get_executor(), 1};
  std::array<probe, 2> calls;
  std::string text = "second";
  queue.async_put("first", calls[0].handler());
  queue.async_put(text, calls[1].handler());
  BOOST_TEST(std::exchange(text, "changed") == "second");
  BOOST_TEST(queue.remove() == "first");
  BOOST_TEST(queue.remove() == "second");
}

BOOST_AUTO_TEST_SUITE_END()
