#pragma once

#include <takt/detail/brief_mutex.hpp>
#include <takt/detail/wheel_slot.hpp>

#include <atomic>
#include <cstddef>
#include <cstdint>
#include <memory>
#include <mutex>
#include <new>
#include <utility>

#ifdef __linux__
#include <sys/mman.h>
#endif

namespace takt::detail {

/// Cache-line blocks for plain tasks, used only while there are very many. At that size the cost of
/// a task is its cache and TLB misses, and a block from the heap straddles two lines of a small
/// page. A slab goes back to the heap when its last block does. Thread-safe.
class block_pool {
public:
  static constexpr std::size_t block_size = 64;

  block_pool() = default;
  block_pool(const block_pool&) = delete;
  ~block_pool() { note_demand(0); }

  [[nodiscard]] bool is_in_use() const noexcept { return in_use_.load(std::memory_order_relaxed); }

  /// Told the number of unfinished tasks as it changes, by one thread at a time.
  void note_demand(std::size_t tasks) noexcept {
    if (is_in_use() ? tasks < threshold / 2 : tasks > threshold) [[unlikely]] {
      const std::lock_guard lock{mutex_};
      in_use_ = !in_use_;
      spare_.reset();
    }
  }

  [[nodiscard]] void* allocate() {
    const std::lock_guard lock{mutex_};
    if (open_.empty())
      open_.push_front(*(spare_ ? spare_.release() : make_slab()));
    slab& from = open_.front();
    if (++from.live == blocks_per_slab)
      from.unlink();
    if (from.free)
      return std::exchange(from.free, from.free->next);
    return reinterpret_cast<std::byte*>(&from) + ++from.carved * block_size;
  }

  void deallocate(void* block) noexcept {
    const std::size_t offset = reinterpret_cast<std::uintptr_t>(block) % slab_size;
    slab& home = *std::launder(reinterpret_cast<slab*>(static_cast<std::byte*>(block) - offset));
    const std::lock_guard lock{mutex_};
    home.free = ::new (block) free_block{home.free};
    if (home.live-- == blocks_per_slab)
      open_.push_front(home);
    if (home.live != 0)
      return;
    home.unlink();
    slab_ptr empty{::new (&home) slab};
    if (in_use_) // So that one task coming and going does not map and unmap a slab each time.
      spare_ = std::move(empty);
  }

private:
  static constexpr std::size_t threshold = 65536;
  static constexpr std::size_t slab_size = std::size_t{2} << 20; // One huge page.
  static constexpr std::size_t blocks_per_slab = slab_size / block_size - 1;

  struct free_block {
    free_block* next;
  };

  // Takes the first block.
  struct slab : list_hook<slab> {
    free_block* free = nullptr;
    std::size_t live = 0;
    std::size_t carved = 0;
  };

  struct unmap {
    void operator()(slab* memory) const noexcept {
      ::operator delete(memory, std::align_val_t{slab_size});
    }
  };
  using slab_ptr = std::unique_ptr<slab, unmap>;

  static slab* make_slab() {
    void* const memory = ::operator new(slab_size, std::align_val_t{slab_size});
#ifdef __linux__
    ::madvise(memory, slab_size, MADV_HUGEPAGE);
#endif
    return ::new (memory) slab;
  }

  std::atomic<bool> in_use_{false};
  brief_mutex mutex_;
  list_of<slab> open_; // Those with room.
  slab_ptr spare_;
};

} // namespace takt::detail
