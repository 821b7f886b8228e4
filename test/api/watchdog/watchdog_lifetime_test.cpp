// AddressSanitizer judges the lifetimes.

#include "support/async_support.hpp"

#include <algorithm>
#include <array>
#include <deque>

BOOST_FIXTURE_TEST_SUITE(watchdog_lifetimes, async_support::fixture)

using namespace async_support;

BOOST_AUTO_TEST_CASE(the_destructor_releases_the_callback_even_if_its_call_is_queued) {
  asio::io_context other;
  const auto held = std::make_shared<int>();
  for (const auto timeout : {1s, 5s}) {
    {
      takt::watchdog dog{
          scheduler, noting([held](run_context&) {}), {.executor = other.get_executor()}};
      dog.restart(timeout);
      time.advance(2s);
    }
    BOOST_TEST(held.use_count() == 1);
  }
  time.advance(1min);
  other.run();
  BOOST_TEST(starts.empty());
}

BOOST_AUTO_TEST_CASE(a_callback_may_destroy_its_watchdog_and_go_on_using_its_captures) {
  std::unique_ptr<takt::watchdog> dog;
  const auto held = std::make_shared<int>();
  dog = std::make_unique<takt::watchdog>(scheduler, body{[&dog, held](run_context&) {
                                           dog->restart(1s);
                                           dog.reset();
                                           ++*held;
                                         }});
  dog->restart(1s);
  time.advance(1min);
  BOOST_TEST(*held == 1);
  BOOST_TEST(held.use_count() == 1);
}

BOOST_AUTO_TEST_CASE(the_destructor_does_not_wait_for_a_call_on_another_thread) {
  gate call;
  takt::scheduler pool{takt::threads::single()};
  waitable_counter asked_to_stop;
  {
    takt::watchdog dog{pool, body{[&, block = call.blocker()](run_context& run) {
                         block();
                         if (run.stop_requested())
                           asked_to_stop.add();
                       }}};
    dog.restart(0s);
    BOOST_REQUIRE(call.arrived.reaches(1));
  }
  call.open();
  BOOST_TEST(asked_to_stop.reaches(1));
}

BOOST_AUTO_TEST_CASE(cancelling_a_scope_stops_its_own_watchdogs_which_can_be_used_again) {
  takt::scope tasks{scheduler};
  takt::watchdog outside{scheduler, noting()};
  std::array<std::optional<takt::watchdog>, 4> inside;
  for (auto& dog : inside)
    dog.emplace(tasks, noting()).restart(1s);
  inside[1].reset();
  outside.restart(2s);
  tasks.cancel();
  time.advance(5s);
  inside[3]->restart(1s);
  time.advance(5s);
  BOOST_TEST(timeline() == "2 6");
}

BOOST_AUTO_TEST_CASE(run_while_waits_for_a_call_and_leaves_it_stopped) {
  const auto task = scheduler.submit(coroutine{[this](run_context&) -> asio::awaitable<void> {
    takt::scope tasks{scheduler};
    std::optional<takt::watchdog> dog;
    const coroutine slow_to_stop = [&](run_context&) -> asio::awaitable<void> {
      co_await scheduler.async_sleep(
          10s, asio::bind_cancellation_slot(asio::cancellation_slot{}, asio::use_awaitable));
      dog->restart(1s);
    };
    dog.emplace(tasks, slow_to_stop).restart(1s);
    co_await tasks.run_while(scheduler.async_sleep(2s, asio::use_awaitable));
    note_start();
    BOOST_TEST(!dog->is_armed());
  }});
  time.advance(1min);
  BOOST_TEST(task.state() == task_state::completed);
  BOOST_TEST(timeline() == "11");
}

