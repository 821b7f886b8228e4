// Where tasks live: the heap, and the slabs that serve very many.

#include "support/skip.hpp"
#include "support/sync_support.hpp"

#include <takt/detail/engine/task_allocator.hpp>

#include <algorithm>
#include <array>
#include <cstdint>
#include <cstring>
#include <random>
#include <set>

#ifdef __linux__
#include <sys/mman.h>
#include <unistd.h>
#endif

BOOST_AUTO_TEST_SUITE(task_allocation)

using namespace sync_support;
using takt::detail::slab_pool;
using takt::detail::task_allocator;

constexpr std::size_t threshold = task_allocator::pool_threshold;

auto needs_slabs() {
  return takt_test::skipped_if(!takt::detail::huge_page::is_supported, "only Linux has slabs");
}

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

template <std::size_t Size>
using bytes = std::array<std::byte, Size>;

bool pools(task_allocator& memory) {
  const auto block = memory.allocate<bytes<56>>();
  memory.deallocate<bytes<56>>(block);
  return block.is_in_slab;
}

BOOST_AUTO_TEST_CASE(the_pool_comes_in_at_the_threshold_and_goes_at_half_of_it, *needs_slabs()) {
  task_allocator memory;
  memory.on_count_increased(threshold - 1);
  BOOST_TEST(!pools(memory));
  memory.on_count_increased(threshold);
  BOOST_TEST(pools(memory));
  memory.on_count_decreased(threshold / 2 + 1);
  BOOST_TEST(pools(memory));
  memory.on_count_decreased(threshold / 2);
  BOOST_TEST(!pools(memory));
}

BOOST_AUTO_TEST_CASE(a_task_that_replaces_one_from_the_heap_goes_there_too, *needs_slabs()) {
  task_allocator memory;
  const auto early = memory.allocate<bytes<56>>();
  memory.on_count_increased(threshold);
  memory.deallocate<bytes<56>>(early);
  const auto replacement = memory.allocate<bytes<56>>();
  BOOST_TEST(!replacement.is_in_slab);
  BOOST_TEST(pools(memory));
  memory.deallocate<bytes<56>>(replacement);
}

BOOST_AUTO_TEST_CASE(a_block_is_used_again_only_for_a_task_of_its_size, *needs_slabs()) {
  task_allocator memory;
  memory.on_count_increased(threshold);
  const auto small = memory.allocate<bytes<56>>();
  memory.deallocate<bytes<56>>(small);
  const auto again = memory.allocate<bytes<56>>();
  BOOST_TEST(again.address == small.address);
  BOOST_TEST(again.is_in_slab);
  memory.deallocate<bytes<56>>(again);

  const auto large = memory.allocate<bytes<200>>();
  BOOST_TEST(large.address != small.address);
  BOOST_TEST(!large.is_in_slab);
  memory.deallocate<bytes<200>>(large);
}

BOOST_FIXTURE_TEST_CASE(captures_get_the_alignment_that_they_ask_for, fixture) {
  struct alignas(128) aligned {
    std::uintptr_t operator()() const { return address_of(this) % alignof(aligned); }
  };
  std::vector<takt::task<std::uintptr_t>> tasks(8);
  for (auto& task : tasks) {
    scheduler.schedule(1h, aligned{}).cancel();
    task = scheduler.submit(aligned{});
  }
  time.advance(0s);
  for (const auto& task : tasks)
    BOOST_TEST(task.get() == 0U);
}

