#include "support/waiting.hpp"

#include <takt/detail/support/adaptive_mutex.hpp>

#include <boost/test/unit_test.hpp>

#include <chrono>
#include <memory>
#include <mutex>
#include <stdexcept>
#include <thread>
#include <vector>

BOOST_AUTO_TEST_SUITE(adaptive_mutexes)

using namespace std::chrono_literals;
using takt::detail::adaptive_mutex;
using takt::detail::engine_lock;
using takt::detail::unlock_guard;
using takt_test::waitable_counter;

/// Makes it likely that other threads have stopped spinning and sleep. No test fails if not.
void let_others_sleep() {
  std::this_thread::sleep_for(5ms);
}

/// Returns only once another thread has been able to take `mutex`.
void lock_on_another_thread(adaptive_mutex& mutex) {
  std::thread{[&] { const std::scoped_lock lock{mutex}; }}.join();
}

BOOST_AUTO_TEST_CASE(contending_threads_lose_no_update) {
  constexpr int thread_count = 4;
  constexpr int increments = 20'000;
  adaptive_mutex mutex;
  int total = 0;
  {
    std::vector<std::jthread> threads(thread_count);
    for (auto& thread : threads)
      thread = std::jthread{[&] {
        for (int count = 0; count < increments; ++count) {
          const std::scoped_lock lock{mutex};
          const int before = total;
          if (count % 1000 == 0)
            std::this_thread::yield();
          total = before + 1;
        }
      }};
  }
  BOOST_TEST(total == thread_count * increments);
}

BOOST_AUTO_TEST_CASE(every_sleeping_thread_gets_the_mutex_but_only_after_the_unlock) {
  constexpr int thread_count = 3;
  adaptive_mutex mutex;
  waitable_counter started;
  waitable_counter entered;
  std::vector<std::jthread> threads(thread_count);
  {
    const std::scoped_lock held{mutex};
    for (auto& thread : threads)
      thread = std::jthread{[&] {
        started.add();
        const std::scoped_lock lock{mutex};
        entered.add();
      }};
    BOOST_TEST(started.reaches(thread_count));
    let_others_sleep();
    BOOST_TEST(entered.count() == 0);
  }
  BOOST_TEST(entered.reaches(thread_count));
}

// The sanitizers report it if the first holder touches the mutex after that.
BOOST_AUTO_TEST_CASE(the_next_holder_may_destroy_the_mutex_while_the_first_is_still_unlocking) {
  for (int round = 0; round < 20; ++round) {
    auto owner = std::make_unique<adaptive_mutex>();
    adaptive_mutex& mutex = *owner;
    bool handed_over = false;
    bool seen = false;
    mutex.lock();
    std::jthread next{[&] {
      mutex.lock();
      seen = handed_over;
      mutex.unlock();
      owner.reset();
    }};
    let_others_sleep();
    handed_over = true;
    mutex.unlock();
    next.join();
    BOOST_TEST(seen);
  }
}

BOOST_AUTO_TEST_CASE(an_unlock_guard_releases_the_lock_and_retakes_it_even_on_an_exception) {
  adaptive_mutex mutex;
  engine_lock lock{mutex};
  const auto throw_while_unlocked = [&] {
    const unlock_guard unlocked{lock};
    BOOST_CHECK(!mutex.is_locked());
    lock_on_another_thread(mutex);
    throw std::runtime_error("boom");
  };
  BOOST_CHECK_THROW(throw_while_unlocked(), std::runtime_error);
  BOOST_CHECK(mutex.is_locked());
}

BOOST_AUTO_TEST_SUITE_END()
