// Threads that the scheduler owns.

#include "support/skip.hpp"
#include "support/sync_support.hpp"

#include <array>
#include <numeric>
#include <set>

#include <pthread.h>

BOOST_AUTO_TEST_SUITE(pools)

using namespace sync_support;
using takt::threads;

BOOST_AUTO_TEST_CASE(zero_threads_is_an_invalid_argument) {
  BOOST_CHECK_THROW(takt::scheduler{threads::fixed(0)}, std::invalid_argument);
  BOOST_CHECK_THROW(takt::scheduler{threads::cached(0)}, std::invalid_argument);
}

BOOST_AUTO_TEST_CASE(a_fixed_pool_starts_a_thread_per_task_up_to_its_size) {
  takt::scheduler scheduler{threads::fixed(3)};
  for (const std::size_t expected : {0U, 1U, 2U, 3U, 3U}) {
    BOOST_TEST(scheduler.stats().threads == expected);
    scheduler.schedule(1h, nothing);
  }
}

BOOST_AUTO_TEST_CASE(a_fixed_pool_starts_in_full_on_request_or_with_its_executor) {
  takt::scheduler asked{threads::fixed(3)};
  asked.start_threads();
  asked.start_threads();
  BOOST_TEST(asked.stats().threads == 3U);

  gate inside;
  takt::scheduler lent{threads::fixed(3)};
  for (int i = 0; i < 3; ++i)
    asio::post(lent.get_executor(), inside.blocker());
  BOOST_TEST(inside.arrived.reaches(3));
  inside.open();
}

BOOST_AUTO_TEST_CASE(a_pool_runs_as_many_at_once_as_its_size_and_no_more) {
  for (const auto& size : {threads::fixed(4), threads::cached(4)}) {
    gate inside;
    takt::scheduler scheduler{size};
    for (int i = 0; i < 4; ++i)
      scheduler.submit(inside.blocker());
    const auto fifth = scheduler.submit(nothing);
    BOOST_TEST(inside.arrived.reaches(4));
    BOOST_TEST(!fifth.wait_for(5ms));
    BOOST_TEST(scheduler.stats().threads == 4U);
    inside.open();
    BOOST_TEST(fifth.wait_for(patience));
  }
}

BOOST_AUTO_TEST_CASE(a_single_thread_runs_submissions_in_order) {
  std::vector<int> expected(2000);
  std::iota(expected.begin(), expected.end(), 0);
  std::vector<int> order;
  takt::scheduler scheduler{threads::single()};
  for (const int number : expected)
    scheduler.submit(job{[&order, number] { order.push_back(number); }});
  scheduler.shutdown();
  BOOST_REQUIRE(scheduler.await_termination(patience));
  BOOST_CHECK(order == expected);
}

BOOST_AUTO_TEST_CASE(a_cached_pool_does_not_grow_for_waiting_or_sequential_tasks) {
  takt::scheduler scheduler{threads::cached()};
  BOOST_TEST(scheduler.stats().threads == 0U);
  for (int i = 0; i < 50; ++i)
    scheduler.schedule(1h, nothing);
  BOOST_TEST(scheduler.stats().threads == 1U);
  for (int i = 0; i < 200; ++i)
    scheduler.submit(nothing).wait();
  BOOST_TEST(scheduler.stats().threads < 10U);
}

BOOST_AUTO_TEST_CASE(a_cached_pool_grows_for_tasks_that_come_due_while_all_are_blocked) {
  gate inside;
  takt::scheduler scheduler{threads::cached()};
  for (int i = 0; i < 8; ++i)
    scheduler.schedule(i * 1ms, inside.blocker());
  BOOST_TEST(inside.arrived.reaches(8));
  inside.open();
}

BOOST_AUTO_TEST_CASE(idle_threads_retire_but_one_stays_while_tasks_wait) {
  gate inside;
  takt::scheduler scheduler{threads::cached(8, 5ms)};
  auto waiting = scheduler.schedule(1h, nothing);
  for (int i = 0; i < 4; ++i)
    scheduler.submit(inside.blocker());
  BOOST_TEST(inside.arrived.reaches(4));
  inside.open();
  BOOST_TEST(eventually([&] { return scheduler.stats().threads == 1; }));
  BOOST_TEST(!waiting.wait_for(25ms));
  BOOST_TEST(scheduler.stats().threads == 1U);

  waiting.cancel();
  BOOST_TEST(eventually([&] { return scheduler.stats().threads == 0; }));
  BOOST_TEST(scheduler.schedule(20ms, nothing).wait_for(patience));
}

BOOST_AUTO_TEST_CASE(a_task_that_arrives_as_the_last_thread_retires_still_runs) {
  takt::scheduler scheduler{threads::cached(2, 50us)};
  for (int round = 0; round < 200; ++round) {
    BOOST_REQUIRE(scheduler.submit(nothing).wait_for(patience));
    std::this_thread::sleep_for(round % 20 * 10us);
  }
}

