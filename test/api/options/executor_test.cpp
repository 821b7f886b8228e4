#include "support/async_support.hpp"
#include "support/waiting.hpp"

#include <boost/asio/post.hpp>
#include <boost/asio/thread_pool.hpp>

#include <thread>

BOOST_FIXTURE_TEST_SUITE(executor_option, async_support::fixture)

using namespace async_support;

BOOST_AUTO_TEST_CASE(every_kind_of_task_runs_inside_the_given_strand) {
  const auto strand = asio::make_strand(io);
  const body check = noting([&](run_context&) { BOOST_TEST(strand.running_in_this_thread()); });
  const coroutine resumes = [&](run_context& context) -> asio::awaitable<void> {
    co_await scheduler.async_sleep(6s, asio::use_awaitable);
    check(context);
  };
  scheduler.retry({}, check, {.executor = strand});
  scheduler.schedule(1s, check, {.executor = strand});
  scheduler.schedule_at(time.wall_now() + 2s, check, {.executor = strand});
  scheduler.schedule_at_fixed_rate(3s, 1h, check, {.executor = strand});
  scheduler.schedule_with_fixed_delay(4s, 1h, check, {.executor = strand});
  scheduler.submit(resumes, {.executor = strand});
  time.advance(1min);
  BOOST_TEST(timeline() == "0 1 2 3 4 6");
}

BOOST_AUTO_TEST_CASE(a_given_strand_is_the_strand_of_a_series) {
  const asio::any_io_executor strand = asio::make_strand(io);
  const auto task = scheduler.schedule_at_fixed_rate(1s, 1s, nothing(), {.executor = strand});
  BOOST_CHECK(task.get_executor() == strand);
}

BOOST_AUTO_TEST_CASE(a_task_runs_on_another_context_and_keeps_it_alive) {
  asio::io_context other;
  const auto task = scheduler.schedule(5s, noting(), {.executor = other.get_executor()});
  other.poll();
  BOOST_TEST(!other.stopped());
  time.advance(7s);
  BOOST_TEST(starts.empty());
  other.poll();
  BOOST_TEST(timeline() == "7");
  BOOST_TEST(task.state() == task_state::completed);
  BOOST_TEST(other.stopped());
}

BOOST_AUTO_TEST_CASE(cancel_wins_over_an_expiry_that_is_queued_on_the_executor) {
  asio::io_context other;
  const auto capture = std::make_shared<int>();
  const auto task =
      scheduler.schedule(1s, noting(holding(capture)), {.executor = other.get_executor()});
  time.advance(1s);
  BOOST_TEST(task.cancel());
  BOOST_TEST(capture.use_count() == 1);
  other.poll();
  BOOST_TEST(starts.empty());
}

BOOST_AUTO_TEST_CASE(reschedule_wins_over_an_expiry_that_is_queued_on_the_executor) {
  asio::io_context other;
  const auto task = scheduler.schedule(1s, noting(), {.executor = other.get_executor()});
  time.advance(1s);
  BOOST_TEST(task.reschedule(5s));
  other.poll();
  time.advance(5s);
  other.poll();
  BOOST_TEST(timeline() == "6");
}

BOOST_AUTO_TEST_CASE(pause_wins_over_an_expiry_that_is_queued_on_the_executor) {
  asio::io_context other;
  const auto task = scheduler.schedule(1s, noting(), {.executor = other.get_executor()});
  time.advance(1s);
  BOOST_TEST(task.pause());
  other.poll();
  time.advance(2s);
  task.resume();
  poll();
  other.poll();
  BOOST_TEST(timeline() == "3");
}

BOOST_AUTO_TEST_CASE(destroying_the_other_context_cancels_only_its_tasks) {
  auto other = std::make_unique<asio::io_context>();
  const auto queued = scheduler.submit(noting(), {.executor = other->get_executor()});
  const auto series =
      scheduler.schedule_at_fixed_rate(1s, 1s, noting(), {.executor = other->get_executor()});
  scheduler.schedule(2s, noting());
  poll();
  other.reset();
  BOOST_TEST(queued.state() == task_state::cancelled);
  BOOST_TEST(series.state() == task_state::cancelled);
  BOOST_CHECK(!series.get_executor());
  time.advance(5s);
  BOOST_TEST(timeline() == "2");
}

BOOST_AUTO_TEST_CASE(blocking_work_on_a_pool_leaves_the_only_thread_free) {
  takt_test::latch started{1};
  takt_test::latch released{1};
  asio::thread_pool pool{1};
  takt::scheduler single{takt::threads::single()};
  const int_body block = [&](run_context&) {
    started.count_down();
    released.wait();
    return pool.get_executor().running_in_this_thread() ? 1 : 0;
  };
  const auto blocked = single.submit(block, {.executor = pool.get_executor()});
  started.wait();
  const bool was_free = single.submit(nothing()).wait_for(1min);
  released.count_down();
  BOOST_TEST(was_free);
  BOOST_TEST(blocked.get() == 1);
}

BOOST_AUTO_TEST_CASE(a_throw_on_a_pool_reaches_the_handle) {
  takt::task<> task; // Outlives the pool: ThreadSanitizer cannot see an exception's count.
  asio::thread_pool pool{1};
  takt::scheduler single{takt::threads::single()};
  task = single.submit(throwing("on the pool"), {.executor = pool.get_executor()});
  task.wait();
  BOOST_TEST(message_of(error_of(task)) == "on the pool");
}

BOOST_AUTO_TEST_CASE(tasks_and_handlers_on_one_strand_never_overlap) {
  constexpr int rounds = 200;
  takt_test::latch finished{2 * rounds};
  int count = 0;
  const auto slow_increment = [&] {
    const int before = count;
    std::this_thread::yield();
    count = before + 1;
    finished.count_down();
  };
  takt::scheduler pool{takt::threads::fixed(3)};
  const auto strand = asio::make_strand(pool.get_executor());
  for (int i = 0; i < rounds; ++i) {
    pool.submit(body{[&](run_context&) { slow_increment(); }}, {.executor = strand});
    asio::post(strand, slow_increment);
  }
  finished.wait();
  BOOST_TEST(count == 2 * rounds);
}

BOOST_AUTO_TEST_SUITE_END()
