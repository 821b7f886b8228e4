#include "support/async_support.hpp"
#include "support/skip.hpp"

#include <boost/asio/deferred.hpp>
#include <boost/asio/local/connect_pair.hpp>
#include <boost/asio/local/stream_protocol.hpp>
#include <boost/asio/steady_timer.hpp>

#include <algorithm>
#include <array>
#include <cstddef>

BOOST_FIXTURE_TEST_SUITE(cancel_after, async_support::fixture)

using namespace async_support;

/// An operation that ends only when the test says so, and notes each cancellation.
struct probe {
  void start(auto&& token) {
    asio::async_initiate<decltype(token), void(error_code)>(
        [this](auto handler) {
          asio::get_associated_cancellation_slot(handler).assign(
              [this](asio::cancellation_type type) {
                received.push_back(type);
                if (on_cancel)
                  on_cancel();
              });
          finish = [shared = std::make_shared<decltype(handler)>(std::move(handler))] {
            std::move (*shared)(success);
          };
        },
        token);
  }

  std::vector<asio::cancellation_type> received;
  std::function<void()> on_cancel;
  std::function<void()> finish;
};

BOOST_AUTO_TEST_CASE(a_read_gets_its_data_or_is_aborted_by_virtual_time,
                     *takt_test::needs_socketpair()) {
  asio::local::stream_protocol::socket reader{io};
  asio::local::stream_protocol::socket writer{io};
  asio::local::connect_pair(reader, writer);
  std::array<char, 8> buffer{};
  std::size_t size = 0;
  const auto read = [&](completion& done) {
    reader.async_read_some(asio::buffer(buffer),
                           scheduler.cancel_after(5s, [&](error_code code, std::size_t count) {
                             size = count;
                             into(done)(code);
                           }));
  };

  completion first;
  read(first);
  time.advance(4s);
  writer.write_some(asio::buffer("abc", 3));
  poll();
  check_once(first, success, 4s);
  BOOST_TEST(size == 3U);

  completion second; // The first deadline passes during this read, and must not touch it.
  read(second);
  time.advance(1min);
  check_once(second, aborted, 9s);
  BOOST_TEST(reader.is_open());
}

BOOST_AUTO_TEST_CASE(it_emits_terminal_once_and_keeps_the_operations_own_result) {
  completion done;
  probe operation;
  operation.start(scheduler.cancel_after(5s, asio::bind_executor(io, into(done))));
  time.advance(5s - 1ns);
  BOOST_TEST(operation.received.empty());
  time.advance(1min + 1ns);
  BOOST_CHECK(operation.received == std::vector{asio::cancellation_type::terminal});
  operation.finish();
  check_once(done, success, 65s);
}

BOOST_AUTO_TEST_CASE(it_emits_on_the_handlers_executor) {
  asio::io_context other;
  const auto strand = asio::make_strand(other);
  completion done;
  probe operation;
  operation.on_cancel = [&] { BOOST_TEST(strand.running_in_this_thread()); };
  operation.start(scheduler.cancel_after(5s, asio::bind_executor(strand, into(done))));
  time.advance(5s);
  BOOST_TEST(operation.received.empty());
  other.poll();
  BOOST_TEST(operation.received.size() == 1U);
}

BOOST_AUTO_TEST_CASE(without_one_it_emits_on_the_operations_executor) {
  asio::io_context other;
  asio::steady_timer witness{other, 1h};
  asio::steady_timer timer{other, 1h};
  completion ignored;
  completion done;
  witness.async_wait(scheduler.cancel_after(5s, into(ignored)));
  timer.async_wait(scheduler.cancel_after(5s, into(done)));
  time.advance(5s);
  BOOST_TEST(witness.cancel() == 1U, "nothing was emitted on the scheduler's context");
  other.poll();
  check_once(done, aborted, 5s);
}

BOOST_AUTO_TEST_CASE(of_two_nested_deadlines_the_earlier_decides) {
  for (const auto inner : {2s, 9s}) {
    completion done;
    fixture with;
    takt::scheduler& s = with.scheduler;
    s.async_sleep(1h, s.cancel_after(5s, s.cancel_after(inner, with.into(done))));
    with.time.advance(1min);
    check_once(done, aborted, std::min(inner, 5s));
  }
}

BOOST_AUTO_TEST_CASE(an_emit_that_is_queued_is_dropped_if_the_operation_ends_first) {
  asio::io_context other;
  completion done;
  probe operation;
  operation.start(
      scheduler.cancel_after(5s, asio::bind_executor(asio::make_strand(other), into(done))));
  time.advance(5s);
  operation.finish();
  other.poll();
  BOOST_TEST(operation.received.empty());
}

