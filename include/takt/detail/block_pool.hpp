#pragma once

#include <takt/detail/brief_mutex.hpp>
#include <takt/detail/deadline_node.hpp>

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

  [[nodiscard]] bool is_in_use() const noexcept { return in_use_.load(std::memory_order_relaxed); }

  void set_in_use(bool in_use) noexcept {
    const std::lock_guard lock{mutex_};
    in_use_ = in_use;
    if (!in_use)
      spare_.reset();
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
    return block_at(&from, header_index(&from) + ++from.carved);
  }

  void deallocate(void* block) noexcept {
    slab& home = *std::launder(static_cast<slab*>(block_at(block, header_index(block))));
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
  static constexpr std::size_t slab_size = std::size_t{2} << 20; // One huge page.
  static constexpr std::size_t blocks_per_slab = slab_size / block_size - 1;

  struct free_block {
    free_block* next;
  };

  // Takes one block.
  struct slab : list_hook<slab> {
    free_block* free = nullptr;
    std::size_t live = 0;
    std::size_t carved = 0;
  };

  // Block `index`, counting round, of the slab that `inside` points into.
  static void* block_at(void* inside, std::size_t index) noexcept {
    const std::size_t offset = reinterpret_cast<std::uintptr_t>(inside) % slab_size;
    return static_cast<std::byte*>(inside) - offset + index * block_size % slab_size;
  }

  // Headers at one offset would all compete for one set of the cache.
  static std::size_t header_index(const void* inside) noexcept {
    return reinterpret_cast<std::uintptr_t>(inside) / slab_size * 5;
  }

  struct unmap {
    void operator()(slab* memory) const noexcept {
      ::operator delete(block_at(memory, 0), std::align_val_t{slab_size});
    }
  };
  using slab_ptr = std::unique_ptr<slab, unmap>;

  static slab* make_slab() {
    void* const memory = ::operator new(slab_size, std::align_val_t{slab_size});
#ifdef __linux__
    ::madvise(memory, slab_size, MADV_HUGEPAGE);
#endif
    return ::new (block_at(memory, header_index(memory))) slab;
  }

  std::atomic<bool> in_use_{false};
  brief_mutex mutex_;
  list_of<slab> open_; // Those with room.
  slab_ptr spare_;
};

} // namespace takt::detail
