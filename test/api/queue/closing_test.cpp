// A closed queue has not ended while an element may still come back.

#include "support/queue_support.hpp"

#include <boost/asio/bind_executor.hpp>

#include <array>
#include <functional>
#include <future>
#include <stdexcept>

BOOST_AUTO_TEST_SUITE(closing)

using namespace queue_support;

/// A closed queue whose last element is on its way to the handler of `holder`.
struct fixture {
  fixture() {
    queue.put(make(1));
    queue.async_take(holder.handler());
    queue.close();
  }

  probe holder;
  probe next;
  asio::io_context io;
  item_queue queue{io.get_executor()};
};

BOOST_FIXTURE_TEST_CASE(an_asynchronous_taker_gets_the_element_that_comes_back, fixture) {
  queue.async_take(next.handler());
  holder.cancel();
  io.run();
  BOOST_TEST(holder.ended(aborted));
  BOOST_TEST(next.took(1));
}

BOOST_FIXTURE_TEST_CASE(an_asynchronous_taker_sees_the_end_once_it_is_delivered, fixture) {
  queue.async_take(next.handler());
  BOOST_TEST(!poll(io));
  BOOST_TEST(holder.took(1));
  BOOST_TEST(next.ended(closed));
}

BOOST_FIXTURE_TEST_CASE(a_thread_gets_the_element_that_comes_back, fixture) {
  auto taken = std::async(std::launch::async, [this] { return *queue.take(); });
  let_others_block();
  holder.cancel();
  BOOST_TEST(taken.get() == 1);
}

BOOST_FIXTURE_TEST_CASE(so_does_a_thread_with_a_timeout, fixture) {
  auto taken = std::async(std::launch::async, [this] { return queue.poll_for(1h).has_value(); });
  let_others_block();
  holder.cancel();
  BOOST_TEST(taken.get());
}

BOOST_FIXTURE_TEST_CASE(every_thread_sees_the_end_once_it_is_delivered, fixture) {
  std::array<std::future<item>, 3> takers;
  for (auto& taker : takers)
    taker = std::async(std::launch::async, [this] { return queue.take(); });
  let_others_block();
  io.run();
  for (auto& taker : takers)
    BOOST_CHECK_THROW((void)taker.get(), takt::closed_error);
}

BOOST_FIXTURE_TEST_CASE(remove_finds_it_empty_until_then_and_closed_afterwards, fixture) {
  BOOST_CHECK_THROW(queue.remove(), std::out_of_range);
  io.run();
  BOOST_CHECK_THROW(queue.remove(), takt::closed_error);
}

BOOST_AUTO_TEST_CASE(a_delay_queue_waits_for_what_a_closing_context_gives_back) {
  probe holder;
  probe next;
  asio::io_context io;
  item_delay_queue queue{io.get_executor()};
  queue.put(make(1), 0s);
  queue.close();
  {
    asio::io_context other;
    queue.async_take(asio::bind_executor(other, holder.handler()));
    queue.async_take(next.handler());
    BOOST_TEST(poll(io));
  }
  io.run();
  BOOST_TEST(next.took(1));
}

BOOST_AUTO_TEST_CASE(a_taker_waits_to_see_whether_a_drain_succeeds) {
  struct target {
    [[nodiscard]] int end() const { return 0; }
    void insert(int /*place*/, item&& /*value*/) const { on_insert(); }

    std::function<void()> on_insert;
  };
  for (const bool fails : {false, true}) {
    probe taker;
    asio::io_context io;
    item_queue queue{io.get_executor()};
    queue.put(make(1));
    queue.close();
    target sink{[&] {
      queue.async_take(taker.handler());
      if (fails)
        throw std::bad_alloc{};
    }};
    if (fails)
      BOOST_CHECK_THROW(queue.drain_to(sink), std::bad_alloc);
    else
      queue.drain_to(sink);
    BOOST_TEST(!poll(io));
    BOOST_TEST((fails ? taker.took(1) : taker.ended(closed)));
  }
}

BOOST_AUTO_TEST_SUITE_END()
