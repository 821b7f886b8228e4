#include "support/async_support.hpp"

#include <boost/asio/co_spawn.hpp>
#include <boost/asio/use_future.hpp>

#include <future>

BOOST_FIXTURE_TEST_SUITE(async_wait, async_support::fixture)

using namespace async_support;

int_body answer() {
  return [](run_context&) { return 42; };
}

BOOST_AUTO_TEST_CASE(every_waiter_gets_a_copy_of_the_result) {
  const auto task = scheduler.schedule(1s, [] { return std::string(40, 'x'); });
  std::vector<std::string> results;
  for (int i = 0; i < 3; ++i)
    task.async_wait([&](const std::exception_ptr& error, std::string text) {
      BOOST_CHECK(!error);
      results.push_back(std::move(text));
    });
  time.advance(1s);
  BOOST_CHECK(results == std::vector(3, std::string(40, 'x')));
  BOOST_TEST(task.get() == std::string(40, 'x'));
}

BOOST_AUTO_TEST_CASE(a_move_only_result_goes_to_the_first_waiter) {
  const auto task = scheduler.submit([] { return std::make_unique<int>(7); });
  std::vector<int> values;
  std::exception_ptr refusal;
  for (int i = 0; i < 2; ++i)
    task.async_wait([&](const std::exception_ptr& error, std::unique_ptr<int> value) {
      values.push_back(value ? *value : 0);
      refusal = error;
    });
  poll();
  BOOST_CHECK((values == std::vector{7, 0}));
  BOOST_REQUIRE(refusal);
  BOOST_CHECK_THROW(std::rethrow_exception(refusal), std::logic_error);
}

BOOST_AUTO_TEST_CASE(a_future_carries_the_result_from_owned_threads) {
  takt::scheduler pool{takt::threads::fixed(2)};
  const auto task = pool.schedule(1ms, answer());
  BOOST_TEST(task.async_wait(asio::use_future).get() == 42);
}

BOOST_AUTO_TEST_CASE(one_task_awaits_the_result_of_another) {
  const int_coroutine outer = [this](run_context&) -> asio::awaitable<int> {
    const auto inner = scheduler.schedule(3s, answer());
    co_return 1 + co_await inner.async_wait(asio::use_awaitable);
  };
  const auto task = scheduler.submit(outer);
  time.advance(3s);
  BOOST_REQUIRE(task.is_done());
  BOOST_TEST(task.get() == 43);
}

BOOST_AUTO_TEST_CASE(a_done_task_does_not_complete_inline) {
  completion done;
  const auto task = scheduler.submit(nothing());
  scheduler.schedule(1s, body{[&](run_context&) {
                       task.async_wait(into(done));
                       BOOST_TEST(done.calls == 0);
                     }});
  time.advance(1s);
  check_once(done, success, 1s);
}

BOOST_AUTO_TEST_CASE(cancelling_the_task_completes_the_wait_with_cancelled_error) {
  std::exception_ptr seen;
  const auto task = scheduler.schedule(1h, answer());
  task.async_wait([&](const std::exception_ptr& error, int) { seen = error; });
  task.cancel();
  BOOST_CHECK(!seen);
  poll();
  BOOST_REQUIRE(seen);
  BOOST_CHECK_THROW(std::rethrow_exception(seen), takt::cancelled_error);
}

BOOST_AUTO_TEST_CASE(cancelling_one_wait_leaves_the_task_and_other_waits) {
  asio::cancellation_signal signal;
  completion impatient;
  completion patient;
  const auto task = scheduler.schedule(5s, noting());
  task.async_wait(asio::bind_cancellation_slot(signal.slot(), into(impatient)));
  task.async_wait(into(patient));
  signal.emit(asio::cancellation_type::terminal);
  time.advance(5s);
  check_once(impatient, aborted, 0s);
  check_once(patient, success, 5s);
  BOOST_TEST(timeline() == "5");
}

BOOST_AUTO_TEST_CASE(a_wait_for_a_series_lasts_until_it_ends) {
  completion done;
  const auto task = scheduler.schedule_at_fixed_rate(1s, 1s, body{[](run_context& context) {
                                                       if (context.run_index() == 2)
                                                         context.finish();
                                                     }});
  task.async_wait(into(done));
  time.advance(1min);
  check_once(done, success, 3s);
}

BOOST_AUTO_TEST_CASE(the_callable_is_gone_when_the_handler_runs) {
  const auto capture = std::make_shared<int>();
  completion done;
  done.then = [&] { BOOST_TEST(capture.use_count() == 1); };
  const auto task = scheduler.submit(holding(capture));
  task.async_wait(into(done));
  poll();
  check_once(done, success, 0s);
}

BOOST_AUTO_TEST_CASE(a_failure_is_reported_only_if_no_wait_delivered_it) {
  for (const bool abandoned : {false, true}) {
    asio::cancellation_signal signal;
    completion done;
    auto task = scheduler.schedule(
        1s, body{[](run_context&) { throw boost::system::system_error{timed_out}; }});
    task.async_wait(asio::bind_cancellation_slot(signal.slot(), into(done)));
    task = {};
    if (abandoned)
      signal.emit(asio::cancellation_type::terminal);
    time.advance(1s);
    BOOST_TEST(done.code == (abandoned ? aborted : timed_out));
    BOOST_TEST(reports.size() == (abandoned ? 1U : 0U));
  }
}

BOOST_AUTO_TEST_CASE(destroying_the_scheduler_completes_the_wait) {
  completion done;
  {
    takt::scheduler brief{time};
    const auto task = brief.schedule(1h, nothing());
    task.async_wait(into(done));
  }
  poll();
  check_once(done, aborted, 0s);
}

BOOST_AUTO_TEST_CASE(a_handle_without_a_task_refuses_to_wait) {
  completion done;
  const takt::task<> empty;
  BOOST_CHECK_THROW(empty.async_wait(into(done)), std::logic_error);
}

BOOST_AUTO_TEST_SUITE_END()