BOOST_AUTO_TEST_CASE(on_thread_start_runs_first_on_each_thread_with_its_index) {
  static thread_local std::size_t own_index = 99;
  std::mutex mutex;
  std::multiset<std::size_t> seen;
  gate inside;
  const job body = [&] {
    {
      const std::scoped_lock lock{mutex};
      seen.insert(own_index);
    }
    inside.blocker()();
  };
  takt::scheduler scheduler{threads::fixed(3),
                            {.on_thread_start = [](std::size_t index) { own_index = index; }}};
  for (int i = 0; i < 3; ++i)
    scheduler.submit(body);
  BOOST_TEST(inside.arrived.reaches(3));
  BOOST_CHECK((seen == std::multiset<std::size_t>{0, 1, 2}));
  inside.open();
}

BOOST_AUTO_TEST_CASE(a_handler_that_throws_is_reported_and_its_thread_lives_on) {
  std::string reported;
  const auto record = [&](const takt::task_info&, const std::exception_ptr& error) {
    reported += message_of(error);
  };
  std::array<std::thread::id, 2> ids;
  takt::scheduler scheduler{threads::single(), {.on_error = record}};
  scheduler.submit(job{[&] { ids[0] = std::this_thread::get_id(); }}).wait();
  waitable_counter passed;
  asio::post(scheduler.get_executor(), fail);
  asio::post(scheduler.get_executor(), passed.adder());
  BOOST_REQUIRE(passed.reaches(1));
  scheduler.submit(job{[&] { ids[1] = std::this_thread::get_id(); }}).wait();
  BOOST_TEST(reported == "boom");
  BOOST_CHECK(ids[0] == ids[1]);
}

#ifdef __GLIBC__

BOOST_AUTO_TEST_CASE(threads_are_named_by_default) {
  std::array<char, 16> name{};
  takt::scheduler scheduler{threads::single()};
  scheduler.submit(job{[&] { pthread_getname_np(pthread_self(), name.data(), name.size()); }})
      .get();
  BOOST_TEST(std::string{name.data()} == "takt-0");
}

// While it lives, a new thread asks for a larger stack than any address space has.
class no_more_threads {
public:
  no_more_threads() {
    pthread_getattr_default_np(&attributes_);
    pthread_attr_getstacksize(&attributes_, &usual_size_);
    set_stack_size(~std::size_t{0} << 20);
  }
  no_more_threads(const no_more_threads&) = delete;
  ~no_more_threads() {
    set_stack_size(usual_size_);
    pthread_attr_destroy(&attributes_);
  }

private:
  void set_stack_size(std::size_t size) {
    pthread_attr_setstacksize(&attributes_, size);
    pthread_setattr_default_np(&attributes_);
  }

  pthread_attr_t attributes_{};
  std::size_t usual_size_ = 0;
};

BOOST_AUTO_TEST_CASE(if_no_thread_can_start_the_call_throws_and_schedules_nothing) {
  for (const auto& size : {threads::fixed(2), threads::cached()}) {
    waitable_counter runs;
    takt::scheduler scheduler{size};
    {
      const no_more_threads limit;
      BOOST_CHECK_THROW(scheduler.submit(runs.adder()), std::system_error);
    }
    BOOST_TEST(scheduler.stats().pending == 0U);
    BOOST_TEST(scheduler.stats().threads == 0U);
    BOOST_TEST(scheduler.submit(nothing).wait_for(patience));
    BOOST_TEST(runs.count() == 0);
  }
}

BOOST_AUTO_TEST_CASE(if_a_further_thread_cannot_start_the_others_carry_on) {
  for (const auto& size : {threads::fixed(4), threads::cached()}) {
    gate inside;
    takt::scheduler scheduler{size};
    scheduler.submit(inside.blocker());
    BOOST_REQUIRE(inside.arrived.reaches(1));
    const std::size_t alive = scheduler.stats().threads;
    const no_more_threads limit;
    for (int i = 0; i < 3; ++i)
      scheduler.submit(inside.blocker());
    BOOST_TEST(scheduler.stats().threads == alive);
    inside.open();
    BOOST_TEST(inside.arrived.reaches(4));
  }
}

#else
TAKT_SKIPPED_TEST(threads_are_named_by_default, "it needs glibc's thread attributes")
TAKT_SKIPPED_TEST(if_no_thread_can_start_the_call_throws_and_schedules_nothing,
                  "it needs glibc's thread attributes")
TAKT_SKIPPED_TEST(if_a_further_thread_cannot_start_the_others_carry_on,
                  "it needs glibc's thread attributes")
#endif

BOOST_AUTO_TEST_CASE(a_cached_pool_starts_one_thread_on_request) {
  takt::scheduler scheduler{takt::threads::cached()};
  scheduler.start_threads();
  BOOST_TEST(scheduler.stats().threads == 1U);
}

BOOST_AUTO_TEST_CASE(owned_threads_go_on_if_their_context_is_stopped) {
  takt::scheduler scheduler{takt::threads::single()};
  const asio::any_io_executor executor = scheduler.get_executor();
  auto& context = executor.target<asio::io_context::executor_type>()->context();
  scheduler.submit(job{[&] { context.stop(); }}).wait();
  BOOST_TEST(scheduler.schedule(1ms, nothing).wait_for(patience));
}

BOOST_AUTO_TEST_SUITE_END()
