// More work than the threads can keep up with must starve nothing else.

#include "stress_support.hpp"
#include "support/skip.hpp"

#include <boost/asio/local/connect_pair.hpp>
#include <boost/asio/local/stream_protocol.hpp>

#include <algorithm>
#include <array>
#include <future>
#include <vector>

BOOST_AUTO_TEST_SUITE(floods)

using namespace stress;

/// Sends a byte through a socket pair again and again, and notes how far `progress` got meanwhile.
class pinger {
public:
  pinger(asio::io_context& io, const std::atomic<std::size_t>& progress, std::size_t goal)
      : near_(io), far_(io), progress_(progress), goal_(goal) {
    asio::local::connect_pair(near_, far_);
    ping();
  }

  [[nodiscard]] std::size_t longest_gap() const { return longest_gap_; }

private:
  void ping() {
    far_.async_read_some(asio::buffer(byte_), [this](error_code error, std::size_t) {
      const std::size_t now = progress_;
      longest_gap_ = std::max(longest_gap_, now - std::exchange(seen_, now));
      if (!error && now < goal_)
        ping();
    });
    near_.write_some(asio::buffer("!", 1));
  }

  asio::local::stream_protocol::socket near_;
  asio::local::stream_protocol::socket far_;
  const std::atomic<std::size_t>& progress_;
  const std::size_t goal_;
  std::array<char, 1> byte_{};
  std::size_t seen_ = 0;
  std::size_t longest_gap_ = 0;
};

BOOST_AUTO_TEST_CASE(a_burst_whose_first_task_waits_for_its_last_leaves_a_socket_served,
                     *takt_test::needs_socketpair()) {
  // Bodies last at least this long, so a slow or busy machine only makes the gaps smaller.
  constexpr auto body_time = 10us;
  constexpr std::size_t tasks_in_ten_milliseconds = 10ms / body_time;
  const std::size_t count = std::clamp<std::size_t>(stress_operations() / 5, 5'000, 1'000'000);

  thread_safe_checker rules;
  asio::io_context io;
  takt::scheduler s{io.get_executor()};
  std::promise<void> first_began;
  std::promise<void> last_ran;
  std::atomic<std::size_t> progress{1};

  const auto deadline = s.now() + 1ms;
  s.schedule_at(deadline, body{[&](takt::run_context&) {
                  first_began.set_value();
                  rules.expect(last_ran.get_future().wait_for(4 * patience) ==
                                   std::future_status::ready,
                               "a blocked task delays no other");
                }});
  for (std::size_t i = 1; i < count; ++i)
    s.schedule_at(deadline, body{[&, i](takt::run_context&) {
                    rules.expect(real_now() >= deadline, "no task starts early");
                    rules.expect(progress++ == i, "equal deadlines start in the order scheduled");
                    spin_for(body_time);
                    if (i == count - 1)
                      last_ran.set_value();
                  }});

  std::jthread blocked{[&] { io.run(); }};
  first_began.get_future().wait();
  const pinger socket{io, progress, count};
  io.run();
  blocked.join();

  BOOST_TEST(s.stats().completed == count);
  BOOST_TEST(socket.longest_gap() > 0U);
  BOOST_TEST(socket.longest_gap() <= tasks_in_ten_milliseconds);
}

void shut_down_beside_a_runaway_series(takt::threads threads, bool series_outlives_shutdown) {
  thread_safe_checker rules;
  std::uint64_t runs = 0;
  takt::time_point origin;
  std::promise<error_code> outcome;
  takt::scheduler s{threads, {.run_periodic_after_shutdown = series_outlives_shutdown}};

  auto series = s.schedule_at_fixed_rate(
      0s, 1ns, body{[&](takt::run_context& run) {
        if (runs == 0)
          origin = run.scheduled_time();
        rules.expect(run.scheduled_time() == origin + takt::duration{runs++},
                     "catch_up makes every run on the grid, once");
      }});

  constexpr std::size_t one_shots = 50;
  std::vector<takt::task<>> others;
  others.reserve(one_shots);
  for (std::size_t i = 0; i < one_shots; ++i) {
    const auto deadline = s.now() + 40us * static_cast<int>(i);
    others.push_back(s.schedule_at(deadline, body{[&rules, deadline](takt::run_context&) {
                                     rules.expect(real_now() >= deadline, "no task starts early");
                                   }}));
  }
  s.async_shutdown(patience, code_handler{[&](error_code error) { outcome.set_value(error); }});
  auto result = outcome.get_future();
  BOOST_REQUIRE((result.wait_for(patience) == std::future_status::ready));
  BOOST_TEST(result.get() == error_code{});
  BOOST_TEST(s.is_terminated());
  BOOST_TEST(series.state() == task_state::cancelled);
  BOOST_TEST(s.stats().completed == one_shots);
  BOOST_TEST(s.stats().runs == one_shots + runs);
}

BOOST_AUTO_TEST_CASE(a_one_nanosecond_series_starves_neither_one_shots_nor_shutdown) {
  for (std::size_t i = 0, count = repetitions(50'000); i < count; ++i)
    for (const auto& threads : {takt::threads::single(), takt::threads::fixed(4)})
      for (const bool series_outlives_shutdown : {false, true})
        shut_down_beside_a_runaway_series(threads, series_outlives_shutdown);
}

BOOST_AUTO_TEST_SUITE_END()