BOOST_AUTO_TEST_CASE(it_and_its_scope_scheduler_and_contexts_can_go_in_any_order) {
  std::array order{0, 1, 2, 3, 4};
  do {
    for (const bool is_queued : {false, true}) {
      auto own = std::make_unique<asio::io_context>();
      auto other = std::make_unique<asio::io_context>();
      auto s = std::make_unique<takt::scheduler>(own->get_executor());
      auto tasks = std::make_unique<takt::scope>(
          *s, takt::task_options{.executor = asio::make_strand(*other)});
      const auto held = std::make_shared<int>();
      auto dog = std::make_unique<takt::watchdog>(*tasks, body{[held](run_context&) {}});
      dog->restart(is_queued ? 0h : 1h);
      own->poll();
      const std::array<std::function<void()>, 5> ends{[&] { own.reset(); }, [&] { other.reset(); },
                                                      [&] { s.reset(); }, [&] { tasks.reset(); },
                                                      [&] { dog.reset(); }};
      for (const int next : order) {
        ends.at(static_cast<std::size_t>(next))();
        BOOST_TEST((!dog || !dog->is_armed()));
      }
      BOOST_TEST(held.use_count() == 1);
    }
  } while (std::next_permutation(order.begin(), order.end()));
}

BOOST_AUTO_TEST_CASE(a_capture_that_cancels_a_scope_during_shutdown_leaves_none_armed) {
  takt::scope tasks{scheduler};
  takt::watchdog first{tasks, nothing()};
  takt::watchdog second{scheduler, nothing()};
  scheduler.schedule(1ms, holding(on_destruction([&] { tasks.cancel(); })));
  first.restart(1h);
  second.restart(2h);
  scheduler.shutdown_now();
  BOOST_TEST(!second.is_armed());
}

BOOST_AUTO_TEST_CASE(one_that_is_made_after_its_context_has_gone_cannot_be_armed) {
  auto gone = std::make_unique<asio::io_context>();
  takt::scheduler orphan{gone->get_executor()};
  takt::scope tasks{scheduler, {.executor = gone->get_executor()}};
  gone.reset();
  takt::watchdog named{tasks, nothing(), {.name = "named"}};
  named.restart(1s);
  BOOST_TEST(!named.is_armed());
  takt::watchdog needs_strand{orphan, sleeping(1s)};
  needs_strand.restart(1s);
  BOOST_TEST(!needs_strand.is_armed());
}

BOOST_AUTO_TEST_CASE(await_termination_waits_for_a_call_that_began_after_shutdown) {
  gate call;
  takt::scheduler pool{takt::threads::single()};
  takt::watchdog dog{pool, call.blocker()};
  pool.shutdown();
  dog.restart(0s);
  BOOST_REQUIRE(call.arrived.reaches(1));
  BOOST_TEST(!pool.await_termination(1ms));
  call.open();
  BOOST_TEST(pool.await_termination(patience));
}

BOOST_AUTO_TEST_CASE(run_goes_on_exactly_while_one_is_armed) {
  takt::scheduler real{io.get_executor()};
  const auto has_work = [this] {
    io.restart();
    io.poll();
    return !io.stopped();
  };
  std::deque<takt::watchdog> dogs;
  for (int i = 0; i < 2000; ++i)
    dogs.emplace_back(real, nothing());
  BOOST_TEST(!has_work());
  for (const bool newest_first : {false, true}) {
    for (takt::watchdog& dog : dogs)
      dog.restart(newest_first ? takt::duration{1h} : takt::duration::max());
    for (std::size_t i = 0; i < dogs.size(); ++i) {
      BOOST_REQUIRE(has_work());
      dogs[newest_first ? dogs.size() - 1 - i : i].stop();
    }
    BOOST_TEST(!has_work());
  }
}

BOOST_AUTO_TEST_CASE(a_cached_pool_that_has_emptied_starts_a_thread_for_it) {
  waitable_counter calls;
  takt::scheduler pool{takt::threads::cached(4, 1ms)};
  takt::watchdog dog{pool, calls.adder()};
  for (int round = 1; round <= 3; ++round) {
    BOOST_REQUIRE(eventually([&] { return pool.stats().threads == 0; }));
    dog.restart(5ms);
    BOOST_REQUIRE(calls.reaches(round));
  }
}

BOOST_AUTO_TEST_SUITE_END()
