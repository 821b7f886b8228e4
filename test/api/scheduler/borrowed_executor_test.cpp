// Sharing an executor with the rest of a program.

#include "support/sync_support.hpp"

#include <boost/asio/strand.hpp>
#include <boost/asio/thread_pool.hpp>

#include <algorithm>
#include <stop_token>

BOOST_AUTO_TEST_SUITE(borrowed_executor)

using namespace sync_support;

struct borrowed {
  /// Whether `run()` would return.
  bool runs_dry() {
    io.restart();
    io.poll();
    return io.stopped();
  }

  asio::io_context io;
  takt::scheduler scheduler{io.get_executor()};
};

BOOST_FIXTURE_TEST_CASE(a_body_never_runs_inside_a_scheduling_call, timeline) {
  const job outer = [&] {
    scheduler.submit(says("a"));
    scheduler.schedule_at_fixed_rate(0s, 1h, says("b"));
    scheduler.schedule(1h, says("c")).run_now();
    note("returned");
  };
  asio::post(io, outer);
  time.advance(0s);
  scheduler.submit(outer);
  time.advance(0s);
  BOOST_TEST(log == "returned a b c returned a b c");
}

// Each of these would hang if a lock were held around user code.
BOOST_AUTO_TEST_CASE(hooks_stop_callbacks_and_destructors_may_call_back_in) {
  job call_back;
  timeline t{{.on_error = [&](const takt::task_info&, const std::exception_ptr&) { call_back(); },
              .on_rejected = [&](const takt::rejected_error&) { call_back(); }}};
  int calls = 0;
  call_back = [&] { calls += t.scheduler.tasks().size() <= 2 ? 1 : 0; };
  takt::task<> stopped;
  const step body = [&](run_context& run) {
    const std::stop_callback on_stop{run.stop_token(), call_back};
    stopped.cancel();
  };

  t.scheduler.schedule(1h, holding<job>(on_destruction(call_back))).cancel();
  t.scheduler.submit(holding<job>(on_destruction(call_back)));
  t.scheduler.submit(fail);
  t.time.advance(0s);
  stopped = t.scheduler.submit(body);
  t.time.advance(0s);
  t.scheduler.schedule_at_fixed_rate(1h, 1h, holding<job>(on_destruction(call_back)));
  t.scheduler.schedule(1h, holding<job>(on_destruction(call_back)));
  t.scheduler.shutdown();
  t.scheduler.shutdown_now();
  t.scheduler.submit(holding<job>(on_destruction(call_back)));
  BOOST_TEST(calls == 8);
}

BOOST_FIXTURE_TEST_CASE(a_destructor_may_cancel_other_tasks_during_shutdown, fixture) {
  std::vector<takt::task<>> tasks(4);
  const job cancel_all = [&] {
    for (auto& task : tasks)
      task.cancel();
  };
  for (auto& task : tasks)
    task = scheduler.schedule(1h, holding<job>(on_destruction(cancel_all)));
  scheduler.shutdown_now();
  BOOST_TEST(scheduler.stats().cancelled == 4U);
  BOOST_TEST(scheduler.is_terminated());
}

BOOST_FIXTURE_TEST_CASE(only_unfinished_tasks_keep_run_alive, borrowed) {
  BOOST_TEST(runs_dry());
  auto task = scheduler.schedule(std::chrono::hours::max(), nothing);
  BOOST_TEST(!runs_dry());
  task.pause();
  BOOST_TEST(!runs_dry());
  task.cancel();
  BOOST_TEST(runs_dry());
  scheduler.submit(nothing);
  BOOST_TEST(runs_dry());
  scheduler.schedule_at(scheduler.wall_now() + 1h, nothing).cancel();
  BOOST_TEST(runs_dry());
}

BOOST_FIXTURE_TEST_CASE(a_cancel_from_another_thread_lets_run_return, borrowed) {
  auto task = scheduler.schedule(1h, nothing);
  waitable_counter progress;
  scheduler.submit(progress.adder());
  const std::jthread runner{[&] {
    io.run_for(2 * patience);
    progress.add();
  }};
  BOOST_REQUIRE(progress.reaches(1));
  task.cancel();
  BOOST_TEST(progress.reaches(2));
}

