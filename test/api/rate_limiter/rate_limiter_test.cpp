#include "support/async_support.hpp"
#include "support/counting_allocator.hpp"

#include <takt/rate_limiter.hpp>

#include <boost/asio/bind_allocator.hpp>
#include <boost/asio/deferred.hpp>
#include <boost/asio/thread_pool.hpp>
#include <boost/asio/use_future.hpp>

#include <atomic>
#include <cmath>
#include <deque>
#include <limits>
#include <random>
#include <thread>

BOOST_AUTO_TEST_SUITE(rate_limiter)

using namespace async_support;

struct limiter_fixture : async_support::fixture {
  struct waiter : completion {
    void cancel() { signal.emit(asio::cancellation_type::total); }

    asio::cancellation_signal signal;
  };

  waiter& acquire(takt::rate_limiter& limit, std::uint64_t count = 1) {
    waiter& added = waiters.emplace_back();
    limit.async_acquire(count, asio::bind_cancellation_slot(added.signal.slot(), into(added)));
    return added;
  }

  static int drain(takt::rate_limiter& limit) {
    int count = 0;
    while (limit.try_acquire())
      ++count;
    return count;
  }

  [[nodiscard]] auto served() const {
    return std::ranges::count_if(waiters, [](const waiter& each) { return each.calls != 0; });
  }

  std::deque<waiter> waiters;
};

BOOST_FIXTURE_TEST_SUITE(on_virtual_time, limiter_fixture)

BOOST_AUTO_TEST_CASE(it_starts_full_and_refills_up_to_the_burst) {
  takt::rate_limiter limit{scheduler, {.rate = 100, .per = 1s, .burst = 20}};
  BOOST_TEST(drain(limit) == 20);
  time.advance(10ms - 1ns);
  BOOST_TEST(drain(limit) == 0);
  time.advance(41ms);
  BOOST_TEST(!limit.try_acquire(6));
  BOOST_TEST(limit.try_acquire(5));
  time.advance(1h);
  BOOST_TEST(drain(limit) == 20);
}

BOOST_AUTO_TEST_CASE(the_defaults_are_per_second_with_a_burst_of_one) {
  const int from_a_file = 2;
  takt::rate_limiter limit{scheduler, {.rate = from_a_file}};
  completion first;
  completion second;
  limit.async_acquire(into(first));
  limit.async_acquire(into(second));
  BOOST_TEST(first.calls == 0);
  time.advance(1h);
  check_once(first, success, 0s);
  check_once(second, success, 500ms);
}

BOOST_AUTO_TEST_CASE(nothing_overtakes_a_large_request) {
  takt::rate_limiter limit{scheduler, {.rate = 1, .burst = 10}};
  drain(limit);
  const waiter& large = acquire(limit, 10);
  time.advance(5s);
  const waiter& small = acquire(limit);
  BOOST_TEST(!limit.try_acquire());
  time.advance(1h);
  check_once(large, success, 10s);
  check_once(small, success, 11s);
}

BOOST_AUTO_TEST_CASE(try_acquire_gets_what_the_waiters_leave) {
  takt::rate_limiter limit{scheduler, {.rate = 1, .burst = 5}};
  const waiter& earlier = acquire(limit, 3);
  BOOST_TEST(drain(limit) == 2);
  time.advance(1h);
  check_once(earlier, success, 0s);
}

BOOST_AUTO_TEST_CASE(an_interval_that_is_no_whole_number_does_not_drift) {
  for (const auto& [rate, count, span] :
       {std::tuple{3.0, 3000, 1000s}, {0.3, 300, 1000s}, {2.5, 1000, 400s}, {7e8, 7000, 0s}}) {
    takt::rate_limiter limit{scheduler, {.rate = rate}};
    drain(limit);
    const takt::duration end = elapsed() + (span == 0s ? 10us : takt::duration{span});
    for (int i = 0; i < count; ++i)
      acquire(limit);
    time.advance(1h);
    check_once(waiters.back(), success, end);
  }
}

