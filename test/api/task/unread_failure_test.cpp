// Failures of one-shots that nobody reads, and aborts that nobody asked for.

#include "support/async_support.hpp"
#include "support/sync_support.hpp"

#include <boost/asio/executor_work_guard.hpp>
#include <boost/asio/thread_pool.hpp>

BOOST_FIXTURE_TEST_SUITE(unread_failures, async_support::fixture)

using namespace async_support;

BOOST_AUTO_TEST_CASE(one_whose_handle_is_kept_is_reported_once_after_a_second) {
  auto task = scheduler.submit(throwing("boom"), {.name = "accept"});
  time.advance(1s - 1ns);
  BOOST_TEST(reports.empty());
  time.advance(1ns);
  BOOST_REQUIRE(reports.size() == 1U);
  BOOST_TEST(reports[0].task.name == "accept");
  BOOST_TEST(reports[0].task.state == task_state::failed);
  BOOST_TEST(message_of(error_of(task)) == "boom");
  task = {};
  BOOST_TEST(reports.size() == 1U);
}

BOOST_AUTO_TEST_CASE(one_that_is_read_in_time_is_not_reported) {
  auto task = scheduler.submit(throwing("boom"));
  time.advance(500ms);
  BOOST_CHECK_THROW(task.get(), std::runtime_error);
  time.advance(1h);
  task = {};
  BOOST_TEST(reports.empty());
}

BOOST_AUTO_TEST_CASE(the_last_handle_reports_it_sooner) {
  auto task = scheduler.submit(throwing("boom"));
  time.advance(500ms);
  task = {};
  BOOST_TEST(reports.size() == 1U);
  time.advance(1h);
  BOOST_TEST(reports.size() == 1U);
}

BOOST_AUTO_TEST_CASE(a_waiter_may_take_its_time_but_not_vanish) {
  for (const bool delivered : {true, false}) {
    auto other = std::make_unique<asio::io_context>();
    const auto task = scheduler.submit(throwing("boom"));
    task.async_wait(asio::bind_executor(*other, [](const std::exception_ptr&) {}));
    time.advance(1h);
    BOOST_TEST(reports.empty());
    if (delivered)
      other->poll();
    other.reset();
    time.advance(1s);
    BOOST_TEST(reports.size() == (delivered ? 0U : 1U));
  }
}

BOOST_AUTO_TEST_CASE(the_wait_does_not_keep_run_going) {
  asio::io_context context;
  takt::scheduler real{context.get_executor()};
  const auto task = real.submit(throwing("boom"));
  context.poll();
  BOOST_TEST(context.stopped());
  BOOST_CHECK_THROW(task.get(), std::runtime_error);
}

// They take a second of real time, so they share it.
BOOST_AUTO_TEST_CASE(it_is_reported_on_every_kind_of_executor_with_no_other_task) {
  waitable_counter reported;
  const takt::scheduler_options options{
      .on_error = [&](const takt::task_info&, const std::exception_ptr&) { reported.add(); }};
  asio::thread_pool workers{1};
  sync_support::running_context context{1};
  takt::scheduler borrowed{context.io.get_executor(), options};
  takt::scheduler on_strand{asio::make_strand(context.io), options};
  takt::scheduler on_workers{workers.get_executor(), options};
  takt::scheduler cached{takt::threads::cached(4, 0s), options};
  std::vector<takt::task<>> kept;
  for (takt::scheduler* each : {&borrowed, &on_strand, &on_workers, &cached})
    kept.push_back(each->submit(throwing("boom")));
  BOOST_REQUIRE(reported.reaches(4));

  // The contexts' counts of work are as they were.
  BOOST_TEST(!context.io.stopped());
  context.work.reset();
  BOOST_TEST(eventually([&] { return context.io.stopped(); }));
  workers.join();
  BOOST_TEST(eventually([&] { return cached.stats().threads == 0; }));
}

BOOST_AUTO_TEST_CASE(invoke_all_may_take_longer_than_that_to_return) {
  std::size_t reported_meanwhile = 1;
  // Only the worker touches the fixture, until it has been joined.
  std::jthread worker{[&] {
    eventually([this] { return scheduler.stats().pending == 2; });
    time.advance(9s);
    reported_meanwhile = reports.size();
    time.advance(1s);
  }};
  const coroutine fails = [](run_context&) -> asio::awaitable<void> {
    throw std::runtime_error("boom");
  };
  const auto results = takt::invoke_all(scheduler, std::vector{fails, sleeping(10s)});
  worker.join();
  BOOST_TEST(reported_meanwhile == 0U);
  time.advance(1s);
  BOOST_TEST(reports.size() == 1U);
}

BOOST_AUTO_TEST_CASE(an_abort_that_the_task_was_not_asked_for_is_a_failure_even_after_shutdown) {
  const coroutine call = [this](run_context&) -> asio::awaitable<void> {
    note_start();
    co_await scheduler.async_sleep(1h, scheduler.cancel_after(1s, asio::use_awaitable));
  };
  scheduler.retry({.attempts = 3}, call);
  scheduler.shutdown();
  time.advance(1min);
  BOOST_TEST(starts.size() == 3U);
  BOOST_TEST(scheduler.stats().failed == 1U);
  BOOST_REQUIRE(reports.size() == 1U);
  BOOST_TEST(code_of(reports[0].error) == aborted);
}

BOOST_AUTO_TEST_SUITE_END()
