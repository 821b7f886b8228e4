#include "support/async_support.hpp"

#include <limits>

BOOST_FIXTURE_TEST_SUITE(retry_control, async_support::fixture)

using namespace async_support;

// As a program written before `retry_if` may declare it.
constexpr takt::backoff five_times{.first = 1s, .attempts = 5};

bool is_transient(std::exception_ptr error) { // NOLINT(performance-unnecessary-value-param)
  return message_of(error) == "503";
}

BOOST_AUTO_TEST_CASE(retry_if_ends_the_attempts_with_the_error_that_it_refused) {
  const auto task =
      scheduler.retry({.attempts = 5, .retry_if = is_transient}, noting([](run_context& run) {
                        throw std::runtime_error(run.run_index() < 2 ? "503" : "404");
                      }));
  time.advance(1h);
  BOOST_TEST(starts.size() == 3U);
  BOOST_REQUIRE(reports.size() == 1U);
  BOOST_TEST(reports[0].what() == "404");
  BOOST_TEST(message_of(error_of(task)) == "404");
}

BOOST_AUTO_TEST_CASE(retry_if_sees_timeouts_may_call_takt_and_is_not_asked_in_vain) {
  int asked = 0;
  const auto held = std::make_shared<int>();
  const auto task =
      scheduler.retry({.attempts = 3,
                       .retry_if =
                           [&, held](const std::exception_ptr& error) {
                             ++asked;
                             return scheduler.stats().pending == 1 && code_of(error) == timed_out;
                           }},
                      sleeping(1h), {.timeout = 1s});
  time.advance(1h);
  BOOST_TEST((starts.size() == 3U && asked == 2 && reports.size() == 3U));
  BOOST_TEST((task.is_done() && held.use_count() == 1));
}

BOOST_AUTO_TEST_CASE(a_predicate_that_throws_says_no_and_hides_no_error) {
  const auto rethrows = [](const std::exception_ptr& error) -> bool {
    std::rethrow_exception(error);
  };
  const auto is_broken = [](const std::exception_ptr&) -> bool { throw std::logic_error("bug"); };
  const auto first = scheduler.retry({.retry_if = rethrows}, noting(throwing("one")));
  const auto second = scheduler.retry({.retry_if = is_broken}, noting(throwing("two")));
  poll();
  BOOST_TEST(message_of(error_of(first)) == "one");
  BOOST_TEST(message_of(error_of(second)) == "two");
  BOOST_REQUIRE(reports.size() == 1U);
  BOOST_TEST(reports[0].what() == "bug");
}

BOOST_AUTO_TEST_CASE(an_empty_predicate_is_none) {
  scheduler.retry({.attempts = 3, .retry_if = nullptr}, noting(throwing("always")));
  time.advance(1h);
  BOOST_TEST(starts.size() == 3U);
}

BOOST_AUTO_TEST_CASE(retry_after_replaces_one_wait_exactly_even_beyond_the_maximum) {
  scheduler.retry({.first = 0s, .max = 0s, .attempts = 5}, noting([this](run_context& run) {
                    if (run.run_index() % 2 == 0)
                      run.retry_after(7s);
                    time.spend(1s);
                    throw std::runtime_error("429");
                  }));
  time.advance(1h);
  BOOST_TEST(timeline() == "0 8 9 17 18");
}

BOOST_AUTO_TEST_CASE(retry_after_does_nothing_to_a_success_or_to_other_tasks) {
  const body asks = noting([](run_context& run) { run.retry_after(7s); });
  scheduler.retry(five_times, asks);
  scheduler.submit(asks);
  scheduler.schedule_with_fixed_delay(1s, 2s, asks);
  time.advance(5s);
  BOOST_TEST(timeline() == "0 0 1 3 5");
}

BOOST_AUTO_TEST_CASE(finish_makes_an_attempt_the_last) {
  const coroutine gives_up = [this](run_context& run) -> asio::awaitable<void> {
    note_start();
    co_await scheduler.async_sleep(1s, asio::use_awaitable);
    if (run.run_index() == 1)
      run.finish();
    throw std::runtime_error("404");
  };
  const auto task = scheduler.retry(five_times, gives_up);
  time.advance(1h);
  BOOST_TEST(starts.size() == 2U);
  BOOST_TEST(task.state() == task_state::failed);
  BOOST_TEST(reports.size() == 1U);
}

BOOST_AUTO_TEST_SUITE_END()
