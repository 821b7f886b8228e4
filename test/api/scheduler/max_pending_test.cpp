// max_pending and on_rejected.

#include "support/sync_support.hpp"

#include <boost/asio/strand.hpp>

BOOST_AUTO_TEST_SUITE(max_pending)

using namespace sync_support;

struct two_at_most : timeline {
  two_at_most() : timeline({.max_pending = 2}) {}

  bool is_full() {
    try {
      scheduler.schedule(1h, nothing).cancel();
      return false;
    } catch (const takt::rejected_error& error) {
      return error.reason() == takt::rejection::full;
    }
  }
};

BOOST_FIXTURE_TEST_CASE(each_way_to_end_frees_a_place_at_once, two_at_most) {
  scheduler.schedule_at_fixed_rate(0s, 1s, nothing);
  for (const job& body : {nothing, fail}) {
    const auto task = scheduler.schedule(1s, body);
    BOOST_TEST(is_full());
    time.advance(1s);
    BOOST_TEST(!is_full());
  }
  auto task = scheduler.schedule(1s, nothing);
  BOOST_TEST(is_full());
  task.cancel();
  BOOST_TEST(!is_full());
  BOOST_TEST(scheduler.stats().rejected == 3U);
}

BOOST_FIXTURE_TEST_CASE(paused_and_running_tasks_count, two_at_most) {
  scheduler.schedule(1s, nothing).pause();
  scheduler.submit(job{[&] { note(is_full() ? "full" : "free"); }});
  time.advance(0s);
  BOOST_TEST(log == "full");
}

BOOST_FIXTURE_TEST_CASE(shut_down_takes_precedence_over_full, two_at_most) {
  scheduler.schedule(1s, nothing);
  scheduler.schedule(1s, nothing);
  scheduler.shutdown();
  BOOST_CHECK_EXCEPTION(
      scheduler.submit(nothing), takt::rejected_error,
      [](const takt::rejected_error& error) { return error.code() == asio::error::shut_down; });
}

BOOST_AUTO_TEST_CASE(if_on_rejected_returns_the_call_yields_a_cancelled_task) {
  std::vector<takt::rejection> reasons;
  timeline t{{.max_pending = 1, .on_rejected = [&](const takt::rejected_error& error) {
                reasons.push_back(error.reason());
              }}};
  t.scheduler.schedule(1s, t.says("accepted"));
  auto task = t.scheduler.submit(holding<job>(on_destruction(t.says("released"))));
  BOOST_TEST(task.state() == task_state::cancelled);
  BOOST_TEST(!task.cancel());
  BOOST_CHECK_THROW(task.get(), takt::cancelled_error);
  t.scheduler.shutdown();
  BOOST_TEST(t.scheduler.schedule_at_fixed_rate(0s, 1s, t.says("series")).is_done());
  t.time.advance(1min);
  BOOST_TEST(t.log == "released accepted");
  BOOST_CHECK((reasons == std::vector{takt::rejection::full, takt::rejection::shut_down}));
  BOOST_TEST(t.scheduler.stats().rejected == 2U);
  BOOST_TEST(t.scheduler.stats().cancelled == 0U);
}

BOOST_AUTO_TEST_CASE(an_exception_from_on_rejected_reaches_the_caller) {
  fixture f{{.on_rejected = [](const takt::rejected_error&) { throw std::length_error("busy"); }}};
  f.scheduler.shutdown();
  BOOST_CHECK_THROW(f.scheduler.submit(nothing), std::length_error);
}

BOOST_AUTO_TEST_CASE(the_count_stays_exact_while_threads_schedule_and_cancel) {
  takt::scheduler scheduler{takt::threads::fixed(2),
                            {.max_pending = 3, .on_rejected = [](const takt::rejected_error&) {}}};
  std::atomic<int> excesses = 0;
  const auto churn = [&] {
    for (int round = 0; round < 500; ++round) {
      auto first = scheduler.submit(nothing);
      auto second = scheduler.schedule(1h, nothing);
      excesses += scheduler.stats().pending > 3 ? 1 : 0;
      first.cancel();
      second.cancel();
      first.wait();
    }
  };
  {
    const std::jthread first{churn};
    const std::jthread second{churn};
    churn();
  }
  const auto stats = scheduler.stats();
  BOOST_TEST(excesses == 0);
  BOOST_TEST(stats.pending == 0U);
  BOOST_TEST(stats.completed + stats.cancelled + stats.rejected == 3000U);
  for (const bool refused : {false, false, false, true})
    BOOST_TEST(scheduler.schedule(1h, nothing).is_done() == refused);
}

BOOST_AUTO_TEST_CASE(a_negative_limit_is_refused_and_the_largest_is_not) {
  asio::io_context io;
  const auto make = [&io](auto limit) {
    const takt::scheduler scheduler{io.get_executor(), {.max_pending = limit}};
  };
  BOOST_CHECK_THROW(make(-1), std::invalid_argument);
  BOOST_CHECK_THROW(make(std::optional{-5L}), std::invalid_argument);
  BOOST_CHECK_NO_THROW(make(std::numeric_limits<std::size_t>::max()));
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

BOOST_AUTO_TEST_SUITE_END()