BOOST_AUTO_TEST_CASE(a_late_wakeup_is_made_up_for) {
  takt::rate_limiter limit{scheduler, {.rate = 1000}};
  drain(limit);
  for (int i = 1; i <= 100; ++i)
    acquire(limit).then = [this, i] { time.spend(i % 20 == 10 ? 5ms : 0ms); };
  time.advance(1h);
  check_once(waiters.back(), success, 100ms);
}

BOOST_AUTO_TEST_CASE(after_a_stall_only_a_burst_goes_at_once) {
  takt::rate_limiter limit{scheduler, {.rate = 100, .burst = 5}};
  for (int i = 0; i < 100; ++i)
    acquire(limit);
  poll();
  time.spend(10s);
  poll();
  BOOST_TEST(served() == 10);
  time.advance(10ms);
  BOOST_TEST(served() == 11);
}

BOOST_AUTO_TEST_CASE(a_cancelled_waiter_uses_nothing_up) {
  takt::rate_limiter limit{scheduler, {.rate = 1, .burst = 10}};
  acquire(limit, 10).cancel(); // Its tokens were there.
  BOOST_TEST(drain(limit) == 10);
  waiter& first = acquire(limit, 10);
  const waiter& second = acquire(limit, 2);
  waiter& third = acquire(limit, 5);
  const waiter& fourth = acquire(limit, 3);
  time.advance(4s);
  third.cancel();
  first.cancel();
  time.advance(1h);
  check_once(waiters[0], aborted, 0s);
  check_once(first, aborted, 4s);
  check_once(second, success, 4s);
  check_once(third, aborted, 4s);
  check_once(fourth, success, 5s);
}

BOOST_AUTO_TEST_CASE(a_wait_that_would_be_too_long_is_refused_at_once) {
  takt::rate_limiter limit{scheduler, {.rate = 1, .burst = 3, .max_wait = 2s}};
  time.advance(1h);
  for (const unsigned count : {3U, 3U, 1U, 1U, 1U})
    acquire(limit, count);
  time.advance(1s);
  acquire(limit);
  time.advance(1h);
  check_once(waiters[0], success, 1h);
  check_once(waiters[1], timed_out, 1h);
  check_once(waiters[3], success, 1h + 2s);
  check_once(waiters[4], timed_out, 1h);
  check_once(waiters[5], success, 1h + 3s);
}

BOOST_AUTO_TEST_CASE(random_calls_agree_with_a_bucket_that_counts_milliseconds) {
  constexpr std::uint64_t burst = 8;
  constexpr std::uint64_t cost = 7; // Milliseconds per token.
  for (unsigned seed = 0; seed < 20; ++seed) {
    std::mt19937 random{seed};
    takt::rate_limiter limit{scheduler, {.rate = 1, .per = cost * 1ms, .burst = burst}};
    std::uint64_t credit = burst * cost;
    std::deque<std::pair<waiter*, std::uint64_t>> line;
    const auto settle = [&] {
      poll();
      for (; !line.empty() && line.front().second * cost <= credit; line.pop_front()) {
        credit -= line.front().second * cost;
        check_once(*line.front().first, success, elapsed());
      }
      BOOST_REQUIRE(line.empty() || line.front().first->calls == 0);
    };
    for (int step = 0; step < 1000; ++step, settle()) {
      const std::uint64_t count = 1 + random() % burst;
      const auto choice = random() % 60;
      if (choice == 0) {
        line.emplace_back(&acquire(limit, count), count);
      } else if (choice == 1 && !line.empty()) {
        const auto chosen = line.begin() + static_cast<int>(random() % line.size());
        chosen->first->cancel();
        line.erase(chosen);
      } else if (choice < 4) {
        const bool expected = line.empty() && count * cost <= credit;
        BOOST_REQUIRE(limit.try_acquire(count) == expected);
        credit -= expected ? count * cost : 0;
      } else {
        time.advance(1ms);
        credit = std::min(credit + 1, burst * cost);
      }
    }
  }
}

