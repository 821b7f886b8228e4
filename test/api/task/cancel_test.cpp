#include "support/sync_support.hpp"

#include <optional>
#include <stop_token>

BOOST_AUTO_TEST_SUITE(cancelling)

using namespace sync_support;

BOOST_FIXTURE_TEST_CASE(only_the_call_that_ends_a_task_returns_true, timeline) {
  auto task = scheduler.schedule(1s, takes());
  BOOST_TEST(task.cancel());
  BOOST_TEST(!task.cancel());
  BOOST_TEST(task.state() == task_state::cancelled);
  BOOST_CHECK_THROW(task.get(), takt::cancelled_error);
  time.advance(1min);
  BOOST_TEST(log == "");
  BOOST_TEST(reports.empty());
}

BOOST_FIXTURE_TEST_CASE(a_finished_task_keeps_its_outcome, fixture) {
  auto task = scheduler.submit(query{[] { return 7; }});
  time.advance(0s);
  BOOST_TEST(!task.cancel());
  BOOST_TEST(task.get() == 7);
}

BOOST_FIXTURE_TEST_CASE(dropping_a_handle_does_not_cancel, timeline) {
  scheduler.schedule_at_fixed_rate(1s, 1s, takes());
  time.advance(2s);
  BOOST_TEST(log == "1 2");
}

BOOST_FIXTURE_TEST_CASE(a_series_or_a_paused_task_can_be_cancelled, timeline) {
  auto ticker = scheduler.schedule_at_fixed_rate(1s, 1s, takes());
  auto paused = scheduler.schedule(1s, says("paused"));
  paused.pause();
  time.advance(2s);
  BOOST_TEST(ticker.cancel());
  BOOST_TEST(paused.cancel());
  BOOST_TEST(!paused.resume());
  time.advance(1min);
  BOOST_TEST(log == "1 2");
  BOOST_TEST(scheduler.stats().cancelled == 2U);
}

BOOST_FIXTURE_TEST_CASE(a_task_can_cancel_another_with_the_same_deadline, timeline) {
  takt::task<> second;
  scheduler.schedule(1s, job{[&] { BOOST_TEST(second.cancel()); }});
  second = scheduler.schedule(1s, says("second"));
  scheduler.schedule(1s, says("third"));
  time.advance(1s);
  BOOST_TEST(log == "third");
}

BOOST_FIXTURE_TEST_CASE(a_run_already_queued_on_an_executor_does_not_begin, timeline) {
  asio::io_context other;
  auto task = scheduler.schedule(1s, takes(), {.executor = other.get_executor()});
  time.advance(1s);
  BOOST_TEST(task.cancel());
  BOOST_TEST(task.is_done());
  other.poll();
  BOOST_TEST(log == "");
}

BOOST_FIXTURE_TEST_CASE(a_running_one_shot_is_asked_to_stop_and_its_result_stands, fixture) {
  takt::task<int> task;
  task = scheduler.submit([&](run_context& run) {
    BOOST_TEST(!task.cancel());
    BOOST_TEST(run.stop_token().stop_requested());
    return 7;
  });
  time.advance(0s);
  BOOST_TEST(task.state() == task_state::completed);
  BOOST_TEST(task.get() == 7);
}

BOOST_FIXTURE_TEST_CASE(a_series_can_cancel_itself, timeline) {
  takt::task<> task;
  const job body = [&] {
    note_time();
    BOOST_TEST(task.cancel());
    BOOST_TEST(!task.cancel());
    BOOST_TEST(!task.is_done());
  };
  task = scheduler.schedule_at_fixed_rate(1s, 1s, body);
  time.advance(1min);
  BOOST_TEST(log == "1");
  BOOST_TEST(task.state() == task_state::cancelled);
}

