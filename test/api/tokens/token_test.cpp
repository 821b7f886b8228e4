#include "support/async_support.hpp"
#include "support/counting_allocator.hpp"

#include <boost/asio/as_tuple.hpp>
#include <boost/asio/bind_allocator.hpp>
#include <boost/asio/co_spawn.hpp>
#include <boost/asio/deferred.hpp>
#include <boost/asio/experimental/awaitable_operators.hpp>
#include <boost/asio/use_future.hpp>

#include <algorithm>
#include <cstddef>
#include <future>
#include <tuple>

BOOST_FIXTURE_TEST_SUITE(completion_tokens, async_support::fixture)

using namespace async_support;

// Each operation ends five seconds after `start`: well, or else with its `failure`.

struct waiting : fixture {
  auto start(auto&& token) {
    const auto task = scheduler.schedule(5s, body{[this](run_context&) {
                                           if (fails)
                                             throw boost::system::system_error{failure};
                                         }});
    return task.async_wait(std::forward<decltype(token)>(token));
  }

  error_code failure = asio::error::connection_refused;
  bool fails = false;
};

struct sleeping_for : fixture {
  auto start(auto&& token) {
    if (fails)
      scheduler.schedule(5s, body{[this](run_context&) { scheduler.shutdown_now(); }});
    return scheduler.async_sleep(fails ? 60s : 5s, std::forward<decltype(token)>(token));
  }

  error_code failure = aborted;
  bool fails = false;
};

struct shutting_down : fixture {
  auto start(auto&& token) {
    scheduler.schedule(fails ? 60s : 5s, nothing());
    return scheduler.async_shutdown(fails ? 5s : 60s, std::forward<decltype(token)>(token));
  }

  error_code failure = timed_out;
  bool fails = false;
};

struct timing_out : fixture {
  auto start(auto&& token) {
    return scheduler.async_sleep(
        fails ? 60s : 5s,
        scheduler.cancel_after(fails ? 5s : 60s, std::forward<decltype(token)>(token)));
  }

  error_code failure = aborted;
  bool fails = false;
};

struct joining : fixture {
  auto start(auto&& token) {
    tasks.schedule(5s, fails ? throwing("not for the joiner") : nothing());
    return tasks.async_join(std::forward<decltype(token)>(token));
  }

  takt::scope tasks{scheduler};
  error_code failure = success;
  bool fails = false;
};

using operations = std::tuple<waiting, sleeping_for, shutting_down, timing_out, joining>;

/// Checks that what `launch` starts completes once and on time, whether or not it fails.
template <class Operation>
void check_both_endings(void (*launch)(Operation&, completion&)) {
  for (const bool fails : {false, true}) {
    BOOST_TEST_INFO_SCOPE((fails ? "failing" : "succeeding"));
    completion done;
    Operation with;
    with.fails = fails;
    launch(with, done);
    with.time.advance(1h);
    check_once(done, fails ? with.failure : success, 5s);
  }
}

BOOST_AUTO_TEST_CASE_TEMPLATE(a_callback_gets_the_outcome, Operation, operations) {
  check_both_endings<Operation>(
      [](Operation& with, completion& done) { with.start(with.into(done)); });
}

BOOST_AUTO_TEST_CASE_TEMPLATE(a_future_gets_the_outcome, Operation, operations) {
  check_both_endings<Operation>([](Operation& with, completion& done) {
    std::future<void> result = with.start(asio::use_future);
    with.time.advance(5s - 1ns);
    BOOST_CHECK(result.wait_for(0s) == std::future_status::timeout);
    with.time.advance(1ns);
    BOOST_REQUIRE(result.wait_for(0s) == std::future_status::ready);
    with.into(done)(thrown_by([&] { result.get(); }));
  });
}

template <class Operation>
asio::awaitable<void> await(Operation& with) {
  co_await with.start(asio::use_awaitable);
}

void spawn(fixture& with, asio::awaitable<void> work, completion& done) {
  asio::co_spawn(with.io, std::move(work), with.into(done));
}

BOOST_AUTO_TEST_CASE_TEMPLATE(use_awaitable_returns_or_throws, Operation, operations) {
  check_both_endings<Operation>(
      [](Operation& with, completion& done) { spawn(with, await(with), done); });
}

