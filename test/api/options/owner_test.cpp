#include "support/async_support.hpp"

BOOST_FIXTURE_TEST_SUITE(owner_option, async_support::fixture)

using namespace async_support;

BOOST_AUTO_TEST_CASE(a_waiting_task_does_not_keep_its_owner_alive) {
  auto owner = std::make_shared<int>();
  auto task = scheduler.schedule(5s, noting(), {.owner = owner});
  BOOST_TEST(owner.use_count() == 1);
  owner.reset();
  time.advance(5s);
  BOOST_TEST(task.state() == task_state::cancelled);
  task = {};
  BOOST_TEST(starts.empty());
  BOOST_TEST(scheduler.stats().runs == 0U);
  BOOST_TEST(reports.empty());
}

BOOST_AUTO_TEST_CASE(a_series_runs_until_its_owner_expires) {
  auto owner = std::make_shared<int>();
  const auto task = scheduler.schedule_at_fixed_rate(1s, 1s, noting(), {.owner = owner});
  time.advance(2500ms);
  BOOST_TEST(owner.use_count() == 1);
  owner.reset();
  time.advance(5s);
  BOOST_TEST(timeline() == "1 2");
  BOOST_TEST(task.state() == task_state::cancelled);
}

BOOST_AUTO_TEST_CASE(the_owner_is_held_for_the_whole_run) {
  auto owner = std::make_shared<int>();
  const std::weak_ptr<int> watch = owner;
  const body drop = [&](run_context&) {
    owner.reset();
    BOOST_TEST(!watch.expired());
  };
  const auto task = scheduler.submit(drop, {.owner = owner});
  poll();
  BOOST_TEST(task.state() == task_state::completed);
  BOOST_TEST(watch.expired());
}

BOOST_AUTO_TEST_CASE(the_owner_is_held_while_a_coroutine_is_suspended) {
  auto owner = std::make_shared<int>();
  const std::weak_ptr<int> watch = owner;
  const auto task = scheduler.schedule_at_fixed_rate(0s, 1s, sleeping(5s), {.owner = owner});
  poll();
  owner.reset();
  time.advance(4s);
  BOOST_TEST(!watch.expired());
  time.advance(1s);
  BOOST_TEST(watch.expired());
  BOOST_TEST(task.state() == task_state::cancelled);
  BOOST_TEST(timeline() == "0");
}

BOOST_AUTO_TEST_CASE(an_owner_that_has_already_expired_cancels_rather_than_throws) {
  const std::weak_ptr<int> expired = std::make_shared<int>();
  const auto task = scheduler.submit(noting(), {.owner = expired});
  poll();
  BOOST_TEST(task.state() == task_state::cancelled);
  BOOST_TEST(starts.empty());
}

BOOST_AUTO_TEST_CASE(retry_lets_go_of_the_owner_between_attempts) {
  auto owner = std::make_shared<int>();
  const auto task = scheduler.retry({.first = 1s}, noting(throwing("again")), {.owner = owner});
  poll();
  owner.reset();
  time.advance(1h);
  BOOST_TEST(timeline() == "0");
  BOOST_TEST(task.state() == task_state::cancelled);
}

BOOST_AUTO_TEST_CASE(the_end_of_a_run_may_destroy_an_owner_that_holds_the_scope) {
  auto connection = std::make_shared<std::unique_ptr<takt::scope>>();
  *connection = std::make_unique<takt::scope>(scheduler, takt::task_options{.owner = connection});
  takt::scope& tasks = **connection;
  const auto idle = tasks.schedule(1h, nothing());
  const auto heartbeat =
      tasks.schedule_at_fixed_rate(1s, 1s, noting([&](run_context&) { connection.reset(); }));
  time.advance(5s);
  BOOST_TEST(timeline() == "1");
  BOOST_TEST(idle.state() == task_state::cancelled);
  BOOST_TEST(heartbeat.state() == task_state::cancelled);
}

BOOST_AUTO_TEST_SUITE_END()