BOOST_AUTO_TEST_CASE(blocks_are_aligned_and_distinct_and_a_full_slab_takes_them_back,
                     *needs_slabs()) {
  slab_pool pool;
  std::vector<void*> blocks(40'000); // More than one slab.
  for (void*& block : blocks)
    block = std::memset(pool.allocate(), 0xff, slab_pool::block_size);
  BOOST_TEST(std::ranges::all_of(
      blocks, [](void* block) { return address_of(block) % slab_pool::block_size == 0; }));

  pool.deallocate(blocks[7]);
  BOOST_TEST(pool.allocate() == blocks[7]);

  std::ranges::sort(blocks);
  BOOST_CHECK(std::ranges::adjacent_find(blocks) == blocks.end());
  for (void* const block : blocks)
    pool.deallocate(block);
}

BOOST_AUTO_TEST_CASE(an_emptied_slab_is_carved_again_from_its_start, *needs_slabs()) {
  slab_pool pool;
  pool.set_in_use(true);
  void* const first = pool.allocate();
  void* const second = pool.allocate();
  pool.deallocate(first);
  pool.deallocate(second);
  void* const again = pool.allocate();
  BOOST_TEST(again == first);
  pool.deallocate(again);
}

#ifdef __linux__

const auto page_size = static_cast<std::size_t>(sysconf(_SC_PAGESIZE));

void* page_of(void* block) {
  return static_cast<std::byte*>(block) - address_of(block) % page_size;
}

bool is_resident(void* page) {
  unsigned char state = 0;
  return mincore(page, 1, &state) == 0 && (state & 1U) != 0;
}

BOOST_AUTO_TEST_CASE(survivors_keep_their_contents_and_little_more_than_their_own_pages) {
  constexpr std::size_t slabs = 3;
  for (const std::size_t stride : {50U, 300U, 5000U, 40'000U}) {
    slab_pool pool;
    pool.set_in_use(stride % 200 == 0);
    std::vector<void*> survivors;
    std::set<void*> pages;
    for (int burst = 0; burst < 2; ++burst) { // The second uses the pages that were given back.
      std::vector<void*> others;
      for (std::size_t i = 0; i < slabs * 32'000 - survivors.size(); ++i) {
        void* const block = pool.allocate();
        std::memcpy(block, static_cast<const void*>(&block), sizeof block);
        pages.insert(page_of(block));
        (i % stride == 0 ? survivors : others).push_back(block);
      }
      if (burst == 0)
        std::ranges::shuffle(others, std::mt19937{1});
      for (void* const block : others)
        pool.deallocate(block);

      std::set<void*> needed;
      std::ranges::transform(survivors, std::inserter(needed, needed.end()), page_of);
      const auto resident = static_cast<std::size_t>(std::ranges::count_if(pages, is_resident));
      BOOST_CHECK_MESSAGE(resident <= 2 * needed.size() + 5 * slabs,
                          resident << " pages at " << stride);
    }
    BOOST_TEST(std::ranges::all_of(survivors, [](void* block) {
      return std::memcmp(block, static_cast<const void*>(&block), sizeof block) == 0;
    }));
    for (void* const block : survivors)
      pool.deallocate(block);
  }
}

BOOST_AUTO_TEST_CASE(pages_go_back_whether_a_burst_runs_or_is_cancelled) {
  for (const bool runs : {true, false}) {
    fixture world;
    for (std::size_t number = 0; number < threshold; ++number)
      world.scheduler.schedule(1s, numbered{number});
    probe::log seen;
    const probe body{seen};
    std::set<void*> pages;
    std::vector<takt::task<>> burst;
    for (int i = 0; i < 60'000; ++i) {
      if (i % 20'000 == 0)
        world.scheduler.schedule(1h, body);
      else
        burst.push_back(world.scheduler.schedule(1s, body));
      pages.insert(page_of(reinterpret_cast<void*>(seen.address))); // NOLINT(*-no-int-to-ptr)
    }
    for (; !burst.empty(); burst.pop_back())
      if (!runs)
        burst.back().cancel();
    if (runs)
      world.time.advance(1s);
    BOOST_TEST(std::ranges::count_if(pages, is_resident) < 20);
  }
}

#else
TAKT_SKIPPED_TEST(survivors_keep_their_contents_and_little_more_than_their_own_pages,
                  "only Linux gives pages back")
TAKT_SKIPPED_TEST(pages_go_back_whether_a_burst_runs_or_is_cancelled, "only Linux gives pages back")
#endif

BOOST_FIXTURE_TEST_CASE(a_task_gives_its_block_back_however_it_ends, fixture, *needs_slabs()) {
  for (std::size_t number = 0; number <= threshold; ++number)
    scheduler.schedule(1h, numbered{number});
  probe::log seen;
  const probe body{seen};
  std::set<std::uintptr_t> used;
  for (int round = 0; round < 10; ++round) {
    scheduler.submit(body);
    used.insert(seen.address);
    time.advance(0s);

    scheduler.schedule(1h, body).cancel();
    used.insert(seen.address);

    seen.throws = true;
    BOOST_CHECK_THROW(scheduler.submit(body), std::runtime_error);
    used.insert(std::exchange(seen, {}).address);
  }
  BOOST_TEST(used.size() <= 3U); // A large scheduler frees a cancelled task a little later.
  BOOST_TEST(scheduler.stats().pending == threshold + 1);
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
