// A deadline that overflows a 32-bit `time_t` makes the system's wait return at once, again and
// again. Each test waits for a century in another way, and the process must come to rest.

#include "support/sync_support.hpp"

#include <ctime>

BOOST_AUTO_TEST_SUITE(far_deadlines)

using namespace sync_support;

constexpr std::chrono::years century{100};

std::chrono::duration<double> processor_time() {
#ifdef _WIN32 // There, std::clock is a wall clock.
  FILETIME unused{};
  FILETIME kernel{};
  FILETIME user{};
  ::GetProcessTimes(::GetCurrentProcess(), &unused, &unused, &kernel, &user);
  return 100ns * (double{0} + kernel.dwLowDateTime + user.dwLowDateTime);
#else
  return 1s * static_cast<double>(std::clock()) / CLOCKS_PER_SEC;
#endif
}

// The first periods may still have the work of starting to wait.
bool comes_to_rest() {
  for (int period = 0; period < 20; ++period) {
    const auto before = processor_time();
    std::this_thread::sleep_for(200ms);
    if (processor_time() - before < 1ms)
      return true;
  }
  return false;
}

// Whether the process rests while another thread is in `wait`, which `release` ends.
bool rests_in(const job& wait, const job& release) {
  waitable_counter started;
  std::atomic<bool> has_returned{false};
  const std::jthread waiter{[&] {
    started.add();
    wait();
    has_returned = true;
  }};
  const bool rested = started.reaches(1) && comes_to_rest() && !has_returned;
  release();
  return rested;
}

BOOST_AUTO_TEST_CASE(a_wait_for_a_task) {
  takt::scheduler s{takt::threads::single()};
  const auto task = s.schedule(century, nothing);
  BOOST_TEST(rests_in([&] { task.wait_for(century); }, [&] { task.cancel(); }));
}

BOOST_AUTO_TEST_CASE(a_wait_for_termination) {
  takt::scheduler s{takt::threads::single()};
  BOOST_TEST(rests_in([&] { s.await_termination(century); }, [&] { s.shutdown(); }));
}

BOOST_AUTO_TEST_CASE(a_wait_for_an_element) {
  takt::blocking_queue<int> queue;
  BOOST_TEST(rests_in([&] { (void)queue.poll_for(century); }, [&] { queue.put(1); }));
}

BOOST_AUTO_TEST_CASE(a_wait_for_a_delayed_element) {
  takt::delay_queue<int> queue;
  queue.put(1, century);
  BOOST_TEST(rests_in([&] { queue.take(); }, [&] { queue.put(2, 0s); }));
}

BOOST_AUTO_TEST_CASE(an_idle_thread_of_a_cached_pool) {
  takt::scheduler s{takt::threads::cached(4, century)};
  gate both;
  const auto first = s.submit(both.blocker());
  const auto second = s.submit(both.blocker());
  BOOST_REQUIRE(both.arrived.reaches(2));
  both.open();
  first.wait();
  second.wait();
  BOOST_TEST(comes_to_rest());
}

BOOST_AUTO_TEST_CASE(the_timeout_of_a_run) {
  gate inside;
  takt::scheduler s{takt::threads::single()};
  s.submit(inside.blocker(), {.timeout = century});
  BOOST_REQUIRE(inside.arrived.reaches(1));
  BOOST_TEST(comes_to_rest());
  inside.open();
}

// Nothing can end this wait, so its thread is left behind, and it comes last.
BOOST_AUTO_TEST_CASE(a_blocking_wait_on_a_timer) {
  static waitable_counter started;
  std::thread{[] {
    asio::io_context io;
    takt::scheduler s{io.get_executor()};
    takt::timer timer{s, century};
    started.add();
    timer.wait();
    started.add();
  }}.detach();
  BOOST_REQUIRE(started.reaches(1));
  BOOST_TEST(comes_to_rest());
  BOOST_TEST(started.count() == 1);
}

BOOST_AUTO_TEST_SUITE_END()
