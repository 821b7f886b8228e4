// Destroying the scheduler, its handles and its context.

#include "support/sync_support.hpp"

#include <boost/asio/bind_executor.hpp>
#include <boost/asio/steady_timer.hpp>
#include <boost/asio/strand.hpp>
#include <boost/asio/thread_pool.hpp>

#include <algorithm>
#include <optional>

BOOST_AUTO_TEST_SUITE(lifetime)

using namespace sync_support;

BOOST_AUTO_TEST_CASE(on_a_borrowed_executor_the_destructor_cancels_and_does_not_block) {
  gate inside;
  std::atomic<bool> asked_to_stop = false;
  const step body = [&](run_context& run) {
    inside.blocker()();
    asked_to_stop = run.stop_token().stop_requested();
  };
  running_context context{1};
  std::optional<takt::scheduler> scheduler{std::in_place, context.io.get_executor()};
  const auto running = scheduler->submit(body);
  BOOST_REQUIRE(inside.arrived.reaches(1));
  const auto due = scheduler->submit(nothing);
  scheduler.reset();
  BOOST_TEST(due.state() == task_state::cancelled);
  BOOST_TEST(running.state() == task_state::running);
  inside.open();
  running.get();
  BOOST_TEST(asked_to_stop.load());
  BOOST_TEST(!context.io.stopped());
}

BOOST_AUTO_TEST_CASE(owned_threads_run_what_is_due_and_wait_for_nothing_else) {
  waitable_counter asked_to_stop;
  const step body = [&](run_context& run) {
    wait_for_stop(run);
    if (run.stop_token().stop_requested())
      asked_to_stop.add();
  };
  takt::task<> delayed;
  takt::task<> ticker;
  {
    takt::scheduler scheduler{takt::threads::single()};
    for (int i = 0; i < 5; ++i)
      scheduler.submit(body);
    delayed = scheduler.schedule(1h, nothing);
    ticker = scheduler.schedule_at_fixed_rate(0s, 1ms, nothing);
  }
  BOOST_TEST(asked_to_stop.count() == 5);
  BOOST_TEST(delayed.state() == task_state::cancelled);
  BOOST_TEST(ticker.state() == task_state::cancelled);
}

BOOST_AUTO_TEST_CASE(the_destructor_does_not_wait_for_a_users_operation) {
  std::weak_ptr<asio::steady_timer> observer;
  {
    takt::scheduler scheduler{takt::threads::fixed(2)};
    const auto timer = std::make_shared<asio::steady_timer>(scheduler.get_executor(), 1h);
    timer->async_wait([timer](boost::system::error_code) {});
    observer = timer;
  }
  BOOST_TEST(observer.expired());
}

BOOST_AUTO_TEST_CASE(a_task_may_destroy_its_own_scheduler) {
  for (const auto& threads :
       {takt::threads::single(), takt::threads::fixed(3), takt::threads::cached()}) {
    for (const bool periodic : {false, true}) {
      gate start;
      auto scheduler = std::make_unique<takt::scheduler>(threads);
      const job body = [&] {
        start.blocker()();
        scheduler.reset();
      };
      const auto task =
          periodic ? scheduler->schedule_at_fixed_rate(0s, 1ms, body) : scheduler->submit(body);
      const auto delayed = scheduler->schedule(1h, nothing);
      start.open();
      BOOST_REQUIRE(task.wait_for(patience));
      BOOST_TEST(task.state() == (periodic ? task_state::cancelled : task_state::completed));
      BOOST_TEST(delayed.state() == task_state::cancelled);
    }
  }
}

BOOST_AUTO_TEST_CASE(a_capture_may_hold_the_last_reference_to_the_scheduler) {
  auto scheduler = std::make_shared<takt::scheduler>(takt::threads::fixed(2));
  const auto delayed = scheduler->schedule(1h, nothing);
  auto task = scheduler->schedule(1h, job{[scheduler] {}});
  scheduler.reset();
  task.run_now();
  BOOST_TEST(task.wait_for(patience));
  BOOST_TEST(delayed.state() == task_state::cancelled);
}

