// invoke_all and invoke_any.

#include "support/sync_support.hpp"

#include <optional>
#include <stop_token>

BOOST_AUTO_TEST_SUITE(invoking)

using namespace sync_support;
using call = std::function<int(run_context&)>;
using calls = std::vector<call>;

call returns(int value) {
  return [value](run_context&) { return value; };
}

call throws(const char* text) {
  return [text](run_context&) -> int { throw std::runtime_error(text); };
}

const call lasts_until_stopped = [](run_context& run) {
  wait_for_stop(run);
  return -1;
};

bool is_timeout(const boost::system::system_error& error) {
  return error.code() == asio::error::timed_out;
}

bool settles(takt::scheduler& scheduler) {
  scheduler.shutdown();
  return scheduler.await_termination(patience / 2);
}

BOOST_AUTO_TEST_CASE(invoke_all_gives_every_outcome_in_input_order) {
  waitable_counter last_ran;
  takt::scheduler scheduler{takt::threads::fixed(3)};
  const calls batch{[&](run_context&) { return last_ran.reaches(1) ? 1 : 0; }, throws("second"),
                    [&](run_context&) {
                      last_ran.add();
                      return 3;
                    }};
  const auto tasks = takt::invoke_all(scheduler, batch);
  BOOST_REQUIRE_EQUAL(tasks.size(), 3U);
  for (const auto& task : tasks)
    BOOST_TEST(task.is_done());
  BOOST_TEST(tasks[0].get() == 1);
  BOOST_CHECK_THROW((void)tasks[1].get(), std::runtime_error);
  BOOST_TEST(tasks[2].get() == 3);
}

BOOST_AUTO_TEST_CASE(invoke_all_cancels_at_the_timeout_and_does_not_wait) {
  gate inside;
  takt::scheduler scheduler{takt::threads::single()};
  const calls batch{[&](run_context&) {
                      inside.blocker()();
                      return 1;
                    },
                    returns(2)};
  const auto tasks = takt::invoke_all(scheduler, batch, 5ms);
  BOOST_REQUIRE_EQUAL(tasks.size(), 2U);
  BOOST_TEST(tasks[0].state() != task_state::completed);
  BOOST_TEST(tasks[1].state() == task_state::cancelled);
  inside.open();
}

BOOST_AUTO_TEST_CASE(an_empty_range_is_fine_for_all_but_not_for_any) {
  takt::scheduler scheduler{takt::threads::single()};
  const calls none;
  BOOST_TEST(takt::invoke_all(scheduler, none).empty());
  BOOST_CHECK_THROW((void)takt::invoke_any(scheduler, none), std::invalid_argument);
}

BOOST_AUTO_TEST_CASE(a_batch_that_is_refused_half_way_leaves_nothing_behind) {
  asio::io_context io;
  takt::scheduler scheduler{io.get_executor(), {.max_pending = 2}};
  const calls too_many{returns(1), returns(2), returns(3)};
  const calls one_empty{returns(1), call{}};
  BOOST_CHECK_THROW((void)takt::invoke_all(scheduler, too_many), takt::rejected_error);
  BOOST_CHECK_THROW((void)takt::invoke_any(scheduler, too_many), takt::rejected_error);
  BOOST_CHECK_THROW((void)takt::invoke_all(scheduler, one_empty), std::invalid_argument);
  BOOST_TEST(scheduler.stats().pending == 0U);
}

BOOST_AUTO_TEST_CASE(invoke_any_gives_the_first_success_and_stops_the_rest) {
  takt::scheduler scheduler{takt::threads::fixed(2),
                            {.on_error = [](const takt::task_info&, const std::exception_ptr&) {}}};
  const calls batch{lasts_until_stopped, throws("no"), returns(7), lasts_until_stopped,
                    lasts_until_stopped};
  BOOST_TEST(takt::invoke_any(scheduler, batch, std::chrono::hours::max()) == 7);
  BOOST_TEST(settles(scheduler));
}

BOOST_AUTO_TEST_CASE(invoke_any_rethrows_the_last_failure_if_all_fail) {
  takt::scheduler scheduler{takt::threads::single(),
                            {.on_error = [](const takt::task_info&, const std::exception_ptr&) {}}};
  const calls batch{throws("first"), throws("last")};
  BOOST_CHECK_EXCEPTION(
      (void)takt::invoke_any(scheduler, batch), std::runtime_error,
      [](const std::runtime_error& error) { return std::string{error.what()} == "last"; });
}

BOOST_AUTO_TEST_CASE(invoke_any_counts_failures_from_before_and_after_it_began_to_wait) {
  takt::scheduler scheduler{takt::threads::fixed(2),
                            {.on_error = [](const takt::task_info&, const std::exception_ptr&) {}}};
  calls batch(3000, throws("no"));
  BOOST_CHECK_EXCEPTION(
      (void)takt::invoke_any(scheduler, batch, patience), std::runtime_error,
      [](const std::runtime_error& error) { return std::string{error.what()} == "no"; });
  batch.front() = returns(1);
  BOOST_TEST(takt::invoke_any(scheduler, batch, patience) == 1);
  std::swap(batch.front(), batch.back());
  BOOST_TEST(takt::invoke_any(scheduler, batch, patience) == 1);
}

BOOST_AUTO_TEST_CASE(invoke_any_times_out_and_stops_them_all) {
  takt::scheduler scheduler{takt::threads::single()};
  const calls batch{lasts_until_stopped, lasts_until_stopped};
  BOOST_CHECK_EXCEPTION((void)takt::invoke_any(scheduler, batch, 5ms), boost::system::system_error,
                        is_timeout);
  BOOST_TEST(settles(scheduler));
}

BOOST_AUTO_TEST_CASE(invoke_any_is_not_stranded_by_a_shutdown) {
  asio::io_context io;
  takt::scheduler scheduler{io.get_executor()};
  const std::jthread closer{[&] {
    eventually([&] { return scheduler.stats().pending == 2; });
    scheduler.shutdown_now();
  }};
  const calls batch{returns(1), returns(2)};
  BOOST_CHECK_THROW((void)takt::invoke_any(scheduler, batch, patience), takt::cancelled_error);
}

BOOST_AUTO_TEST_CASE(the_only_thread_cannot_invoke_a_batch) {
  takt::scheduler scheduler{takt::threads::single()};
  const calls batch{returns(1)};
  const query body = [&] {
    return reports_deadlock([&] { (void)takt::invoke_all(scheduler, batch, patience); }) +
           reports_deadlock([&] { (void)takt::invoke_any(scheduler, batch, patience); });
  };
  BOOST_TEST(scheduler.submit(body).get() == 2);
  BOOST_TEST(scheduler.stats().cancelled == 2U);
}

BOOST_AUTO_TEST_CASE(a_batch_cancels_what_waits_before_it_frees_a_thread) {
  std::atomic<std::uint64_t> cancelled_by_then{2}; // Stands if the timeout beats the first start.
  std::optional<std::stop_callback<job>> callback;
  waitable_counter late_runs;
  {
    takt::scheduler scheduler{takt::threads::single()};
    const step first = [&](run_context& run) {
      callback.emplace(run.stop_token(), [&] { cancelled_by_then = scheduler.stats().cancelled; });
      wait_for_stop(run);
    };
    const step later = [&](run_context&) { late_runs.add(); };
    const std::vector<step> bodies{first, later, later};
    takt::invoke_all(scheduler, bodies, 30ms).front().wait();
  }
  BOOST_TEST(cancelled_by_then.load() == 2U);
  BOOST_TEST(late_runs.count() == 0);
}

BOOST_AUTO_TEST_SUITE_END()