BOOST_AUTO_TEST_CASE(the_stop_token_is_set_before_cancel_returns_and_done_comes_later) {
  gate inside;
  std::stop_token token;
  const step body = [&](run_context& run) {
    token = run.stop_token();
    inside.blocker()();
  };
  takt::scheduler scheduler{takt::threads::single()};
  auto task = scheduler.schedule_at_fixed_rate(0s, 1ms, body);
  BOOST_REQUIRE(inside.arrived.reaches(1));
  BOOST_TEST(!token.stop_requested());
  BOOST_TEST(task.cancel());
  BOOST_TEST(token.stop_requested());
  BOOST_TEST(!task.wait_for(2ms));
  inside.open();
  BOOST_CHECK_THROW(task.get(), takt::cancelled_error);
  BOOST_TEST(inside.arrived.count() == 1);
}

BOOST_FIXTURE_TEST_CASE(cancelling_releases_captures_without_an_executor_turn, timeline) {
  auto one_shot = scheduler.schedule(1h, holding<job>(on_destruction(says("a"))));
  auto ticker = scheduler.schedule_at_fixed_rate(0s, 1s, holding<job>(on_destruction(says("b"))));
  BOOST_TEST(log == "");
  one_shot.cancel();
  ticker.cancel();
  BOOST_TEST(log == "a b");
  BOOST_TEST(one_shot.wait_for(0s));
  BOOST_TEST(scheduler.stats().pending == 0U);
}

BOOST_FIXTURE_TEST_CASE(captures_go_at_once_in_a_large_scheduler_too, fixture) {
  const auto shared = std::make_shared<int>();
  std::vector<takt::task<>> tasks(10'000);
  for (auto& task : tasks)
    task = scheduler.schedule(1h, job{[shared] { ++*shared; }});
  for (auto& task : tasks) {
    const long before = shared.use_count();
    if (!task.cancel() || shared.use_count() != before - 1)
      BOOST_FAIL("a capture outlived cancel()");
  }
  time.advance(2h);
  BOOST_TEST(*shared == 0);
}

BOOST_AUTO_TEST_CASE(a_task_is_not_done_while_its_callable_is_being_destroyed) {
  for (const bool cancelled : {false, true}) {
    gate destructor;
    takt::scheduler scheduler{takt::threads::single()};
    auto task = scheduler.schedule(1h, holding<job>(on_destruction(destructor.blocker())));
    const std::jthread ender{[&] { cancelled ? task.cancel() : task.run_now(); }};
    BOOST_REQUIRE(destructor.arrived.reaches(1));
    BOOST_TEST(!task.is_done());
    BOOST_TEST(!task.wait_for(1ms));
    destructor.open();
    BOOST_TEST(task.wait_for(patience));
  }
}

BOOST_AUTO_TEST_CASE(cancel_tells_the_truth_when_it_races_with_the_start) {
  takt::scheduler scheduler{takt::threads::fixed(2)};
  int lies = 0;
  for (int round = 0; round < 1000; ++round) {
    bool ran = false;
    auto task = scheduler.schedule(round % 20 * 1us, job{[&ran] { ran = true; }});
    for (int turn = 0; turn < round % 4; ++turn)
      std::this_thread::yield();
    const bool cancelled = task.cancel();
    task.wait();
    lies += cancelled == ran || cancelled != (task.state() == task_state::cancelled) ? 1 : 0;
  }
  BOOST_TEST(lies == 0);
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

BOOST_AUTO_TEST_CASE(a_task_may_end_while_its_timeout_is_still_asking_it_to_stop) {
  std::optional<std::stop_callback<job>> callback;
  waitable_counter outlasted;
  takt::scheduler scheduler{takt::threads::fixed(2)};
  const step body = [&](run_context& run) {
    callback.emplace(run.stop_token(), [&, runner = std::this_thread::get_id()] {
      // On a slow machine the time is up already, and this is called by the body itself.
      if (runner == std::this_thread::get_id() ||
          eventually([&] { return scheduler.stats().completed == 1; }))
        outlasted.add();
    });
    wait_for_stop(run);
  };
  scheduler.submit(body, {.timeout = 20ms});
  BOOST_TEST(outlasted.reaches(1));
  BOOST_TEST(scheduler.submit(nothing).wait_for(patience));
}

BOOST_AUTO_TEST_SUITE_END()
