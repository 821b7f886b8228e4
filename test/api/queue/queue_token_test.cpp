#include "support/queue_support.hpp"

#include <boost/asio/as_tuple.hpp>
#include <boost/asio/bind_allocator.hpp>
#include <boost/asio/bind_executor.hpp>
#include <boost/asio/co_spawn.hpp>
#include <boost/asio/deferred.hpp>
#include <boost/asio/strand.hpp>
#include <boost/asio/use_awaitable.hpp>
#include <boost/asio/use_future.hpp>

#include <exception>
#include <string>
#include <tuple>

BOOST_AUTO_TEST_SUITE(completion_tokens)

using namespace queue_support;

/// Gives both queues the same calls.
template <class Queue, auto... Delay>
struct fixture {
  auto put(int number, auto&& token) {
    return queue.async_put(make(number), takt::duration{Delay}...,
                           std::forward<decltype(token)>(token));
  }

  auto put_from(item& source, auto&& token) {
    return queue.async_put_from(source, takt::duration{Delay}...,
                                std::forward<decltype(token)>(token));
  }

  auto take(auto&& token) { return queue.async_take(std::forward<decltype(token)>(token)); }

  asio::io_context io;
  Queue queue{io.get_executor(), 1};
};

struct fifo : fixture<item_queue> {};
struct delayed : fixture<item_delay_queue, 1000> {};
using queues = std::tuple<fifo, delayed>;

BOOST_AUTO_TEST_CASE_TEMPLATE(use_future, Fixture, queues) {
  Fixture with;
  item refused = make(2);
  auto taken = with.take(asio::use_future);
  auto put = with.put(1, asio::use_future);
  with.queue.close();
  auto late = with.put_from(refused, asio::use_future);
  with.io.run();
  put.get();
  BOOST_TEST(*taken.get() == 1);
  BOOST_CHECK_EXCEPTION(late.get(), boost::system::system_error,
                        [](const auto& error) { return error.code() == closed; });
}

template <class Fixture>
asio::awaitable<void> produce(Fixture& with) {
  item third = make(3);
  co_await with.put(1, asio::use_awaitable);
  const auto [error] = co_await with.put(2, asio::as_tuple(asio::use_awaitable));
  BOOST_TEST(!error);
  co_await with.put_from(third, asio::use_awaitable);
  with.queue.close();
}

template <class Fixture>
asio::awaitable<void> consume(Fixture& with, numbers& seen) {
  const item first = co_await with.take(asio::use_awaitable);
  seen.push_back(*first);
  for (;;) {
    const auto [error, value] = co_await with.take(asio::as_tuple(asio::use_awaitable));
    if (error == closed)
      co_return;
    seen.push_back(*value);
  }
}

BOOST_AUTO_TEST_CASE_TEMPLATE(use_awaitable_and_as_tuple, Fixture, queues) {
  Fixture with;
  numbers seen;
  int finished = 0;
  const auto count = [&finished](const std::exception_ptr& error) { finished += error ? 0 : 1; };
  asio::co_spawn(with.io, produce(with), count);
  asio::co_spawn(with.io, consume(with, seen), count);
  with.io.run();
  BOOST_TEST(finished == 2);
  BOOST_TEST(seen == (numbers{1, 2, 3}));
}

BOOST_AUTO_TEST_CASE_TEMPLATE(deferred_starts_nothing_until_it_is_launched, Fixture, queues) {
  Fixture with;
  probe putter;
  probe taker;
  auto put = with.put(1, asio::deferred);
  auto take = with.take(asio::deferred);
  BOOST_TEST(!poll(with.io));
  BOOST_TEST(with.queue.empty());
  std::move(take)(taker.handler());
  std::move(put)(putter.handler());
  with.io.restart();
  with.io.run();
  BOOST_TEST((putter.ended(success) && taker.took(1)));
}

BOOST_AUTO_TEST_CASE(a_deferred_put_can_be_launched_twice) {
  asio::io_context io;
  takt::blocking_queue<std::string> queue{io.get_executor()};
  probe first;
  probe second;
  auto put = queue.async_put("again", asio::deferred);
  put(first.handler());
  put(second.handler());
  BOOST_TEST(queue.remove() == "again");
  BOOST_TEST(queue.remove() == "again");
}

BOOST_AUTO_TEST_CASE_TEMPLATE(bind_executor_decides_where_and_holds_work_there, Fixture, queues) {
  asio::io_context other;
  const auto strand = asio::make_strand(other);
  Fixture with;
  int on_strand = 0;
  auto handler = asio::bind_executor(strand, [&](error_code error, item = {}) {
    on_strand += !error && strand.running_in_this_thread() ? 1 : 0;
  });
  with.take(handler);
  BOOST_TEST(poll(other));
  with.put(1, handler);
  BOOST_TEST(!with.io.stopped());
  with.io.run();
  BOOST_TEST(on_strand == 0);
  other.run();
  BOOST_TEST(on_strand == 2);
}

BOOST_AUTO_TEST_CASE_TEMPLATE(bind_allocator_is_used_and_repaid_first, Fixture, queues) {
  Fixture with;
  allocations log;
  numbers live_at_upcall;
  auto handler = asio::bind_allocator(counting_allocator<void>{log}, [&](error_code, item = {}) {
    live_at_upcall.push_back(log.live);
  });
  with.put(1, handler);
  BOOST_TEST(log.live > 0);
  with.io.run();
  with.take(handler);
  BOOST_TEST(log.live > 0);
  with.io.restart();
  with.io.run();
  BOOST_TEST(live_at_upcall == (numbers{0, 0}));
}

BOOST_AUTO_TEST_CASE_TEMPLATE(a_cancellation_slot_ends_a_waiting_put, Fixture, queues) {
  Fixture with;
  probe first;
  probe second;
  with.put(1, first.handler());
  with.put(2, second.handler());
  second.cancel();
  with.io.run();
  BOOST_TEST((first.ended(success) && second.ended(aborted)));
  BOOST_TEST(with.queue.size() == 1U);
}

BOOST_AUTO_TEST_SUITE_END()