BOOST_AUTO_TEST_CASE(context_scheduler_and_handles_may_go_in_any_order) {
  for (int variant = 0; variant < 4; ++variant) {
    std::string order = "chs";
    do {
      BOOST_TEST_CONTEXT("order " << order << ", variant " << variant) {
        waitable_counter released;
        auto io = std::make_unique<asio::io_context>();
        auto scheduler = variant % 2 == 0
                             ? std::make_unique<takt::scheduler>(io->get_executor())
                             : std::make_unique<takt::scheduler>(asio::make_strand(*io));
        std::vector tasks{scheduler->submit(holding<job>(on_destruction(released.adder()))),
                          scheduler->schedule(1h, holding<job>(on_destruction(released.adder()))),
                          scheduler->schedule_at_fixed_rate(
                              0s, 1h, holding<job>(on_destruction(released.adder()))),
                          scheduler->schedule_with_fixed_delay(
                              1h, 1h, holding<job>(on_destruction(released.adder())))};
        tasks.back().pause();
        if (variant >= 2)
          io->poll();
        for (const char part : order) {
          if (part == 'h') {
            tasks.clear();
            continue;
          }
          part == 'c' ? io.reset() : scheduler.reset();
          BOOST_TEST(released.count() == 4);
          for (auto& task : tasks)
            BOOST_TEST((task.is_done() && !task.cancel() && !task.reschedule(1s)));
        }
      }
    } while (std::ranges::next_permutation(order).found);
  }
}

BOOST_AUTO_TEST_CASE(destroying_the_context_wakes_waiters_and_refuses_new_tasks) {
  auto pool = std::make_unique<asio::thread_pool>(1);
  takt::scheduler scheduler{pool->get_executor()};
  const auto task = scheduler.schedule_at_fixed_rate(1h, 1h, nothing);
  waitable_counter progress;
  const std::jthread waiter{[&] {
    progress.add();
    if (task.wait_for(2 * patience))
      progress.add();
  }};
  BOOST_REQUIRE(progress.reaches(1));
  pool.reset();
  BOOST_TEST(progress.reaches(2));
  BOOST_TEST(task.state() == task_state::cancelled);
  BOOST_CHECK_THROW(scheduler.submit(nothing), takt::rejected_error);
}

BOOST_AUTO_TEST_CASE(stopping_the_context_only_suspends_its_tasks) {
  asio::io_context io;
  takt::scheduler scheduler{io.get_executor()};
  const auto task = scheduler.schedule(1ms, nothing);
  io.stop();
  io.run();
  BOOST_TEST(task.state() == task_state::waiting);
  io.restart();
  io.run();
  BOOST_TEST(task.state() == task_state::completed);
}

BOOST_AUTO_TEST_CASE(a_scheduler_may_outlive_its_virtual_time) {
  asio::io_context io;
  auto clock = std::make_unique<takt::virtual_time>(io);
  takt::scheduler scheduler{*clock};
  auto task = scheduler.schedule(3s, nothing);
  clock->advance(1s);
  clock.reset();
  BOOST_CHECK(task.delay() == 2s);
  BOOST_TEST(task.cancel());
}

BOOST_FIXTURE_TEST_CASE(of_many_contexts_each_takes_only_its_own_tasks_and_sleeps, fixture) {
  const auto witness = std::make_shared<int>();
  std::vector<std::optional<asio::io_context>> others(10);
  for (auto& other : others) {
    const asio::any_io_executor executor = other.emplace().get_executor();
    for (const auto delay : {0h, 1h}) { // The first of each has ended when its context closes.
      scheduler.schedule(delay, nothing, {.executor = executor});
      scheduler.async_sleep(delay, asio::bind_executor(executor, [witness](auto) {}));
    }
    time.advance(0s);
    other->poll();
  }
  for (auto left = others.size(); auto& other : others) {
    other.reset();
    BOOST_TEST(scheduler.stats().pending == --left);
    BOOST_TEST(witness.use_count() == static_cast<long>(left + 1));
  }
}

BOOST_FIXTURE_TEST_CASE(a_context_may_end_a_scheduler_that_only_its_own_task_holds, fixture) {
  std::weak_ptr<takt::scheduler> watched;
  {
    asio::io_context other;
    // This makes takt's service older than the context's reactor, so that it closes later.
    scheduler.schedule(1h, nothing, {.executor = other.get_executor()}).cancel();
    const auto guest = std::make_shared<takt::scheduler>(other.get_executor());
    watched = guest;
    guest->schedule(1h, job{[guest] {}});
    guest->schedule(2h, [] {}); // With nothing to destroy, it is freed under the lock.
  }
  BOOST_TEST(watched.expired());
}

BOOST_AUTO_TEST_SUITE_END()
