#include <takt/detail/engine/wakeup_timer.hpp>

#include <boost/asio/io_context.hpp>
#include <boost/test/unit_test.hpp>

#include <chrono>
#include <vector>

BOOST_AUTO_TEST_SUITE(wakeup_timers)

using namespace std::chrono_literals;
using takt::detail::wake_cause;
using causes = std::vector<wake_cause>;

/// Stands in for the timer driver, and records its wake-ups.
struct driver {
  ~driver() {
    timer.cancel();
    poll();
  }

  void on_wakeup(wake_cause cause) {
    timer.acknowledge(cause);
    wakeups.push_back(cause);
  }

  [[nodiscard]] bool subscribe_timer_shutdown() const { return context_is_open; }

  /// Runs what is ready, and says whether work remains.
  bool poll() {
    io.restart();
    io.poll();
    return !io.stopped();
  }

  friend void intrusive_ptr_add_ref(driver* self) noexcept { ++self->references; }
  friend void intrusive_ptr_release(driver* self) noexcept { --self->references; }

  const takt::time_point now = std::chrono::steady_clock::now();
  bool context_is_open = true;
  int references = 0;
  causes wakeups;
  boost::asio::io_context io;
  takt::detail::wakeup_timer<driver> timer{*this, io.get_executor()};
};

BOOST_FIXTURE_TEST_CASE(immediate_requests_share_one_post, driver) {
  BOOST_TEST(timer.wake_now());
  BOOST_TEST(timer.wake_now());
  BOOST_TEST(timer.wake_at(now + 1h));
  BOOST_TEST(wakeups.empty());
  BOOST_TEST(!poll());
  BOOST_CHECK(wakeups == causes{wake_cause::posted});
  BOOST_TEST(!timer.is_wakeup_pending_or_closed());
}

BOOST_FIXTURE_TEST_CASE(a_wait_expires_no_sooner_than_its_time, driver) {
  BOOST_TEST(timer.wake_at(now + 2ms));
  io.run();
  BOOST_CHECK(std::chrono::steady_clock::now() >= now + 2ms);
  BOOST_CHECK(wakeups == causes{wake_cause::timer_expired});
  BOOST_TEST(!timer.fires_by(now + 1h));
}

BOOST_FIXTURE_TEST_CASE(a_later_request_leaves_the_wait_alone, driver) {
  timer.wake_at(now + 1h);
  timer.wake_at(now + 2h);
  BOOST_TEST(poll());
  BOOST_TEST(wakeups.empty());
  BOOST_TEST(timer.fires_by(now + 1h));
  BOOST_TEST(!timer.fires_by(now + 1h - 1ns));
}

BOOST_FIXTURE_TEST_CASE(earlier_requests_share_one_cancellation, driver) {
  for (const auto delay : {3h, 2h, 1h})
    BOOST_TEST(timer.wake_at(now + delay));
  BOOST_TEST(!poll());
  BOOST_CHECK(wakeups == causes{wake_cause::timer_cancelled});
}

BOOST_FIXTURE_TEST_CASE(a_post_leaves_the_wait_pending, driver) {
  timer.wake_at(now + 1h);
  timer.wake_now();
  BOOST_TEST(poll());
  BOOST_CHECK(wakeups == causes{wake_cause::posted});
  BOOST_TEST(timer.fires_by(now + 1h));
}

BOOST_FIXTURE_TEST_CASE(cancelling_gives_up_the_work_without_stopping_the_context, driver) {
  timer.wake_at(now + 1h);
  BOOST_TEST(references == 1);
  timer.cancel();
  BOOST_TEST(!io.stopped());
  BOOST_TEST(!poll());
  BOOST_TEST(references == 0);
}

BOOST_FIXTURE_TEST_CASE(without_a_timer_it_falls_back_to_a_post, driver) {
  context_is_open = false;
  BOOST_TEST(timer.wake_at(now + 1h));
  BOOST_TEST(!poll());
  BOOST_CHECK(wakeups == causes{wake_cause::posted});
}

BOOST_FIXTURE_TEST_CASE(once_closed_it_starts_nothing, driver) {
  timer.close();
  BOOST_TEST(timer.wake_now());
  BOOST_TEST(timer.wake_at(now));
  BOOST_TEST(!poll());
  BOOST_TEST(wakeups.empty());
}

BOOST_AUTO_TEST_SUITE_END()
