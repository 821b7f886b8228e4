// An executor may throw instead of taking a function, as Asio's do when memory runs out.

#include "support/async_support.hpp"

#include <new>

BOOST_AUTO_TEST_SUITE(refusing_executors)

using namespace async_support;

struct refusing_executor {
  [[nodiscard]] asio::execution_context& query(asio::execution::context_t) const noexcept {
    return inner.context();
  }

  [[nodiscard]] refusing_executor require(asio::execution::blocking_t::never_t never) const {
    return {asio::require(inner, never), refusals};
  }

  template <class Function>
  void execute(Function function) const {
    if (*refusals > 0) {
      --*refusals;
      throw std::bad_alloc{};
    }
    inner.execute(std::move(function));
  }

  friend bool operator==(const refusing_executor&, const refusing_executor&) = default;

  asio::io_context::executor_type inner;
  int* refusals;
};

struct refusing : fixture {
  asio::any_io_executor on(asio::io_context& context) {
    return refusing_executor{context.get_executor(), &refusals};
  }

  auto refused_into(completion& target) { return asio::bind_executor(on(io), into(target)); }

  int refusals = 2;
  completion done;
};

BOOST_FIXTURE_TEST_CASE(a_refused_run_is_offered_again, refusing) {
  const auto task = scheduler.schedule(1s, noting(), {.executor = on(io)});
  time.advance(2s);
  BOOST_TEST(refusals == 0);
  BOOST_TEST(timeline() == "1");
  BOOST_CHECK(task.state() == task_state::completed);
}

BOOST_FIXTURE_TEST_CASE(a_run_refused_by_another_context_is_offered_again, refusing) {
  asio::io_context other;
  const auto task = scheduler.schedule(1s, noting(), {.executor = on(other)});
  time.advance(1s);
  other.poll();
  BOOST_TEST(refusals == 0);
  BOOST_TEST(timeline() == "1");
  BOOST_CHECK(task.state() == task_state::completed);
}

BOOST_FIXTURE_TEST_CASE(the_refused_end_of_a_sleep_is_offered_again, refusing) {
  scheduler.async_sleep(1s, refused_into(done));
  time.advance(2s);
  BOOST_TEST(refusals == 0);
  check_once(done, success, 1s);
}

BOOST_FIXTURE_TEST_CASE(a_refused_abort_stays_an_abort, refusing) {
  scheduler.async_sleep(1s, refused_into(done));
  scheduler.shutdown_now();
  time.advance(2s);
  BOOST_TEST(refusals == 0);
  check_once(done, aborted, 0s);
}

BOOST_FIXTURE_TEST_CASE(a_refused_end_of_shutdown_is_not_taken_for_a_timeout, refusing) {
  scheduler.schedule(1s, nothing());
  scheduler.async_shutdown(1h, refused_into(done));
  time.advance(2s);
  BOOST_TEST(refusals == 0);
  check_once(done, success, 1s);
}

BOOST_FIXTURE_TEST_CASE(a_refused_cancellation_is_offered_again, refusing) {
  scheduler.async_sleep(1h, scheduler.cancel_after(1s, refused_into(done)));
  time.advance(2s);
  BOOST_TEST(refusals == 0);
  check_once(done, aborted, 1s);
}

BOOST_FIXTURE_TEST_CASE(a_scheduler_whose_post_is_refused_gets_its_turn_by_timer, refusing) {
  refusals = 1;
  takt::scheduler borrowed{on(io)};
  const auto task = borrowed.submit(nothing());
  io.run();
  BOOST_TEST(refusals == 0);
  BOOST_CHECK(task.state() == task_state::completed);
}

BOOST_FIXTURE_TEST_CASE(a_series_gets_a_strand_over_an_executor_of_any_type, refusing) {
  refusals = 0;
  const auto series = scheduler.schedule_at_fixed_rate(1s, 1s, noting(), {.executor = on(io)});
  time.advance(2s);
  BOOST_TEST(timeline() == "1 2");
  BOOST_CHECK(series.get_executor().target_type() == typeid(asio::strand<asio::any_io_executor>));
}

BOOST_AUTO_TEST_SUITE_END()
