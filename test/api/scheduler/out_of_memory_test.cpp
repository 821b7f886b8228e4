// Running out of memory, and giving it back. This file replaces the program's `operator new`.

#include "support/sync_support.hpp"

#include <boost/asio/strand.hpp>
#include <boost/version.hpp>

#include <algorithm>
#include <cstdlib>
#include <new>

namespace sync_support {

/// Per thread, so that only the test's own calls are affected.
struct heap_state {
  long allowance = -1; ///< Allocations that may still succeed. Negative means all.
  long live = 0;
};

inline thread_local constinit heap_state heap;

} // namespace sync_support

// Not inlined, or GCC takes the `malloc` and `free` inside for a mismatch with `delete` and `new`.
[[gnu::noinline]] void* operator new(std::size_t size, const std::nothrow_t&) noexcept {
  using sync_support::heap;
  if (heap.allowance == 0)
    return nullptr;
  heap.allowance -= heap.allowance > 0 ? 1 : 0;
  ++heap.live;
  return std::malloc(size == 0 ? 1 : size);
}

[[gnu::noinline]] void* operator new(std::size_t size) {
  if (void* const block = operator new(size, std::nothrow))
    return block;
  throw std::bad_alloc{};
}

[[gnu::noinline]] void operator delete(void* block) noexcept {
  sync_support::heap.live -= block ? 1 : 0;
  std::free(block);
}

[[gnu::noinline]] void operator delete(void* block, std::size_t) noexcept {
  operator delete(block);
}

BOOST_AUTO_TEST_SUITE(allocation)

using namespace sync_support;

// Whether `action` gets by with `allowance` allocations.
bool succeeds_with(long allowance, const job& action) {
  heap.allowance = allowance;
  bool succeeded = true;
  try {
    action();
  } catch (const std::bad_alloc&) {
    succeeded = false;
  }
  heap.allowance = -1;
  return succeeded;
}

// Fails each allocation of `call` in turn, on a new scheduler each time.
void fail_each_allocation(const std::function<void(takt::scheduler&, const step&)>& call) {
  for (long allowance = 0;; ++allowance) {
    asio::io_context io;
    takt::scheduler scheduler{io.get_executor()};
    const auto runs = std::make_shared<int>();
    const step body = [runs](run_context& run) {
      ++*runs;
      run.finish();
    };
    const bool accepted = succeeds_with(allowance, [&] { call(scheduler, body); });
    BOOST_TEST(scheduler.stats().pending == (accepted ? 1U : 0U));
    io.run_for(patience);
    BOOST_TEST(io.stopped());
    BOOST_TEST(*runs == (accepted ? 1 : 0));
    BOOST_TEST(runs.use_count() == 2);
    if (accepted) {
      BOOST_TEST(allowance > 0);
      return;
    }
  }
}

BOOST_AUTO_TEST_CASE(a_call_that_runs_out_of_memory_has_scheduled_nothing) {
  using takt::scheduler;
  fail_each_allocation([](scheduler& s, const step& body) { s.submit(body); });
  fail_each_allocation([](scheduler& s, const step& body) {
    s.schedule(1ms, body, {.name = "a name too long for the small buffer", .timeout = 1h});
  });
  // Any other Asio can crash if memory runs out while it makes a strand.
#if BOOST_VERSION >= 109100 && defined(BOOST_ASIO_HAS_STD_ATOMIC_WAIT)
  fail_each_allocation([](scheduler& s, const step& f) { s.schedule_at_fixed_rate(0s, 1s, f); });
#endif
  fail_each_allocation([](scheduler& s, const step& body) {
    const long allowance = std::exchange(heap.allowance, -1);
    const asio::any_io_executor strand =
        asio::make_strand(*s.get_executor().target<asio::io_context::executor_type>());
    heap.allowance = allowance;
    s.schedule_at_fixed_rate(0s, 1s, body, {.executor = strand});
  });
  fail_each_allocation([](scheduler& s, const step& f) { s.schedule_at(s.wall_now() + 1ms, f); });
}

BOOST_AUTO_TEST_CASE(with_no_thread_and_none_to_be_had_the_call_throws) {
  for (const auto& threads : {takt::threads::fixed(2), takt::threads::cached()}) {
    for (long allowance = 0;; ++allowance) {
      waitable_counter runs;
      const job body = runs.adder();
      takt::scheduler scheduler{threads};
      if (succeeds_with(allowance, [&] { scheduler.submit(body); })) {
        BOOST_TEST(runs.reaches(1));
        break;
      }
      BOOST_TEST(scheduler.stats().pending == 0U);
      BOOST_TEST(scheduler.submit(nothing).wait_for(patience));
      BOOST_TEST(runs.count() == 0);
    }
  }
}

BOOST_FIXTURE_TEST_CASE(cancelling_and_shutting_down_need_no_memory, fixture) {
  auto one_shot = scheduler.schedule(1s, nothing);
  const auto ticker = scheduler.schedule_at_fixed_rate(1s, 1s, nothing);
  BOOST_TEST(succeeds_with(0, [&] {
    one_shot.cancel();
    scheduler.shutdown();
  }));
  BOOST_TEST(scheduler.is_terminated());
}

BOOST_FIXTURE_TEST_CASE(a_crowd_is_moved_and_run_in_order_with_no_memory_to_be_had, fixture) {
  std::vector<takt::task<>> tasks;
  std::vector<int> order;
  constexpr int count = 600; // Enough for a slot to ask for sublists.
  tasks.reserve(count);
  order.reserve(count);
  for (int i = 0; i < count; ++i)
    tasks.push_back(scheduler.schedule(1s, job{[&order, i] { order.push_back(i); }}));
  BOOST_TEST(succeeds_with(0, [&] {
    for (takt::duration delay = 1h; auto& task : tasks)
      task.reschedule(delay -= 1us);
    time.advance(1h);
  }));
  BOOST_TEST(order.size() == tasks.size());
  BOOST_TEST(std::is_sorted(order.rbegin(), order.rend()));
}

BOOST_FIXTURE_TEST_CASE(cancelled_tasks_give_their_memory_back_without_a_turn, fixture) {
  scheduler.schedule(1h, nothing);
  const long before = heap.live;
  for (int round = 0; round < 5000; ++round)
    scheduler.schedule(1h, nothing).cancel();
  const long kept = heap.live - before;
  BOOST_TEST(kept < 100);
}

BOOST_AUTO_TEST_SUITE_END()
