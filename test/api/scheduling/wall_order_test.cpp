// Guarantee 3, for times on the wall clock and times long past.

#include "support/async_support.hpp"

#include <algorithm>

BOOST_AUTO_TEST_SUITE(wall_order)

using namespace async_support;

struct ordered : fixture {
  body note(int rank) {
    return [this, rank](run_context&) { order.push_back(rank); };
  }

  void check(std::size_t count) const {
    BOOST_TEST(order.size() == count);
    BOOST_TEST(std::ranges::is_sorted(order));
  }

  // Ranks 0 to 19, latest first, with each time used twice.
  template <class Time>
  void schedule_backwards(Time first, takt::duration gap) {
    for (int i = 9; i >= 0; --i)
      for (const int tie : {0, 1})
        scheduler.schedule_at(first + i * gap, note(2 * i + tie));
  }

  std::vector<int> order;
};

BOOST_FIXTURE_TEST_CASE(ties_on_the_real_clock_go_by_order_of_scheduling, ordered) {
  asio::io_context context;
  takt::scheduler real{context.get_executor()};
  const auto when = std::chrono::system_clock::now() + 20ms;
  for (int rank = 0; rank < 200; ++rank)
    real.schedule_at(when, note(rank));
  context.run();
  check(200);
}

BOOST_FIXTURE_TEST_CASE(past_wall_times_keep_their_order, ordered) {
  schedule_backwards(time.wall_now() - 1h, 1min);
  poll();
  check(20);
}

BOOST_FIXTURE_TEST_CASE(so_do_wall_times_from_before_the_steady_clock_began, ordered) {
  schedule_backwards(time.wall_now() - 20000h, 2000h);
  poll();
  check(20);
}

BOOST_FIXTURE_TEST_CASE(so_do_such_steady_times, ordered) {
  schedule_backwards(takt::time_point{} - 5h, 1h);
  poll();
  check(20);
}

BOOST_AUTO_TEST_CASE(a_step_in_either_direction_keeps_the_order) {
  for (const auto step : {11h, -1h, -11h}) {
    ordered with;
    with.schedule_backwards(with.time.wall_now() + 10h, 1min);
    with.time.set_wall_time(with.time.wall_now() + step);
    with.scheduler.schedule_at(with.time.wall_now() - step + 10h + 9min, with.note(20));
    with.time.advance(24h);
    with.check(21);
  }
}

BOOST_FIXTURE_TEST_CASE(triggers_that_a_step_has_passed_start_in_order_of_occurrence, ordered) {
  for (int rank = 5; rank >= 1; --rank)
    scheduler.schedule(every{rank * 24h}, body{[this](run_context& context) {
                         order.push_back(static_cast<int>(
                             context.scheduled_wall_time()->time_since_epoch() / 24h));
                         context.finish();
                       }});
  time.set_wall_time(time.wall_now() + 1000h);
  time.advance(1min);
  check(5);
}

BOOST_AUTO_TEST_SUITE_END()
