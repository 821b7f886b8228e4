// Less common forms of calls and failures.

#include "core_support.hpp"

#include <boost/asio/multiple_exceptions.hpp>
#include <boost/asio/strand.hpp>

#include <optional>

BOOST_AUTO_TEST_SUITE(corners)

using namespace core_support;

struct broken_trigger {
  static std::optional<std::chrono::sys_seconds> next_after(std::chrono::sys_seconds) {
    throw std::runtime_error("no calendar");
  }
};

BOOST_FIXTURE_TEST_CASE(standard_and_grouped_aborts_count_as_aborts, fixture) {
  const auto outcome_of = [&](const auto& error) {
    takt::task<> task;
    task = scheduler.submit(job{[&] {
      task.cancel();
      throw error; // NOLINT(misc-throw-by-value-catch-by-reference)
    }});
    time.advance(0s);
    return task.state();
  };
  const std::system_error abort{std::make_error_code(std::errc::operation_canceled)};
  const std::system_error other{std::make_error_code(std::errc::io_error)};
  const auto group_of = [](const std::system_error& first) {
    return asio::multiple_exceptions{std::make_exception_ptr(first)};
  };
  BOOST_TEST(outcome_of(abort) == task_state::cancelled);
  BOOST_TEST(outcome_of(group_of(abort)) == task_state::cancelled);
  BOOST_TEST(outcome_of(other) == task_state::failed);
  BOOST_TEST(outcome_of(group_of(other)) == task_state::failed);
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

BOOST_FIXTURE_TEST_CASE(a_trigger_that_throws_at_once_fails_the_task_and_not_the_call, fixture) {
  const auto task = scheduler.schedule(broken_trigger{}, nothing);
  BOOST_TEST(task.state() == task_state::failed);
  BOOST_REQUIRE(reports.size() == 1U);
  BOOST_TEST(reports[0].what() == "no calendar");
  BOOST_CHECK_THROW(task.take(), std::runtime_error);
}

BOOST_FIXTURE_TEST_CASE(no_kind_of_done_task_can_be_moved_or_resumed, fixture) {
  for (const auto& task : {scheduler.schedule_at_fixed_rate(1s, 1s, nothing),
                           scheduler.schedule_at(time.wall_now() + 1s, nothing)}) {
    task.cancel();
    BOOST_TEST(!task.reschedule(1s));
    BOOST_TEST(!task.run_now());
    BOOST_TEST(!task.resume());
  }
}

BOOST_FIXTURE_TEST_CASE(a_plain_task_has_the_schedulers_executor, fixture) {
  const auto task = scheduler.submit(nothing);
  BOOST_CHECK(task.get_executor() == scheduler.get_executor());
  time.advance(0s);
  BOOST_CHECK_NO_THROW(task.take());
}

BOOST_FIXTURE_TEST_CASE(in_a_large_scheduler_a_task_cancelled_as_it_is_due_does_not_run, timeline) {
  for (int filler = 0; filler < 10'000; ++filler)
    scheduler.schedule(1h, nothing);
  for (const bool with_options : {false, true}) {
    takt::task<> victim;
    scheduler.schedule(1s, job{[&] { note(victim.cancel() ? "cancelled" : "missed"); }});
    victim = with_options ? scheduler.schedule(1s, says("ran"), {.name = "victim"})
                          : scheduler.schedule(1s, says("ran"));
    time.advance(1s);
  }
  BOOST_TEST(log == "cancelled cancelled");
}

BOOST_AUTO_TEST_CASE(a_cached_pool_starts_one_thread_on_request) {
  takt::scheduler scheduler{takt::threads::cached()};
  scheduler.start_threads();
  BOOST_TEST(scheduler.stats().threads == 1U);
}

BOOST_AUTO_TEST_CASE(owned_threads_go_on_if_their_context_is_stopped) {
  takt::scheduler scheduler{takt::threads::single()};
  const asio::any_io_executor executor = scheduler.get_executor();
  auto& context = executor.target<asio::io_context::executor_type>()->context();
  scheduler.submit(job{[&] { context.stop(); }}).wait();
  BOOST_TEST(scheduler.schedule(1ms, nothing).wait_for(patience));
}

BOOST_AUTO_TEST_SUITE_END()
