#include "support/sync_support.hpp"

#include <optional>
#include <random>

BOOST_AUTO_TEST_SUITE(virtual_time)

using namespace sync_support;

BOOST_FIXTURE_TEST_CASE(advance_visits_each_deadline_and_stops_at_its_end, timeline) {
  scheduler.schedule(3s, takes());
  scheduler.schedule(1s, takes());
  scheduler.schedule(5s + 1ns, takes());
  time.advance(5s);
  BOOST_TEST(log == "1 3");
  BOOST_CHECK(elapsed() == 5s);
  BOOST_CHECK(scheduler.now() == time.now());
}

BOOST_FIXTURE_TEST_CASE(close_deadlines_are_visited_exactly_without_slack, timeline) {
  scheduler.schedule(1s, takes());
  scheduler.schedule(1s + 1ns, takes());
  scheduler.schedule(1s + 500us, takes());
  time.advance(2s);
  BOOST_TEST(log == "1 1.000000001 1.0005");
}

BOOST_FIXTURE_TEST_CASE(advance_runs_what_its_tasks_schedule_up_to_its_very_end, timeline) {
  const job second = [&] { scheduler.submit(takes()); };
  scheduler.schedule(1s, job{[&] { scheduler.schedule(1s, second); }});
  time.advance(2s);
  BOOST_TEST(log == "2");
}

BOOST_FIXTURE_TEST_CASE(advance_polls_the_context_between_deadlines, timeline) {
  asio::post(io, takes());
  scheduler.schedule(1s, job{[&] { asio::post(io, takes()); }});
  scheduler.schedule(2s, takes());
  time.advance(3s);
  BOOST_TEST(log == "0 1 2");
}

BOOST_FIXTURE_TEST_CASE(advance_restarts_a_stopped_context, timeline) {
  time.advance(1s);
  scheduler.schedule(1s, takes());
  io.stop();
  time.advance(1s);
  BOOST_TEST(log == "2");
}

BOOST_FIXTURE_TEST_CASE(real_time_does_not_make_a_task_due, timeline) {
  scheduler.schedule(1ns, takes());
  io.run_for(2ms);
  BOOST_TEST(log == "");
  BOOST_CHECK(elapsed() == 0s);
}

BOOST_FIXTURE_TEST_CASE(spend_moves_the_clock_and_runs_nothing, timeline) {
  const job slow = [&] {
    time.spend(5s);
    note("spent");
  };
  scheduler.submit(slow);
  scheduler.schedule(1s, takes());
  time.advance(10s);
  BOOST_TEST(log == "spent 5");
}

BOOST_FIXTURE_TEST_CASE(nothing_starts_once_a_body_has_passed_the_end, timeline) {
  scheduler.schedule(1s, takes(5s));
  scheduler.schedule(1s, takes());
  scheduler.schedule_at_fixed_rate(2s, 1h, takes());
  time.advance(3s);
  BOOST_TEST(log == "1");
  BOOST_CHECK(elapsed() == 6s);
  time.advance(0s);
  BOOST_TEST(log == "1 6 6");
}

BOOST_FIXTURE_TEST_CASE(a_run_queued_on_its_strand_is_held_back_too, timeline) {
  const auto task = scheduler.schedule_at_fixed_rate(1s, 1h, takes());
  scheduler.schedule(1s - 1ns, job{[&] {
                       time.spend(1ns);
                       asio::post(task.get_executor(), takes(5s));
                     }});
  time.advance(2s);
  BOOST_TEST(log == "1");
  time.advance(0s);
  BOOST_TEST(log == "1 6");
}

BOOST_FIXTURE_TEST_CASE(advance_throws_if_it_is_entered_again, timeline) {
  const auto task = scheduler.submit(job{[&] { time.advance(1h); }});
  scheduler.schedule(1s, takes());
  time.advance(2s);
  BOOST_CHECK_THROW(task.get(), std::logic_error);
  BOOST_TEST(log == "1");
  BOOST_CHECK(elapsed() == 2s);
}

BOOST_FIXTURE_TEST_CASE(advance_works_again_after_a_handler_has_thrown, timeline) {
  asio::post(io, fail);
  scheduler.schedule(5s, takes());
  BOOST_CHECK_THROW(time.advance(1s), std::runtime_error);
  time.advance(10s);
  BOOST_TEST(log == "5");
}

BOOST_FIXTURE_TEST_CASE(the_wall_clock_moves_along_and_can_be_stepped_alone, fixture) {
  const std::chrono::sys_days start = std::chrono::year{2000} / 1 / 1;
  BOOST_CHECK(time.wall_now() == start);
  scheduler.submit(job{[&] { time.spend(2min); }});
  time.advance(1min);
  BOOST_CHECK(time.wall_now() == start + 2min);
  time.set_wall_time(start - 1h);
  BOOST_CHECK(scheduler.wall_now() == start - 1h);
  BOOST_CHECK(elapsed() == 2min);
}

BOOST_FIXTURE_TEST_CASE(several_schedulers_share_one_clock, timeline) {
  takt::scheduler other{time};
  scheduler.schedule_at_fixed_rate(1s, 2s, takes());
  other.schedule_at_fixed_rate(2s, 2s, takes());
  time.advance(4s);
  BOOST_TEST(log == "1 2 3 4");
}

BOOST_FIXTURE_TEST_CASE(many_schedulers_each_run_at_their_own_deadlines, fixture) {
  std::mt19937 random{1};
  std::vector<std::optional<takt::scheduler>> others(60);
  for (auto& other : others)
    other.emplace(time);
  std::size_t exact = 0;
  std::function<void(int)> pass_on = [&](int hops) {
    auto& next = others[random() % (others.size() / 2) * 2];
    next->schedule(1ms * (random() % 50), nothing).cancel();
    const takt::time_point due = time.now() + 1ms * (random() % 50);
    next->schedule_at(due, job{[&, due, hops] {
                        exact += time.now() == due ? 1U : 0U;
                        if (hops > 1)
                          pass_on(hops - 1);
                      }});
  };
  for (std::size_t i = 1; i < others.size(); i += 2) {
    pass_on(10);
    others[i]->schedule(1ms, nothing);
    others[i].reset();
  }
  time.advance(1s);
  BOOST_TEST(exact == others.size() / 2 * 10);
}

BOOST_FIXTURE_TEST_CASE(schedulers_that_are_due_together_go_in_order_of_creation, timeline) {
  takt::scheduler second{time};
  takt::scheduler third{time};
  third.schedule(1s, job{[&] { note("c"); }});
  scheduler.schedule(1s, job{[&] { note("a"); }});
  second.schedule(1s, job{[&] { note("b"); }});
  time.advance(1s);
  BOOST_TEST(log == "a b c");
}

BOOST_FIXTURE_TEST_CASE(a_body_that_stops_the_context_makes_no_other_scheduler_late, timeline) {
  takt::scheduler other{time};
  scheduler.schedule(1s, job{[&] {
                       other.submit(takes());
                       io.stop();
                     }});
  time.advance(5s);
  BOOST_TEST(log == "1");
}

BOOST_FIXTURE_TEST_CASE(a_blocking_wait_uses_real_time, fixture) {
  const auto task = scheduler.schedule(1ns, nothing);
  const auto start = std::chrono::steady_clock::now();
  BOOST_TEST(!task.wait_for(2ms));
  BOOST_CHECK(std::chrono::steady_clock::now() - start >= 2ms);
  BOOST_CHECK(elapsed() == 0s);
}

BOOST_AUTO_TEST_SUITE_END()
