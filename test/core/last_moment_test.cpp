// What happens just as a task, a batch, a queue entry or a context ends. Some of these faults show
// only under AddressSanitizer.

#include "core_support.hpp"

#include <takt/detail/wheel/timer_wheel.hpp>

#include <boost/asio/strand.hpp>

#include <optional>
#include <stop_token>

BOOST_AUTO_TEST_SUITE(last_moments)

using namespace core_support;

struct only_at {
  [[nodiscard]] std::optional<std::chrono::sys_seconds>
  next_after(std::chrono::sys_seconds time) const {
    return time < instant ? std::optional{instant} : std::nullopt;
  }

  std::chrono::sys_seconds instant;
};

BOOST_AUTO_TEST_CASE(a_task_may_end_while_its_timeout_is_still_asking_it_to_stop) {
  std::optional<std::stop_callback<job>> callback;
  tally outlasted;
  takt::scheduler scheduler{takt::threads::fixed(2)};
  const step body = [&](run_context& run) {
    callback.emplace(run.stop_token(), [&, runner = std::this_thread::get_id()] {
      // On a slow machine the time is up already, and this is called by the body itself.
      if (runner == std::this_thread::get_id() ||
          eventually([&] { return scheduler.stats().completed == 1; }))
        outlasted.add();
    });
    wait_for_stop(run);
  };
  scheduler.submit(body, {.timeout = 20ms});
  BOOST_TEST(outlasted.reaches(1));
  BOOST_TEST(scheduler.submit(nothing).wait_for(patience));
}

BOOST_AUTO_TEST_CASE(a_rejected_task_lets_go_of_its_executor) {
  takt::task<> on_strand; // Outlives the context.
  fixture world{{.on_rejected = [](const takt::rejected_error&) {}}};
  world.scheduler.shutdown();
  asio::io_context io;
  on_strand = world.scheduler.submit(nothing, {.executor = asio::make_strand(io)});
  const auto with_work = world.scheduler.submit(
      nothing,
      {.executor = asio::require(io.get_executor(), asio::execution::outstanding_work_t::tracked)});
  io.poll();
  BOOST_TEST(io.stopped());
  BOOST_CHECK(on_strand.state() == task_state::cancelled);
}

BOOST_FIXTURE_TEST_CASE(run_now_during_the_last_occurrence_does_not_repeat_it, timeline) {
  takt::task<> series;
  const step body = [&](run_context& run) {
    note(run.scheduled_wall_time() ? "regular" : "extra");
    if (run.run_index() == 0)
      series.run_now();
  };
  const auto instant = std::chrono::floor<std::chrono::seconds>(time.wall_now()) + 5s;
  series = scheduler.schedule(only_at{instant}, body);
  time.advance(10s);
  BOOST_TEST(log == "regular extra");
  BOOST_CHECK(series.state() == task_state::completed);
}

BOOST_FIXTURE_TEST_CASE(a_context_may_end_a_scheduler_that_only_its_own_task_holds, fixture) {
  std::weak_ptr<takt::scheduler> watched;
  {
    asio::io_context other;
    // This makes takt's service older than the context's reactor, so that it closes later.
    scheduler.schedule(1h, nothing, {.executor = other.get_executor()}).cancel();
    const auto guest = std::make_shared<takt::scheduler>(other.get_executor());
    watched = guest;
    guest->schedule(1h, job{[guest] {}});
    guest->schedule(2h, [] {}); // With nothing to destroy, it is freed under the lock.
  }
  BOOST_TEST(watched.expired());
}

BOOST_AUTO_TEST_CASE(a_batch_cancels_what_waits_before_it_frees_a_thread) {
  std::atomic<std::uint64_t> cancelled_by_then{2}; // Stands if the timeout beats the first start.
  std::optional<std::stop_callback<job>> callback;
  tally late_runs;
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

BOOST_AUTO_TEST_CASE(a_node_filed_out_of_order_keeps_its_wake_when_the_one_ahead_leaves) {
  const takt::time_point now{takt::duration{1 << 20}}; // The start of a tick.
  takt::detail::timer_wheel queue;
  takt::detail::timer_node leaver;
  takt::detail::timer_node stray;
  takt::detail::timer_node latest;
  leaver.set_deadline(now + 2us);
  stray.set_deadline(now + 1us);
  latest.set_deadline(now + 3us);
  queue.insert(leaver, now);
  queue.advance(now);
  queue.insert(stray, now);
  leaver.unlink();
  queue.insert(latest, now);
  BOOST_CHECK(queue.next_expiry().wake == now + 1us);
  stray.unlink();
  latest.unlink();
}

BOOST_AUTO_TEST_SUITE_END()
