#pragma once

#include <takt/detail/support/huge_page.hpp>
#include <takt/detail/support/slab_pool.hpp>

#include <atomic>
#include <cstddef>
#include <memory>
#include <utility>

namespace takt::detail {

/// Where the tasks of one engine live: on the heap or, for the smallest while there are very many,
/// in slabs. Thread-safe.
class task_allocator {
public:
  static constexpr std::size_t pool_threshold = 65536;

  struct block {
    void* address;
    bool is_in_slab;
  };

  /// Told the number of unfinished tasks as it changes, by one thread at a time.
  void on_count_increased(std::size_t tasks) noexcept {
    if (huge_page::is_supported && tasks == pool_threshold) [[unlikely]]
      pool_.set_in_use(true);
  }
  void on_count_decreased(std::size_t tasks) noexcept {
    if (tasks == pool_threshold / 2) [[unlikely]]
      pool_.set_in_use(false);
  }

  /// Likewise at the end of each pass. While many tasks are ending and another pass is near, giving
  /// pages back waits.
  template <class Predicate>
  void on_pass_finished(std::size_t tasks, Predicate is_next_near) noexcept {
    constexpr std::size_t many = 64;
    constexpr int max_quiet_passes = 8; // Some passes only cascade.
    const bool was_deferred = deferred_passes_ > 0;
    if (tasks + many <= std::exchange(tasks_at_last_pass_, tasks))
      deferred_passes_ = max_quiet_passes;
    if (deferred_passes_ > 0)
      deferred_passes_ = is_next_near() ? deferred_passes_ - 1 : 0;
    if (was_deferred != (deferred_passes_ > 0))
      pool_.defer_trimming(!was_deferred);
  }

  template <class Task>
  [[nodiscard]] block allocate() {
    if (sizeof(Task) <= slab_pool::block_size && pool_.is_in_use() && !take_heap_hole())
      return {pool_.allocate(), true};
    return {std::allocator<Task>{}.allocate(1), false};
  }

  template <class Task>
  void deallocate(block used) noexcept {
    if (sizeof(Task) <= slab_pool::block_size && used.is_in_slab)
      return pool_.deallocate(used.address);
    std::allocator<Task>{}.deallocate(static_cast<Task*>(used.address), 1);
    if (sizeof(Task) <= slab_pool::block_size && pool_.is_in_use())
      has_heap_hole_.store(true, std::memory_order_relaxed);
  }

private:
  // A task that replaces one from the heap takes its place there, or the memory of the first
  // `pool_threshold` would be left unused. It is only advice, so updates may be lost.
  bool take_heap_hole() noexcept {
    if (!has_heap_hole_.load(std::memory_order_relaxed))
      return false;
    has_heap_hole_.store(false, std::memory_order_relaxed);
    return true;
  }

  std::atomic<bool> has_heap_hole_{false};
  std::size_t tasks_at_last_pass_ = 0;
  int deferred_passes_ = 0;
  slab_pool pool_;
};

} // namespace takt::detail