BOOST_FIXTURE_TEST_CASE(a_borrowed_context_is_never_stopped, borrowed) {
  scheduler.schedule(1h, nothing).cancel();
  {
    takt::scheduler other{io.get_executor()};
    other.schedule(1h, nothing);
    other.shutdown_now();
  }
  BOOST_TEST(!io.stopped());
  BOOST_TEST(!scheduler.is_shutdown());
  const auto task = scheduler.schedule(1ms, nothing);
  io.run();
  BOOST_TEST(task.state() == task_state::completed);
}

BOOST_FIXTURE_TEST_CASE(bodies_run_only_on_the_threads_that_run_the_context, borrowed) {
  std::thread::id runner;
  const auto task = scheduler.submit(job{[&] { runner = std::this_thread::get_id(); }});
  BOOST_TEST(!task.wait_for(2ms));
  io.run();
  BOOST_CHECK(runner == std::this_thread::get_id());
  BOOST_TEST(scheduler.stats().threads == 0U);
}

BOOST_AUTO_TEST_CASE(a_scheduler_on_a_strand_runs_every_task_inside_it) {
  running_context context{3};
  const auto strand = asio::make_strand(context.io);
  waitable_counter inside;
  const step body = [&](run_context& run) {
    if (strand.running_in_this_thread())
      inside.add();
    if (run.run_index() == 4)
      run.finish();
  };
  takt::scheduler scheduler{strand};
  scheduler.submit(body);
  scheduler.schedule(1ms, body);
  scheduler.schedule_at_fixed_rate(0s, 100us, body).wait();
  scheduler.shutdown();
  BOOST_REQUIRE(scheduler.await_termination(patience));
  BOOST_TEST(inside.count() == 7);
}

void check_that_blocked_tasks_delay_nobody(takt::scheduler& scheduler) {
  gate blocked;
  const auto deadline = scheduler.now() + 2ms;
  scheduler.schedule_at(deadline, blocked.blocker());
  scheduler.schedule_at_fixed_rate(2ms, 1h, blocked.blocker());
  const auto tied = scheduler.schedule_at(deadline, nothing);
  const auto later = scheduler.schedule(6ms, nothing);
  BOOST_TEST(blocked.arrived.reaches(2));
  BOOST_TEST(tied.wait_for(patience / 4));
  BOOST_TEST(later.wait_for(patience / 4));
  BOOST_TEST(scheduler.submit(nothing).wait_for(patience / 4));
  blocked.open();
  scheduler.shutdown();
  BOOST_REQUIRE(scheduler.await_termination(patience));
}

BOOST_AUTO_TEST_CASE(a_blocked_task_delays_no_other_while_a_thread_is_free) {
  running_context context{3};
  asio::thread_pool pool{3};
  takt::scheduler on_context{context.io.get_executor()};
  takt::scheduler on_pool{pool.get_executor()};
  takt::scheduler fixed{takt::threads::fixed(3)};
  takt::scheduler cached{takt::threads::cached(3)};
  for (takt::scheduler* scheduler : {&on_context, &on_pool, &fixed, &cached})
    check_that_blocked_tasks_delay_nobody(*scheduler);
}

// The pass that starts the first one sets the timer for the second, where others post.
BOOST_AUTO_TEST_CASE(a_blocked_one_shot_does_not_delay_a_task_that_is_due_much_later) {
  takt::scheduler scheduler{takt::threads::fixed(2)};
  gate blocked;
  scheduler.schedule(2ms, blocked.blocker());
  BOOST_TEST(scheduler.schedule(30ms, nothing).wait_for(patience / 4));
  BOOST_TEST(blocked.arrived.reaches(1));
  blocked.open();
  scheduler.shutdown();
  BOOST_REQUIRE(scheduler.await_termination(patience));
}

// A body lasts at least 0.1 ms, so a pass of about 1 ms holds ten at most, however slow the
// machine.
BOOST_FIXTURE_TEST_CASE(a_burst_of_due_tasks_gives_other_handlers_their_turns, borrowed) {
  int runs = 0;
  int streak = 0;
  int longest = 0;
  const job body = [&] {
    // MinGW would round such a sleep down to nothing.
    for (const auto end = scheduler.now() + 100us; scheduler.now() < end;) {
    }
    longest = std::max(longest, ++streak);
    ++runs;
  };
  const job handler = [&] {
    streak = 0;
    if (runs < 300)
      asio::post(io, handler);
  };
  for (int i = 0; i < 300; ++i)
    scheduler.submit(body);
  asio::post(io, handler);
  io.run();
  BOOST_TEST(runs == 300);
  BOOST_TEST(longest <= 25);
}

BOOST_AUTO_TEST_SUITE_END()
