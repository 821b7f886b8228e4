#include "support/sync_support.hpp"

#include <set>

BOOST_AUTO_TEST_SUITE(shutting_down)

using namespace sync_support;

BOOST_FIXTURE_TEST_CASE(an_idle_scheduler_terminates_only_once_it_is_shut_down, fixture) {
  BOOST_TEST(!scheduler.is_shutdown());
  BOOST_TEST(!scheduler.is_terminated());
  BOOST_TEST(!scheduler.await_termination(1ms));
  scheduler.shutdown();
  BOOST_TEST(scheduler.is_shutdown());
  BOOST_TEST(scheduler.is_terminated());
  BOOST_TEST(scheduler.await_termination(0s));
}

BOOST_FIXTURE_TEST_CASE(new_tasks_are_refused, fixture) {
  const auto says_why = [](const takt::rejected_error& error) {
    return error.reason() == takt::rejection::shut_down;
  };
  scheduler.shutdown();
  BOOST_CHECK_EXCEPTION(scheduler.submit(nothing), takt::rejected_error, says_why);
  BOOST_CHECK_THROW(scheduler.schedule_at(time.wall_now(), nothing), takt::rejected_error);
  BOOST_CHECK_THROW(scheduler.schedule_at_fixed_rate(1s, 1s, nothing), takt::rejected_error);
  BOOST_TEST(scheduler.stats().rejected == 3U);
  BOOST_TEST(scheduler.is_terminated());
}

std::string survivors(takt::scheduler_options options) {
  timeline t{std::move(options)};
  t.scheduler.submit(t.says("due"));
  t.scheduler.schedule(1s, t.says("delayed"));
  t.scheduler.schedule_at_fixed_rate(2s, 2s, t.says("series"));
  auto paused = t.scheduler.schedule(1s, t.says("paused"));
  paused.pause();
  t.scheduler.shutdown();
  t.scheduler.shutdown();
  BOOST_TEST(paused.state() == task_state::cancelled);
  BOOST_TEST(!t.scheduler.is_terminated());
  t.time.advance(4s);
  t.note(t.scheduler.is_terminated() ? "terminated" : "alive");
  return t.log;
}

BOOST_AUTO_TEST_CASE(the_two_options_decide_what_still_runs) {
  BOOST_TEST(survivors({}) == "due delayed terminated");
  BOOST_TEST(survivors({.run_delayed_after_shutdown = false}) == "due terminated");
  BOOST_TEST(survivors({.run_periodic_after_shutdown = true}) == "due delayed series series alive");
  BOOST_TEST(survivors({.run_delayed_after_shutdown = false,
                        .run_periodic_after_shutdown = true}) == "due series series alive");
}

BOOST_FIXTURE_TEST_CASE(reschedule_and_sleeps_keep_working_but_pause_does_not, timeline) {
  auto task = scheduler.schedule(1s, takes());
  scheduler.shutdown();
  BOOST_TEST(!task.pause());
  BOOST_TEST(task.reschedule(5s));
  scheduler.async_sleep(2s, [&](boost::system::error_code error) { note(error ? "no" : "slept"); });
  time.advance(1min);
  BOOST_TEST(log == "slept 5");
}

BOOST_AUTO_TEST_CASE(a_series_that_was_about_to_pause_does_not_hold_up_termination) {
  fixture f{{.run_periodic_after_shutdown = true}};
  takt::task<> task;
  const job body = [&] {
    task.pause();
    f.scheduler.shutdown();
  };
  task = f.scheduler.schedule_at_fixed_rate(0s, 1s, body);
  f.time.advance(0s);
  BOOST_TEST(f.scheduler.is_terminated());
}

BOOST_FIXTURE_TEST_CASE(shutdown_now_cancels_and_returns_what_waits, timeline) {
  scheduler.submit(takes(), {.name = "due"});
  scheduler.schedule(1h, takes(), {.name = "delayed"});
  scheduler.schedule_at_fixed_rate(1s, 1s, takes(), {.name = "series"});
  scheduler.schedule(1s, takes(), {.name = "paused"}).pause();
  scheduler.schedule(1s, takes(), {.name = "gone"}).cancel();
  std::multiset<std::string> names;
  for (const takt::task_info& info : scheduler.shutdown_now())
    names.insert(info.name);
  BOOST_CHECK((names == std::multiset<std::string>{"due", "delayed", "series", "paused"}));
  BOOST_TEST(scheduler.is_terminated());
  BOOST_TEST(scheduler.shutdown_now().empty());
  time.advance(2h);
  BOOST_TEST(log == "");
  BOOST_TEST(scheduler.stats().cancelled == 5U);
}

