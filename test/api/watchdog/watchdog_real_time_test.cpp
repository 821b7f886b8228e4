// Frequent restarts stop reading the clock. None of that may make a watchdog fire early.

#include "support/async_support.hpp"
#include "support/skip.hpp"

#include <thread>

#ifdef __linux__
#include <csignal>
#include <sys/wait.h>
#include <unistd.h>
#endif

BOOST_AUTO_TEST_SUITE(watchdogs_in_real_time)

using namespace async_support;

constexpr auto timeout = 600ms;
constexpr auto stall = 200ms;

// Restarts a watchdog very often, stalls, and restarts it once more before the scheduler has had
// a chance to see the time. Returns how long after that it fired.
takt::duration time_to_fire_after(const std::function<void()>& stall_thread) {
  asio::io_context io;
  takt::scheduler s{io.get_executor()};
  takt::time_point fired;
  takt::watchdog dog{s, body{[&](run_context&) { fired = s.now(); }}};
  for (int call = 0; call < 100'000; ++call)
    dog.restart(timeout);
  stall_thread();
  const takt::time_point restarted = s.now();
  dog.restart(timeout);
  io.run();
  return fired - restarted;
}

BOOST_AUTO_TEST_CASE(it_is_not_early_after_a_stalled_loop) {
  BOOST_TEST((time_to_fire_after([] { std::this_thread::sleep_for(stall); }) >= timeout));
}

#ifdef __linux__
BOOST_AUTO_TEST_CASE(it_is_not_early_after_the_process_was_stopped) {
  const pid_t child = fork();
  if (child == 0)
    _exit(time_to_fire_after([] { std::raise(SIGSTOP); }) >= timeout ? 0 : 1);
  int status = 0;
  BOOST_REQUIRE(waitpid(child, &status, WUNTRACED) == child);
  BOOST_REQUIRE(WIFSTOPPED(status));
  std::this_thread::sleep_for(stall);
  kill(child, SIGCONT);
  BOOST_REQUIRE(waitpid(child, &status, 0) == child);
  BOOST_TEST(status == 0);
}
#else
TAKT_SKIPPED_TEST(it_is_not_early_after_the_process_was_stopped, "it needs fork and SIGSTOP")
#endif

BOOST_AUTO_TEST_CASE(a_stopped_or_idle_one_causes_no_regular_wake_ups) {
  asio::io_context io;
  takt::scheduler s{io.get_executor()};
  takt::watchdog stopped{s, nothing()};
  takt::watchdog idle{s, nothing()};
  idle.restart(1h);
  for (int call = 0; call < 100'000; ++call)
    stopped.restart(timeout); // An epoch lasts about 3 ms.
  stopped.stop();
  BOOST_TEST(io.run_for(stall) <= 6U);
}

BOOST_AUTO_TEST_SUITE_END()