template <class Operation>
asio::awaitable<void> await_tuple(Operation& with, completion& done) {
  const auto result = co_await with.start(asio::as_tuple(asio::use_awaitable));
  with.into(done)(std::get<0>(result));
}

BOOST_AUTO_TEST_CASE_TEMPLATE(as_tuple_returns_a_failure, Operation, operations) {
  check_both_endings<Operation>([](Operation& with, completion& done) {
    completion spawned;
    spawn(with, await_tuple(with, done), spawned);
    with.time.advance(1h);
    check_once(spawned, success, 5s);
  });
}

BOOST_AUTO_TEST_CASE_TEMPLATE(deferred_completes_once_launched, Operation, operations) {
  check_both_endings<Operation>([](Operation& with, completion& done) {
    auto later = with.start(asio::deferred);
    BOOST_TEST(!with.scheduler.is_shutdown());
    std::move(later)(with.into(done));
  });
}

BOOST_AUTO_TEST_CASE_TEMPLATE(a_bound_executor_runs_the_handler, Operation, operations) {
  asio::io_context other;
  const auto strand = asio::make_strand(other);
  completion done;
  done.then = [&] { BOOST_TEST(strand.running_in_this_thread()); };
  Operation with;
  with.start(asio::bind_executor(strand, with.into(done)));
  other.poll();
  BOOST_TEST(!other.stopped(), "the operation is work for the handler's context");
  with.time.advance(5s);
  BOOST_TEST(done.calls == 0);
  other.poll();
  check_once(done, success, 5s);
  BOOST_TEST(other.stopped());
}

BOOST_AUTO_TEST_CASE_TEMPLATE(bound_memory_is_used_and_freed_before_the_handler, Operation,
                              operations) {
  check_both_endings<Operation>([](Operation& with, completion& done) {
    takt_test::allocations log;
    done.then = [&log] { BOOST_TEST(log.live == 0); };
    with.start(asio::bind_allocator(takt_test::counting_allocator<void>{log}, with.into(done)));
    BOOST_TEST(log.live > 0);
    with.time.advance(1h);
  });
}

BOOST_AUTO_TEST_CASE_TEMPLATE(a_slot_aborts_with_any_type_but_not_inline, Operation, operations) {
  using enum asio::cancellation_type;
  for (const auto type : {terminal, partial, total}) {
    asio::cancellation_signal signal;
    completion done;
    Operation with;
    with.start(asio::bind_cancellation_slot(signal.slot(), with.into(done)));
    with.time.advance(2s);
    signal.emit(type);
    signal.emit(type);
    BOOST_TEST(done.calls == 0);
    with.time.advance(1h);
    check_once(done, aborted, 2s);
    BOOST_TEST(with.scheduler.stats().cancelled == 0U);
  }
}

BOOST_AUTO_TEST_CASE_TEMPLATE(a_slot_is_free_again_in_the_handler, Operation, operations) {
  check_both_endings<Operation>([](Operation& with, completion& done) {
    asio::cancellation_signal signal;
    done.then = [&signal] { BOOST_TEST(!signal.slot().has_handler()); };
    with.start(asio::bind_cancellation_slot(signal.slot(), with.into(done)));
    signal.emit(asio::cancellation_type::none);
    with.time.advance(1h);
    signal.emit(asio::cancellation_type::terminal);
  });
}

asio::awaitable<void> race(fixture& with, asio::awaitable<void> operation, takt::duration rival,
                           std::size_t& winner) {
  takt::scheduler other{with.time}; // A drain would wait for a sleep on its own scheduler.
  using namespace asio::experimental::awaitable_operators;
  auto either = std::move(operation) || other.async_sleep(rival, asio::use_awaitable);
  winner = (co_await std::move(either)).index();
}

BOOST_AUTO_TEST_CASE_TEMPLATE(awaitable_or_cancels_the_loser, Operation, operations) {
  for (const auto rival : {2s, 9s}) {
    std::size_t winner = 2;
    completion done;
    Operation with;
    spawn(with, race(with, await(with), rival, winner), done);
    with.time.advance(1h);
    check_once(done, success, std::min(rival, 5s));
    BOOST_TEST(winner == (rival < 5s ? 1U : 0U));
  }
}

BOOST_AUTO_TEST_SUITE_END()
