#include "support/async_support.hpp"

#include <limits>

BOOST_FIXTURE_TEST_SUITE(bad_arguments, async_support::fixture)

using namespace async_support;

constexpr std::chrono::duration<double> not_a_number{std::numeric_limits<double>::quiet_NaN()};

/// The message of the `std::invalid_argument` that `call` throws.
std::string refusal_of(const std::function<void()>& call) {
  try {
    call();
    return "accepted";
  } catch (const std::invalid_argument& error) {
    return error.what();
  }
}

BOOST_AUTO_TEST_CASE(a_bad_option_is_named_by_every_call_and_nothing_is_scheduled) {
  const auto capture = std::make_shared<int>();
  takt::scope tasks{scheduler};
  const auto check = [&](const takt::task_options& bad, const std::string& message) {
    const std::vector<std::function<void()>> calls{
        [&] { scheduler.submit(holding(capture), bad); },
        [&] { scheduler.schedule_at(time.wall_now(), holding(capture), bad); },
        [&] { scheduler.schedule_at_fixed_rate(1s, 1s, holding(capture), bad); },
        [&] { scheduler.retry({}, holding(capture), bad); },
        [&] { tasks.schedule(1s, holding(capture), bad); },
        [&] { const takt::scope refused{scheduler, bad}; }};
    for (const auto& call : calls)
      BOOST_TEST(refusal_of(call) == message);
  };
  check({.owner = std::weak_ptr<int>{}}, "takt: owner never had an object");
  check({.owner = std::shared_ptr<int>{}}, "takt: owner never had an object");
  check({.timeout = 0s}, "takt: timeout must be positive");
  check({.timeout = -1s}, "takt: timeout must be positive");
  check({.timeout = not_a_number}, "takt: timeout is not a number");
  check({.jitter = -1ns}, "takt: jitter must not be negative");
  check({.jitter = not_a_number}, "takt: jitter is not a number");
  BOOST_TEST(scheduler.stats().pending == 0U);
  BOOST_TEST(capture.use_count() == 1);
}

BOOST_AUTO_TEST_CASE(a_bad_backoff_field_is_named) {
  const auto refusal = [this](const takt::backoff& bad) {
    return refusal_of([&] { scheduler.retry(bad, nothing()); });
  };
  BOOST_TEST(refusal({.attempts = 0}) == "takt: backoff::attempts must be at least 1");
  BOOST_TEST(refusal({.attempts = -1}) == "takt: backoff::attempts must be at least 1");
  BOOST_TEST(refusal({.first = -1s}) == "takt: backoff::first must not be negative");
  BOOST_TEST(refusal({.first = not_a_number}) == "takt: backoff::first is not a number");
  BOOST_TEST(refusal({.max = -1s}) == "takt: backoff::max must not be negative");
  BOOST_TEST(scheduler.stats().pending == 0U);
}

BOOST_AUTO_TEST_CASE(an_asynchronous_call_names_its_bad_duration_and_starts_nothing) {
  completion done;
  BOOST_TEST(refusal_of([&] { scheduler.async_sleep(not_a_number, into(done)); }) ==
             "takt: delay is not a number");
  BOOST_TEST(refusal_of([&] { scheduler.async_shutdown(not_a_number, into(done)); }) ==
             "takt: grace is not a number");
  BOOST_TEST(refusal_of([&] { (void)scheduler.cancel_after(not_a_number, into(done)); }) ==
             "takt: timeout is not a number");
  time.advance(1h);
  BOOST_TEST(done.calls == 0);
  BOOST_TEST(!scheduler.is_shutdown());
}

BOOST_AUTO_TEST_CASE(an_empty_callable_is_refused) {
  const std::string message = "takt: the callable is empty";
  BOOST_TEST(refusal_of([&] { scheduler.submit(coroutine{}); }) == message);
  BOOST_TEST(refusal_of([&] { scheduler.retry({}, body{}); }) == message);
}

BOOST_AUTO_TEST_SUITE_END()
