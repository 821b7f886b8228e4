#pragma once

#include <takt/detail/support/huge_page.hpp>
#include <takt/detail/support/slab_pool.hpp>

#include <boost/config.hpp>

#include <atomic>
#include <cstddef>
#include <memory>
#include <new>
#include <utility>

namespace takt::detail {

/// Where the tasks of one engine live. Thread-safe.
///
/// A task that ends is often replaced at once, so one small block is kept back for the next.
/// While there are very many tasks, the smallest come from a pool, on systems where that
/// can give back single pages.
class task_allocator {
public:
  static constexpr std::size_t pool_threshold = 65536;

  struct block {
    void* address;
    bool is_pooled;
  };

  task_allocator() = default;
  task_allocator(const task_allocator&) = delete;
  ~task_allocator() { release(spare_.load()); }

  /// Told the number of unfinished tasks as it changes, by one thread at a time.
  void on_count_increased(std::size_t tasks) noexcept {
    if (huge_page::is_supported && tasks == pool_threshold) [[unlikely]]
      pool_.set_in_use(true);
  }
  void on_count_decreased(std::size_t tasks) noexcept {
    if (tasks == pool_threshold / 2) [[unlikely]] {
      pool_.set_in_use(false);
      release(spare_.exchange(nullptr, std::memory_order_acquire)); // Or it would keep its slab.
    }
  }

  /// Likewise at the end of each turn. While many tasks are ending and another turn is near, giving
  /// pages back waits. That saves a twentieth of the cost of firing a million.
  template <class Predicate>
  void on_pass_finished(std::size_t tasks, Predicate is_next_near) noexcept {
    constexpr std::size_t many = 64;
    constexpr int patience = 8; // Some turns only move slots down.
    const bool was_draining = draining_turns_ > 0;
    if (tasks + many <= std::exchange(tasks_at_last_turn_, tasks))
      draining_turns_ = patience;
    if (draining_turns_ > 0)
      draining_turns_ = is_next_near() ? draining_turns_ - 1 : 0;
    if (was_draining != (draining_turns_ > 0))
      pool_.set_draining(!was_draining);
  }

  template <class Task>
  [[nodiscard]] block allocate() {
    if (is_recycled<Task> && spare_.load(std::memory_order_relaxed)) {
      spare_block* const spare = spare_.exchange(nullptr, std::memory_order_acquire);
      if (spare && spare->size == sizeof(Task))
        return {spare, spare->is_pooled};
      release(spare);
    }
    if (sizeof(Task) <= slab_pool::block_size && pool_.is_in_use())
      return {pool_.allocate(), true};
    return {std::allocator<Task>{}.allocate(1), false};
  }

  template <class Task>
  void deallocate(block used) noexcept {
    const bool is_pooled = sizeof(Task) <= slab_pool::block_size && used.is_pooled;
    if (is_recycled<Task> && !spare_.load(std::memory_order_relaxed) &&
        (!is_pooled || pool_.is_in_use()) &&
        keep(::new (used.address) spare_block{sizeof(Task), is_pooled}))
      return;
    if (is_pooled)
      pool_.deallocate(used.address);
    else
      std::allocator<Task>{}.deallocate(static_cast<Task*>(used.address), 1);
  }

private:
  struct spare_block {
    std::size_t size;
    bool is_pooled;
  };

#ifdef BOOST_ASIO_DISABLE_SMALL_BLOCK_RECYCLING // Which lets a sanitizer see every free.
  static constexpr std::size_t largest_spare = 0;
#else
  static constexpr std::size_t largest_spare = 512;
#endif

  template <class Task>
  static constexpr bool is_recycled =
      sizeof(Task) <= largest_spare && alignof(Task) <= __STDCPP_DEFAULT_NEW_ALIGNMENT__;

  bool keep(spare_block* spare) noexcept {
    spare_block* none = nullptr;
    return spare_.compare_exchange_strong(none, spare, std::memory_order_release,
                                          std::memory_order_relaxed);
  }

  BOOST_NOINLINE void release(spare_block* spare) noexcept {
    if (spare && spare->is_pooled)
      pool_.deallocate(spare);
    else
      ::operator delete(spare);
  }

  std::atomic<spare_block*> spare_{nullptr};
  std::size_t tasks_at_last_turn_ = 0;
  int draining_turns_ = 0;
  slab_pool pool_;
};

} // namespace takt::detail
