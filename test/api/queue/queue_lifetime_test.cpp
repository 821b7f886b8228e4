#include "support/queue_support.hpp"

#include <boost/asio/bind_executor.hpp>
#include <boost/asio/strand.hpp>

#include <array>
#include <stdexcept>

BOOST_AUTO_TEST_SUITE(lifetimes)

using namespace queue_support;

/// A handler that is not meant to be called, and whose destruction can be seen.
struct holder {
  void operator()(error_code /*error*/, item /*value*/ = {}) const { BOOST_ERROR("it was called"); }
  std::shared_ptr<void> held;
};

BOOST_AUTO_TEST_CASE(destroying_a_queue_aborts_its_calls) {
  asio::io_context io;
  std::array<probe, 3> calls;
  item kept = make(2);
  {
    item_queue empty{io.get_executor()};
    item_queue full{io.get_executor(), 1};
    item_delay_queue delayed{io.get_executor()};
    full.put(make(1));
    delayed.put(make(1), 1h);
    empty.async_take(calls[0].handler());
    full.async_put_from(kept, calls[1].handler());
    delayed.async_take(calls[2].handler());
  }
  BOOST_TEST(calls[0].waits());
  calls[0].cancel();
  io.run();
  for (const probe& call : calls)
    BOOST_TEST(call.ended(aborted));
  BOOST_TEST(*kept == 2);
}

BOOST_AUTO_TEST_CASE(an_element_under_way_is_delivered_when_there_is_no_queue_to_go_back_to) {
  asio::io_context io;
  probe taker;
  {
    item_queue queue{io.get_executor()};
    queue.async_take(taker.handler());
    queue.put(make(1));
  }
  taker.cancel();
  io.run();
  BOOST_TEST(taker.took(1));
}

BOOST_AUTO_TEST_CASE(a_queue_outlives_its_context_with_all_its_elements) {
  std::optional<asio::io_context> io{std::in_place};
  item_delay_queue queue{asio::make_strand(*io)};
  const auto witness = std::make_shared<int>();
  probe cancelled_too_late;
  queue.put(make(1), 0s);
  queue.put(make(2), 1h);
  queue.async_take(holder{witness});
  queue.async_take(holder{witness});
  queue.async_take(cancelled_too_late.handler());
  io.reset();
  cancelled_too_late.cancel();
  BOOST_TEST(witness.use_count() == 1);
  BOOST_TEST(!queue.get_executor());
  BOOST_CHECK_THROW(queue.async_take(holder{}), std::logic_error);
  BOOST_TEST(*queue.take() == 1);
  BOOST_TEST(queue.size() == 1U);
}

BOOST_AUTO_TEST_CASE(destroying_a_handlers_context_ends_only_its_calls) {
  asio::io_context io;
  item_queue queue{io.get_executor()};
  const auto witness = std::make_shared<int>();
  probe survivor;
  {
    asio::io_context other;
    queue.async_take(
        asio::bind_executor(asio::any_io_executor{other.get_executor()}, holder{witness}));
    const asio::any_io_executor strand = asio::make_strand(other);
    queue.async_take(asio::bind_executor(strand, holder{witness}));
    queue.async_take(asio::bind_executor(strand, holder{witness}));
    queue.async_take(survivor.handler());
    queue.put(make(1));
    queue.put(make(2));
  }
  BOOST_TEST(witness.use_count() == 1);
  io.run();
  BOOST_TEST(survivor.ended(success));
  BOOST_TEST(contents(queue) == numbers{3 - survivor.value});
}

BOOST_AUTO_TEST_CASE(a_queue_that_its_own_handler_owns_dies_with_the_context) {
  std::weak_ptr<item_queue> witness;
  {
    asio::io_context io;
    const auto queue = std::make_shared<item_queue>(io.get_executor());
    witness = queue;
    queue->async_take(holder{queue});
  }
  BOOST_TEST(witness.expired());
}

BOOST_AUTO_TEST_CASE(a_taker_may_destroy_the_queue_while_the_putter_is_returning) {
  for (int round = 0; round < 200; ++round) {
    auto queue = std::make_unique<item_queue>();
    const std::jthread putter{[&target = *queue, round] { target.put(make(round)); }};
    BOOST_REQUIRE(*queue->take() == round);
    queue.reset();
  }
}

BOOST_AUTO_TEST_CASE(destructors_of_elements_may_call_back_in) {
  using element = std::shared_ptr<int>;
  asio::io_context io;
  int destroyed = 0;
  int target = 0;
  {
    takt::blocking_queue<element> queue{io.get_executor(), 1};
    const auto calling_back = [&] {
      return element{&target, [&](int*) { destroyed += queue.size() <= 1 ? 1 : 0; }};
    };
    queue.put(calling_back());
    queue.erase(element{element{}, &target});
    queue.put(calling_back());
    queue.clear();
    queue.put(calling_back());
    queue.offer(calling_back());
    probe putter;
    queue.async_put(calling_back(), putter.handler());
    putter.cancel();
    io.run();
    BOOST_TEST(destroyed == 4);
  }
  BOOST_TEST(destroyed == 5);
}

BOOST_AUTO_TEST_SUITE_END()
