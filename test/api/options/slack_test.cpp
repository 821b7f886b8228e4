#include "support/async_support.hpp"

BOOST_AUTO_TEST_SUITE(slack_option)

using namespace async_support;

BOOST_AUTO_TEST_CASE(close_tasks_share_the_wake_up_of_the_last_within_their_slack) {
  // With 1% of their delays, or `max_slack`, the first would start long before the second is due.
  for (const takt::duration slack : {takt::duration{400ms}, takt::duration{1h}}) {
    asio::io_context io;
    takt::scheduler s{io.get_executor(), {.max_slack = 0s}};
    takt::scope tasks{s, {.slack = slack}};
    const takt::time_point second_due = s.now() + 60ms;
    takt::time_point first_began;
    tasks.schedule_at(second_due, nothing());
    tasks.schedule(1h, body{[&](run_context&) { first_began = s.now(); }}).reschedule(20ms);
    io.run();
    BOOST_TEST((first_began >= second_due));
  }
}

BOOST_AUTO_TEST_CASE(a_plain_task_keeps_its_slack_when_it_is_moved) {
  asio::io_context io;
  takt::scheduler s{io.get_executor(), {.max_slack = 0s}};
  const takt::time_point second_due = s.now() + 60ms;
  takt::time_point first_began;
  const std::function<void()> note = [&] { first_began = s.now(); };
  s.schedule_at(second_due, std::function<void()>{[] {}}, {.slack = 1s});
  s.schedule(1h, note, {.slack = 1s}).reschedule(20ms);
  BOOST_CHECK_THROW(s.submit(note, {.slack = -1ns}), std::invalid_argument);
  io.run();
  BOOST_TEST((first_began >= second_due));
}

BOOST_AUTO_TEST_CASE(a_lone_task_is_not_held) {
  takt::scheduler s{takt::threads::single()};
  s.schedule(1h, nothing());
  BOOST_TEST(s.schedule(1ms, nothing(), {.slack = 30s}).wait_for(20s));
}

BOOST_AUTO_TEST_CASE(it_shortens_the_hold_too) {
  takt::scheduler s{takt::threads::single(), {.max_slack = 1h}};
  s.schedule(20s, nothing(), {.slack = 30s});
  BOOST_TEST(s.schedule(1ms, nothing(), {.slack = 0s}).wait_for(15s));
}

BOOST_AUTO_TEST_CASE(a_pools_destructor_does_not_hold_a_due_task_for_a_later_wake_up) {
  const auto began = std::chrono::steady_clock::now();
  takt::task<> held;
  {
    takt::scheduler s{takt::threads::single()};
    s.schedule(20s, nothing(), {.slack = 30s});
    held = s.schedule(1ms, nothing(), {.slack = 30s});
    BOOST_TEST(!held.wait_for(20ms));
  }
  BOOST_TEST(held.state() == task_state::completed);
  BOOST_TEST((std::chrono::steady_clock::now() - began < 15s));
}

BOOST_FIXTURE_TEST_CASE(virtual_time_is_exact_whatever_the_slack, fixture) {
  scheduler.schedule(1s, noting(), {.slack = 10s});
  scheduler.schedule_at_fixed_rate(2s, 2s, noting(), {.slack = 10s});
  time.advance(5s);
  BOOST_TEST(timeline() == "1 2 4");
}

BOOST_FIXTURE_TEST_CASE(a_negative_one_is_refused_by_name, fixture) {
  BOOST_TEST(message_of(thrown_by([&] { scheduler.submit(nothing(), {.slack = -1ns}); })) ==
             "takt: slack must not be negative");
}

BOOST_AUTO_TEST_SUITE_END()