BOOST_AUTO_TEST_CASE(extreme_limits_do_not_overflow) {
  constexpr std::uint64_t quota = 999'999'999'989; // Bytes a day.
  takt::rate_limiter bytes{scheduler, {.rate = quota, .per = 24h, .burst = quota}};
  BOOST_TEST(bytes.try_acquire(quota));
  const waiter& all = acquire(bytes, quota);
  time.advance(25h);
  BOOST_TEST((all.calls == 1 && all.at >= 24h && all.at < 24h + 1ms));

  takt::rate_limiter open{scheduler, {.rate = std::numeric_limits<double>::infinity()}};
  BOOST_TEST((open.try_acquire() && open.try_acquire()));
  time.advance(takt::duration::max());
  BOOST_TEST(bytes.try_acquire(quota));
  BOOST_TEST(!bytes.try_acquire(quota));
}

BOOST_AUTO_TEST_CASE(a_bad_argument_is_named) {
  const auto check = [](const std::string& name, const std::function<void()>& call) {
    BOOST_CHECK_EXCEPTION(call(), std::invalid_argument, [&](const std::exception& error) {
      return std::string_view{error.what()}.find(name) != std::string_view::npos;
    });
  };
  const auto making = [this](const takt::rate_limit& bad) {
    return [this, bad] { const takt::rate_limiter unused{scheduler, bad}; };
  };
  for (const double rate : {0.0, -1.0, std::nan("")})
    check("rate", making({.rate = rate}));
  check("rate", making({}));
  check("max_wait", making({.rate = 1, .max_wait = -1s}));
  check("per", making({.rate = 1, .per = 0s}));
  check("burst", making({.rate = 1, .burst = 0}));
  check("burst", making({.rate = 1, .burst = -1}));
  check("burst", making({.rate = 1, .burst = std::numeric_limits<std::uint64_t>::max()}));

  takt::rate_limiter limit{scheduler, {.rate = 1, .burst = 2}};
  for (const int count : {0, -1, 3}) {
    check("count", [&] { (void)limit.try_acquire(count); });
    check("count", [&] { (void)limit.async_acquire(count, asio::deferred); });
  }
  BOOST_TEST(drain(limit) == 2);
}

BOOST_AUTO_TEST_CASE(a_handler_may_destroy_it_which_aborts_the_rest) {
  auto limit = std::make_unique<takt::rate_limiter>(scheduler, takt::rate_limit{1, 1s, 2});
  acquire(*limit).then = [&] { limit.reset(); };
  acquire(*limit);
  acquire(*limit);
  time.advance(1h);
  check_once(waiters[0], success, 0s);
  check_once(waiters[1], aborted, 0s);
  check_once(waiters[2], aborted, 0s);
}

BOOST_AUTO_TEST_CASE(a_throwing_handler_leaves_the_others_waiting) {
  takt::rate_limiter limit{scheduler, {.rate = 1}};
  acquire(limit).then = [] { throw std::runtime_error("mine"); };
  acquire(limit);
  BOOST_CHECK_THROW(poll(), std::runtime_error);
  time.advance(1h);
  check_once(waiters[1], success, 1s);
}

BOOST_AUTO_TEST_CASE(a_drain_waits_for_it_until_the_grace_and_then_aborts_it) {
  takt::rate_limiter limit{scheduler, {.rate = 1, .per = 4s}};
  for (int i = 0; i < 4; ++i)
    acquire(limit);
  completion drained;
  scheduler.async_shutdown(10s, into(drained));
  time.advance(1min);
  check_once(waiters[2], success, 8s);
  check_once(waiters[3], aborted, 10s);
  check_once(drained, timed_out, 10s);
  acquire(limit);
  poll();
  check_once(waiters[4], aborted, 1min);
}

BOOST_AUTO_TEST_CASE(a_timeout_or_cancel_after_ends_the_wait) {
  takt::rate_limiter limit{scheduler, {.rate = 1, .per = 1min}};
  drain(limit);
  completion limited;
  limit.async_acquire(scheduler.cancel_after(2s, into(limited)));
  const auto task =
      scheduler.submit([&] { return limit.async_acquire(asio::deferred); }, {.timeout = 3s});
  time.advance(1min);
  check_once(limited, aborted, 2s);
  BOOST_TEST(code_of(error_of(task)) == timed_out);
  BOOST_TEST(limit.try_acquire());
}