BOOST_FIXTURE_TEST_CASE(only_shutdown_now_asks_a_run_to_stop, fixture) {
  const step body = [&](run_context& run) {
    scheduler.shutdown();
    BOOST_TEST(!run.stop_token().stop_requested());
    BOOST_TEST(scheduler.shutdown_now().size() == 1U);
    BOOST_TEST(run.stop_token().stop_requested());
    BOOST_TEST(!scheduler.is_terminated());
  };
  const auto task = scheduler.submit(body);
  scheduler.schedule(1h, nothing);
  time.advance(0s);
  BOOST_TEST(task.state() == task_state::completed);
  BOOST_TEST(scheduler.is_terminated());
}

BOOST_AUTO_TEST_CASE(await_termination_waits_for_a_run_in_progress) {
  gate inside;
  takt::scheduler scheduler{takt::threads::fixed(2)};
  const auto task = scheduler.schedule_at_fixed_rate(0s, 1ms, inside.blocker());
  BOOST_REQUIRE(inside.arrived.reaches(1));
  scheduler.shutdown();
  BOOST_TEST(!scheduler.await_termination(2ms));
  inside.open();
  BOOST_TEST(scheduler.await_termination(std::chrono::hours::max()));
  BOOST_TEST(task.state() == task_state::cancelled);
  BOOST_TEST(inside.arrived.count() == 1);
}

BOOST_FIXTURE_TEST_CASE(every_waiter_is_woken, fixture) {
  const auto task = scheduler.schedule(1h, nothing);
  waitable_counter waiting;
  waitable_counter woken;
  std::vector<std::jthread> waiters(6);
  for (std::size_t i = 0; i < waiters.size(); ++i) {
    waiters[i] = std::jthread{[&, i] {
      waiting.add();
      if (i % 2 == 0 ? task.wait_for(2 * patience) : scheduler.await_termination(2 * patience))
        woken.add();
    }};
  }
  BOOST_REQUIRE(waiting.reaches(6));
  scheduler.shutdown_now();
  BOOST_TEST(woken.reaches(6));
}

BOOST_AUTO_TEST_CASE(each_task_ends_once_when_shutdown_races_with_every_other_call) {
  for (int round = 0; round < 12; ++round) {
    waitable_counter accepted;
    std::atomic<std::uint64_t> one_shot_runs = 0;
    const job count = [&] { ++one_shot_runs; };
    takt::scheduler scheduler{round % 3 == 0 ? takt::threads::cached(3) : takt::threads::fixed(2)};
    const auto client = [&] {
      try {
        for (int i = 0;; ++i) {
          auto task = i % 7 == 0 ? scheduler.schedule_at_fixed_rate(0s, 5ms, nothing)
                                 : scheduler.schedule(i % 5 * 50us, count);
          accepted.add();
          if (i % 3 == 0)
            task.reschedule(100us);
          if (i % 4 == 0 && task.pause() && i % 8 == 0)
            task.resume();
          if (i % 5 == 0)
            task.run_now();
          if (i % 6 == 0)
            task.cancel();
        }
      } catch (const takt::rejected_error&) { // Intended: this is how a client ends.
      }
    };
    {
      const std::jthread first{client};
      const std::jthread second{client};
      BOOST_TEST(accepted.reaches(200));
      round % 2 == 0 ? scheduler.shutdown() : void(scheduler.shutdown_now());
    }
    BOOST_REQUIRE(scheduler.await_termination(patience));
    const auto stats = scheduler.stats();
    BOOST_TEST(stats.completed == one_shot_runs.load());
    BOOST_TEST(stats.completed + stats.cancelled == static_cast<std::uint64_t>(accepted.count()));
    BOOST_TEST(stats.rejected == 2U);
  }
}

BOOST_AUTO_TEST_SUITE_END()