BOOST_AUTO_TEST_CASE(it_forwards_cancellation_from_outside_with_its_type) {
  asio::cancellation_signal signal;
  completion done;
  probe operation;
  operation.start(scheduler.cancel_after(
      5s, asio::bind_cancellation_slot(signal.slot(), asio::bind_executor(io, into(done)))));
  signal.emit(asio::cancellation_type::partial);
  BOOST_CHECK(operation.received == std::vector{asio::cancellation_type::partial});
  operation.finish();
}

BOOST_AUTO_TEST_CASE(a_finished_operation_does_not_keep_run_alive) {
  completion done;
  scheduler.async_sleep(1s, scheduler.cancel_after(1h, into(done)));
  time.advance(1s);
  check_once(done, success, 1s);
  io.poll();
  BOOST_TEST(io.stopped());
}

BOOST_AUTO_TEST_CASE(a_named_token_gives_each_operation_its_own_deadline) {
  completion done;
  const auto token = scheduler.cancel_after(5s, into(done));
  for (const auto expected : {5s, 65s}) {
    done = {};
    scheduler.async_sleep(1h, token);
    time.advance(1min);
    check_once(done, aborted, expected);
  }
}

BOOST_AUTO_TEST_CASE(a_deferred_operation_counts_from_its_launch) {
  completion done;
  auto later = scheduler.async_sleep(1h, scheduler.cancel_after(5s, asio::deferred));
  time.advance(10s);
  std::move(later)(into(done));
  time.advance(1min);
  check_once(done, aborted, 15s);
}

BOOST_AUTO_TEST_CASE(it_bounds_a_wait_and_leaves_the_task) {
  completion done;
  const auto task = scheduler.schedule(10s, noting());
  task.async_wait(scheduler.cancel_after(5s, into(done)));
  time.advance(10s);
  check_once(done, aborted, 5s);
  BOOST_TEST(timeline() == "10");
}

BOOST_AUTO_TEST_CASE(an_operation_begun_by_the_last_ones_handler_gets_its_own_deadline) {
  for (const takt::duration second : {takt::duration{1s}, takt::duration{1min}}) {
    completion done;
    const takt::duration began = time.now() - origin;
    asio::post(io, scheduler.cancel_after(5s, [&] {
      scheduler.async_sleep(1h, scheduler.cancel_after(second, into(done)));
    }));
    time.advance(2min);
    check_once(done, aborted, began + second);
  }
}

BOOST_AUTO_TEST_CASE(the_last_handler_lets_run_return_even_if_it_throws) {
  asio::io_context context;
  const takt::scheduler real{context.get_executor()};
  asio::post(context, real.cancel_after(1h, [] { throw std::runtime_error("from the handler"); }));
  BOOST_CHECK_THROW(context.poll(), std::runtime_error);
  context.poll();
  BOOST_TEST(context.stopped());
}

BOOST_AUTO_TEST_CASE(a_handler_that_runs_elsewhere_does_not_keep_the_schedulers_context_running) {
  asio::io_context home;
  const takt::scheduler real{home.get_executor()};
  int ran_dry = 0;
  const auto check = [&](auto... /*error*/) {
    home.restart();
    home.poll();
    ran_dry += home.stopped() ? 1 : 0;
  };

  asio::io_context other;
  asio::post(other, real.cancel_after(1h, check));
  other.run();
  BOOST_TEST(ran_dry == 1);

  probe by_hand;
  by_hand.start(real.cancel_after(1h, asio::bind_executor(other, check)));
  by_hand.finish();
  BOOST_TEST(ran_dry == 2);
}

BOOST_AUTO_TEST_CASE(it_keeps_its_deadline_after_shutdown) {
  completion done;
  scheduler.shutdown();
  scheduler.async_sleep(1h, scheduler.cancel_after(5s, into(done)));
  time.advance(1min);
  check_once(done, aborted, 5s);
}

BOOST_AUTO_TEST_CASE(a_scheduler_that_stops_leaves_no_operation_unbounded) {
  completion before;
  completion after;
  completion orphaned;
  takt::scheduler stopping{time};
  scheduler.async_sleep(2h, stopping.cancel_after(1h, into(before)));
  stopping.shutdown_now();
  scheduler.async_sleep(2h, stopping.cancel_after(1h, into(after)));
  scheduler.async_sleep(2h, takt::scheduler{time}.cancel_after(1h, into(orphaned)));
  poll();
  check_once(before, aborted, 0s);
  check_once(after, aborted, 0s);
  check_once(orphaned, aborted, 0s);
}

BOOST_AUTO_TEST_SUITE_END()
