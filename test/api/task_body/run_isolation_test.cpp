// What one run leaves behind must not reach the next.

#include "support/fixture.hpp"

#include <boost/asio/steady_timer.hpp>
#include <boost/asio/this_coro.hpp>
#include <boost/asio/use_awaitable.hpp>
#include <boost/test/unit_test.hpp>

#include <functional>
#include <future>
#include <memory>
#include <optional>
#include <stdexcept>
#include <stop_token>
#include <vector>

BOOST_AUTO_TEST_SUITE(run_isolation)

namespace asio = boost::asio;
using namespace std::chrono_literals;
using takt_test::fixture;
using plain = std::function<void()>;
using with_context = std::function<void(takt::run_context&)>;
using coroutine = std::function<asio::awaitable<void>()>;

BOOST_AUTO_TEST_CASE(a_cached_pool_resumes_a_coroutine_that_a_blocked_task_waits_for) {
  takt::scheduler s{takt::threads::cached()};
  std::promise<asio::steady_timer*> suspended;
  const auto sleeper = s.submit(coroutine{[&]() -> asio::awaitable<void> {
    asio::steady_timer timer{co_await asio::this_coro::executor, 1h};
    asio::post(timer.get_executor(), [&] { suspended.set_value(&timer); });
    co_await timer.async_wait(asio::use_awaitable);
  }});
  suspended.get_future().wait();
  const auto blocked = s.submit(std::function<bool()>{[&] {
    sleeper.cancel();
    return sleeper.wait_for(30s);
  }});
  BOOST_TEST(blocked.get());
}

BOOST_AUTO_TEST_CASE(an_attempt_that_is_due_at_destruction_is_asked_to_stop) {
  std::promise<void> thread_taken;
  std::optional<bool> second_was_asked;
  {
    takt::scheduler s{takt::threads::single()};
    const with_context hold_until_stopped = [&](takt::run_context& run) {
      std::promise<void> stopped;
      const std::stop_callback on_stop{run.stop_token(), [&] { stopped.set_value(); }};
      thread_taken.set_value();
      stopped.get_future().wait();
    };
    s.retry({.first = 0s, .max = 0s}, with_context{[&](takt::run_context& run) {
              const std::stop_token token = run.stop_token();
              if (run.run_index() != 0) {
                second_was_asked = token.stop_requested();
                return;
              }
              s.submit(hold_until_stopped);
              throw std::runtime_error("again");
            }});
    thread_taken.get_future().wait();
  }
  BOOST_TEST((second_was_asked == true));
}

BOOST_FIXTURE_TEST_CASE(a_timeout_does_not_count_the_previous_tasks_destructor, fixture) {
  const auto slow = [this](const void*) { time.spend(6s); };
  scheduler.submit(plain{[held = std::shared_ptr<const void>{nullptr, slow}] {}});
  const auto task = scheduler.submit(coroutine{[this]() -> asio::awaitable<void> {
                                       co_await scheduler.async_sleep(3s, asio::use_awaitable);
                                     }},
                                     {.timeout = 5s});
  time.advance(1min);
  BOOST_TEST(task.state() == takt::task_state::completed);
}

struct only_once {
  std::chrono::sys_seconds instant;

  [[nodiscard]] std::optional<std::chrono::sys_seconds>
  next_after(std::chrono::sys_seconds time) const {
    return time < instant ? std::optional{instant} : std::nullopt;
  }
};

BOOST_FIXTURE_TEST_CASE(an_extra_run_leaves_a_spent_triggers_rescheduled_run, fixture) {
  std::vector<takt::duration> starts;
  takt::task<> task;
  task = scheduler.schedule(
      only_once{std::chrono::floor<std::chrono::seconds>(time.wall_now()) + 1s}, plain{[&] {
        starts.push_back(elapsed());
        if (starts.size() == 1)
          BOOST_TEST((task.reschedule(5s) && task.run_now()));
      }});
  time.advance(1min);
  BOOST_TEST((starts == std::vector<takt::duration>{1s, 1s, 6s}));
  BOOST_TEST(task.state() == takt::task_state::completed);
}

BOOST_AUTO_TEST_SUITE_END()