BOOST_AUTO_TEST_CASE(the_handlers_executor_and_allocator_are_used) {
  takt::rate_limiter limit{scheduler, {.rate = 1}};
  const auto strand = asio::make_strand(io);
  takt_test::allocations log;
  completion done;
  done.then = [&] { BOOST_TEST((strand.running_in_this_thread() && log.live == 0)); };
  limit.async_acquire(asio::bind_allocator(takt_test::counting_allocator<void>{log},
                                           asio::bind_executor(strand, into(done))));
  BOOST_TEST(log.live == 1);
  poll();
  check_once(done, success, 0s);
}

BOOST_AUTO_TEST_CASE(a_waiter_whose_context_is_destroyed_makes_way) {
  takt::rate_limiter limit{scheduler, {.rate = 1, .burst = 10}};
  drain(limit);
  completion lost;
  auto other = std::make_unique<asio::io_context>();
  limit.async_acquire(10, asio::bind_executor(other->get_executor(), into(lost)));
  const waiter& next = acquire(limit);
  other.reset();
  time.advance(1min);
  BOOST_TEST(lost.calls == 0);
  check_once(next, success, 1s);
}

BOOST_AUTO_TEST_SUITE_END()

BOOST_AUTO_TEST_CASE(it_may_outlive_the_scheduler_and_the_context) {
  std::optional<takt::rate_limiter> limit;
  const auto held = std::make_shared<int>();
  {
    auto io = std::make_unique<asio::io_context>();
    takt::scheduler scheduler{*io};
    limit.emplace(scheduler, takt::rate_limit{.rate = 1, .per = 1h});
    for (int i = 0; i < 3; ++i)
      limit->async_acquire([held](error_code) { BOOST_FAIL("its context never ran"); });
    io.reset();
  }
  limit->async_acquire([held](error_code) { BOOST_FAIL("its context is gone"); });
  BOOST_TEST(held.use_count() == 1);
  BOOST_TEST(limit->try_acquire());
}

BOOST_AUTO_TEST_CASE(waiters_keep_run_going_and_an_idle_limiter_does_not) {
  asio::io_context io;
  takt::scheduler scheduler{io};
  const auto began = std::chrono::steady_clock::now();
  takt::rate_limiter limit{scheduler, {.rate = 1000}};
  int served = 0;
  for (int i = 0; i < 21; ++i)
    limit.async_acquire([&served, i](error_code error) { BOOST_TEST((!error && served++ == i)); });
  io.run();
  BOOST_TEST(served == 21);
  BOOST_TEST((std::chrono::steady_clock::now() - began >= 20ms));
}

BOOST_AUTO_TEST_CASE(threads_together_stay_within_the_rate) {
  takt::scheduler scheduler{takt::threads::fixed(3)};
  const auto began = std::chrono::steady_clock::now();
  takt::rate_limiter limit{scheduler, {.rate = 20'000, .burst = 10}};
  std::atomic<int> taken{0};
  {
    std::vector<std::jthread> callers;
    callers.reserve(4);
    for (int i = 0; i < 4; ++i)
      callers.emplace_back([&] {
        const auto note = [&taken](error_code error) { taken += error ? 0 : 1; };
        while (taken < 1000) {
          taken += limit.try_acquire() ? 1 : 0;
          limit.async_acquire(scheduler.cancel_after(100us, asio::use_future(note))).get();
        }
      });
  }
  BOOST_TEST((std::chrono::steady_clock::now() - began >= (taken - 10) * 50us));
}

BOOST_AUTO_TEST_CASE(a_handler_that_blocks_holds_up_no_other_waiter) {
  gate first;
  waitable_counter second;
  takt::scheduler scheduler{takt::threads::fixed(2)};
  scheduler.start_threads();
  takt::rate_limiter limit{scheduler, {.rate = 1000}};
  limit.async_acquire([block = first.blocker()](error_code) { block(); });
  limit.async_acquire([&second](error_code) { second.add(); });
  BOOST_TEST(second.reaches(1));
  first.open();
}

BOOST_AUTO_TEST_SUITE_END()
