// The memory of plain tasks while there are very many.

#include "core_support.hpp"

#include <takt/detail/block_pool.hpp>

#include <algorithm>
#include <cstdint>
#include <cstring>

BOOST_AUTO_TEST_SUITE(pooled_blocks)

using namespace core_support;
using takt::detail::block_pool;

constexpr std::size_t threshold = 65536;

std::uintptr_t address_of(const void* object) {
  return reinterpret_cast<std::uintptr_t>(object);
}

// Small enough for a block, result included.
struct numbered {
  std::uint16_t operator()() const { return static_cast<std::uint16_t>(number); }

  std::size_t number;
};

// Tells where a task has put its callable.
struct probe {
  struct log {
    std::uintptr_t address = 0;
    bool throws = false;
  };

  explicit probe(log& target) : seen(&target) {}

  probe(const probe& other) : seen(other.seen) {
    seen->address = address_of(this);
    if (seen->throws)
      throw std::runtime_error("no copy");
  }

  void operator()() const {}

  log* seen;
};

BOOST_AUTO_TEST_CASE(the_pool_comes_in_above_the_threshold_and_goes_below_half_of_it) {
  block_pool pool;
  pool.note_demand(threshold);
  BOOST_TEST(!pool.is_in_use());
  pool.note_demand(threshold + 1);
  BOOST_TEST(pool.is_in_use());
  pool.note_demand(threshold / 2);
  BOOST_TEST(pool.is_in_use());
  pool.note_demand(threshold / 2 - 1);
  BOOST_TEST(!pool.is_in_use());
}

BOOST_AUTO_TEST_CASE(blocks_are_aligned_and_distinct_and_a_full_slab_takes_them_back) {
  block_pool pool;
  std::vector<void*> blocks(40'000); // More than one slab.
  for (void*& block : blocks)
    block = std::memset(pool.allocate(), 0xff, block_pool::block_size);
  BOOST_TEST(std::ranges::all_of(
      blocks, [](void* block) { return address_of(block) % block_pool::block_size == 0; }));

  pool.deallocate(blocks[7]);
  BOOST_TEST(pool.allocate() == blocks[7]);

  std::ranges::sort(blocks);
  BOOST_CHECK(std::ranges::adjacent_find(blocks) == blocks.end());
  for (void* const block : blocks)
    pool.deallocate(block);
}

BOOST_AUTO_TEST_CASE(an_emptied_slab_is_carved_again_from_its_start) {
  block_pool pool;
  pool.note_demand(threshold + 1);
  void* const first = pool.allocate();
  void* const second = pool.allocate();
  pool.deallocate(first);
  pool.deallocate(second);
  void* const again = pool.allocate();
  BOOST_TEST(again == first);
  pool.deallocate(again);
}

BOOST_FIXTURE_TEST_CASE(a_task_gives_its_block_back_however_it_ends, fixture) {
  for (std::size_t number = 0; number <= threshold; ++number)
    scheduler.schedule(1h, numbered{number});
  probe::log seen;
  const probe body{seen};
  const auto neighbour = scheduler.schedule(1h, body);
  const std::uintptr_t next_block = seen.address + block_pool::block_size;

  scheduler.submit(body);
  BOOST_TEST(seen.address == next_block);
  time.advance(0s);

  scheduler.schedule(1h, body).cancel();
  BOOST_TEST(seen.address == next_block);
  scheduler.submit(numbered{0}); // A large scheduler frees a cancelled task after its next turn.
  time.advance(0s);

  seen.throws = true;
  BOOST_CHECK_THROW(scheduler.submit(body), std::runtime_error);
  BOOST_TEST(seen.address == next_block);
  BOOST_TEST(scheduler.stats().pending == threshold + 2);

  seen = {};
  scheduler.submit(body);
  BOOST_TEST(seen.address == next_block);
}

BOOST_AUTO_TEST_CASE(results_stay_intact_and_handles_outlive_the_scheduler) {
  std::vector<takt::task<std::uint16_t>> tasks(threshold + 5000);
  takt::task<std::uint16_t> unfinished;
  {
    fixture world;
    for (std::size_t number = 0; number < tasks.size(); ++number)
      tasks[number] = world.scheduler.submit(numbered{number});
    unfinished = world.scheduler.schedule(1h, numbered{0});
    world.time.advance(0s);
    BOOST_REQUIRE(world.scheduler.stats().completed == tasks.size());
  }
  BOOST_CHECK_THROW(unfinished.get(), takt::cancelled_error);
  std::size_t wrong = 0;
  for (std::size_t number = 0; number < tasks.size(); ++number)
    wrong += tasks[number].get() == numbered{number}() ? 0U : 1U;
  BOOST_TEST(wrong == 0U);
}

BOOST_AUTO_TEST_SUITE_END()
