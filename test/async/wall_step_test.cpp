// Steps of the wall clock that come late, or meet a suspended run or a shutdown.

#include "async_support.hpp"

#include <optional>

BOOST_AUTO_TEST_SUITE(wall_steps)

using namespace async_support;

struct hourly {
  [[nodiscard]] static std::optional<std::chrono::sys_seconds>
  next_after(std::chrono::sys_seconds time) {
    return std::chrono::floor<std::chrono::hours>(time) + 1h;
  }
};

BOOST_FIXTURE_TEST_CASE(the_checks_go_on_for_as_long_as_a_task_waits, fixture) {
  scheduler.schedule_at(time.wall_now() + 1h, noting());
  time.advance(630s);
  time.set_wall_time(time.wall_now() + 1h);
  time.advance(60s);
  BOOST_TEST(timeline() == "660");
}

BOOST_FIXTURE_TEST_CASE(a_step_forward_during_an_extra_run_is_not_lost, fixture) {
  const auto series = scheduler.schedule(hourly{}, sleeping(100s));
  series.run_now();
  settle();
  time.set_wall_time(time.wall_now() + 1h);
  time.advance(150s);
  BOOST_TEST(timeline() == "0 100");
}

BOOST_AUTO_TEST_CASE(after_shutdown_a_step_back_cancels_a_task_that_may_not_wait) {
  fixture world{{.run_delayed_after_shutdown = false}};
  const body step_back = [&](run_context&) {
    world.scheduler.shutdown();
    world.time.set_wall_time(world.time.wall_now() - 1h);
  };
  world.scheduler.schedule(1s, step_back);
  const auto task = world.scheduler.schedule_at(world.time.wall_now() + 1s, nothing());
  world.time.advance(1s);
  BOOST_CHECK(task.state() == task_state::cancelled);
  BOOST_TEST(world.scheduler.is_terminated());
}

BOOST_AUTO_TEST_SUITE_END()
