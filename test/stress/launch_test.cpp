// A cancel may come at any moment between a coroutine task's deadline and its first suspension.

#include "stress_support.hpp"

#include <optional>

BOOST_AUTO_TEST_SUITE(launches)

using namespace stress;

/// Cancels a coroutine that returns at once or sleeps for an hour, and checks how it ends.
class launch {
public:
  launch(takt::scheduler& s, bool sleeps)
      : sleeps_(sleeps),
        task_(s.submit(coroutine{[this, &s](takt::run_context&) { return run(s); }})) {}

  void cancel() { prevented_ = task_.cancel(); }

  void check() {
    BOOST_REQUIRE(task_.wait_for(patience));
    BOOST_TEST(!(prevented_ && began_));
    BOOST_TEST(task_.state() ==
               (began_ && !sleeps_ ? task_state::completed : task_state::cancelled));
  }

private:
  asio::awaitable<void> run(takt::scheduler& s) {
    began_ = true;
    if (sleeps_)
      co_await s.async_sleep(1h, asio::use_awaitable);
  }

  const bool sleeps_;
  bool began_ = false;
  bool prevented_ = false;
  takt::task<> task_;
};

BOOST_AUTO_TEST_CASE(a_cancel_that_races_with_a_coroutines_launch_is_never_lost) {
  std::atomic<bool> launching{false};
  takt::scheduler s{takt::threads::fixed(2), {.before_run = [&](const auto&) {
                      launching = true;
                      std::this_thread::yield();
                    }}};
  rng random{1};
  const std::size_t count = repetitions(200);
  for (std::size_t i = 0; i < count; ++i) {
    launching = false;
    launch attempt{s, random.one_in(2)};
    for (const bool aim = !random.one_in(4); aim && !launching;)
      std::this_thread::yield();
    spin_for(takt::duration{random.below(1 << random.below(17))});
    attempt.cancel();
    attempt.check();
  }
  BOOST_TEST(ended(s.stats()) == count);
}

BOOST_AUTO_TEST_CASE(a_cancel_at_each_step_of_a_coroutines_launch_ends_it) {
  // After so many handlers, or else from the hook that precedes the launch.
  constexpr int from_hook = 6;
  for (const bool sleeps : {false, true}) {
    for (int steps = 0; steps <= from_hook; ++steps) {
      BOOST_TEST_INFO_SCOPE("sleeps " << sleeps << ", steps " << steps);
      asio::io_context io;
      std::optional<launch> attempt;
      takt::scheduler s{io.get_executor(), {.before_run = [&](const auto&) {
                          if (steps == from_hook)
                            attempt->cancel();
                        }}};
      attempt.emplace(s, sleeps);
      if (steps != from_hook) {
        for (int i = 0; i < steps; ++i)
          io.poll_one();
        attempt->cancel();
      }
      io.run_for(patience);
      attempt->check();
    }
  }
}

BOOST_AUTO_TEST_SUITE_END()
