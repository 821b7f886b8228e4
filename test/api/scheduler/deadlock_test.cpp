// Blocking waits that could never end.

#include "support/sync_support.hpp"

#include <boost/asio/strand.hpp>
#include <boost/asio/use_awaitable.hpp>

BOOST_AUTO_TEST_SUITE(deadlocks)

using namespace sync_support;

BOOST_FIXTURE_TEST_CASE(a_task_cannot_wait_for_itself, fixture) {
  takt::task<> task;
  const job body = [&] {
    BOOST_REQUIRE(reports_deadlock([&] { (void)task.wait_for(patience); }));
    BOOST_TEST(reports_deadlock([&] { task.wait(); }));
    BOOST_TEST(reports_deadlock([&] { task.get(); }));
    BOOST_TEST(!task.wait_for(0s));
  };
  task = scheduler.submit(body);
  time.advance(0s);
  BOOST_TEST(task.state() == task_state::completed);
}

BOOST_FIXTURE_TEST_CASE(a_task_cannot_await_termination, timeline) {
  const job body = [&] {
    scheduler.shutdown();
    note(reports_deadlock([&] { (void)scheduler.await_termination(patience); }) ? "threw" : "no");
  };
  scheduler.submit(body);
  time.advance(0s);
  BOOST_TEST(log == "threw");
}

BOOST_AUTO_TEST_CASE(work_on_a_series_strand_cannot_wait_for_it) {
  waitable_counter threw;
  takt::scheduler scheduler{takt::threads::fixed(2)};
  const auto task = scheduler.schedule_at_fixed_rate(1h, 1h, nothing);
  const job wait = [&] {
    if (reports_deadlock([&] { (void)task.wait_for(patience); }))
      threw.add();
  };
  asio::post(task.get_executor(), wait);
  BOOST_TEST(threw.reaches(1));
}

BOOST_FIXTURE_TEST_CASE(every_kind_of_strand_is_recognised, fixture) {
  namespace property = asio::execution;
  const auto plain = asio::make_strand(io);
  const asio::any_io_executor erased = plain;
  using with_token = asio::use_awaitable_t<>::executor_with_default<std::decay_t<decltype(plain)>>;
  const std::vector<asio::any_io_executor> kinds{
      asio::make_strand(erased),
      asio::strand<std::decay_t<decltype(plain)>>{plain},
      asio::prefer(plain, property::outstanding_work.tracked),
      asio::require(plain, property::blocking.never),
      asio::prefer(asio::make_strand(erased), property::relationship.continuation),
      with_token{plain}};
  int threw = 0;
  for (const asio::any_io_executor& kind : kinds) {
    const job wait = [&] {
      const auto task = scheduler.submit(nothing, {.executor = kind});
      threw += reports_deadlock([&] { (void)task.wait_for(1ms); }) ? 1 : 0;
    };
    asio::post(kind, wait);
    asio::post(plain, wait); // Each of them runs its handlers inside this one.
    time.advance(0s);
  }
  BOOST_TEST(threw == 12);
}

// Whether a task that waits for another task of `scheduler` is told that it cannot.
bool nested_wait_throws(takt::scheduler& scheduler) {
  const query outer = [&] {
    const auto inner = scheduler.submit(nothing);
    return reports_deadlock([&] { (void)inner.wait_for(patience); }) ? 1 : inner.is_done() ? 0 : -1;
  };
  const int outcome = scheduler.submit(outer).get();
  BOOST_TEST(outcome != -1);
  return outcome == 1;
}

BOOST_AUTO_TEST_CASE(the_only_thread_or_the_schedulers_strand_cannot_wait_for_another_task) {
  running_context context{2};
  takt::scheduler single{takt::threads::single()};
  takt::scheduler capped{takt::threads::cached(1)};
  takt::scheduler on_strand{asio::make_strand(context.io)};
  BOOST_TEST(nested_wait_throws(single));
  BOOST_TEST(nested_wait_throws(capped));
  BOOST_TEST(nested_wait_throws(on_strand));
}

BOOST_AUTO_TEST_CASE(a_wait_that_another_thread_can_end_is_allowed) {
  running_context context{2};
  takt::scheduler fixed{takt::threads::fixed(2)};
  takt::scheduler cached{takt::threads::cached()};
  takt::scheduler borrowed{context.io.get_executor()};
  BOOST_TEST(!nested_wait_throws(fixed));
  BOOST_TEST(!nested_wait_throws(cached));
  BOOST_TEST(!nested_wait_throws(borrowed));
}

BOOST_AUTO_TEST_CASE(the_only_thread_may_read_a_done_task_or_wait_for_another_scheduler) {
  takt::scheduler first{takt::threads::single()};
  takt::scheduler second{takt::threads::single()};
  const query seven = [] { return 7; };
  const auto earlier = first.submit(seven);
  const query sum = [&] { return earlier.get() + second.schedule(1ms, seven).get(); };
  BOOST_TEST(first.submit(sum).get() == 14);
}

BOOST_FIXTURE_TEST_CASE(a_strand_cannot_await_termination_while_it_has_a_task, fixture) {
  const auto strand = asio::make_strand(io);
  const auto task = scheduler.schedule(1h, nothing, {.executor = strand});
  const job wait = [&] { scheduler.await_termination(1ms); };
  bool refused_before = false;
  bool refused_after = true;
  asio::post(strand, [&] {
    refused_before = reports_deadlock(wait);
    task.cancel();
    refused_after = reports_deadlock(wait);
  });
  time.advance(0s);
  BOOST_TEST(refused_before);
  BOOST_TEST(!refused_after);
}

BOOST_AUTO_TEST_SUITE_END()
