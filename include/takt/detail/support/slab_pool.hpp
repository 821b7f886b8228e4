#pragma once

#include <takt/detail/support/adaptive_mutex.hpp>
#include <takt/detail/support/intrusive_list.hpp>
#include <takt/detail/support/slab.hpp>

#include <atomic>
#include <cstddef>
#include <mutex>
#include <utility>

namespace takt::detail {

/// Cache-line blocks for plain tasks, used only while there are very many. At that size the cost of
/// a task is its cache and TLB misses, and a block from the heap straddles two lines of a small
/// page. A slab goes back to the system when its last block does. Thread-safe.
class slab_pool {
public:
  static constexpr std::size_t block_size = slab::block_size;

  [[nodiscard]] bool is_in_use() const noexcept { return in_use_.load(std::memory_order_relaxed); }

  void set_in_use(bool in_use) noexcept {
    const std::lock_guard lock{mutex_};
    in_use_ = in_use;
    if (!in_use)
      spare_.reset();
  }

  /// While blocks are being freed in bulk, sparse slabs are left whole, as most will soon be empty.
  void defer_trimming(bool is_deferred) noexcept {
    const std::lock_guard lock{mutex_};
    is_trimming_deferred_ = is_deferred;
    if (!is_deferred)
      for (slab& each : partial_)
        each.trim();
  }

  [[nodiscard]] void* allocate() {
    const std::lock_guard lock{mutex_};
    if (partial_.empty())
      partial_.push_front(*(spare_ ? spare_.release() : slab::create().release()));
    slab& from = partial_.front();
    void* const block = from.allocate();
    if (from.full())
      from.unlink();
    return block;
  }

  void deallocate(void* block) noexcept {
    slab& source = slab::of(block);
    const std::lock_guard lock{mutex_};
    if (source.full())
      partial_.push_front(source);
    const bool has_emptied_page = source.deallocate(block);
    if (!source.empty()) {
      if (has_emptied_page && !is_trimming_deferred_)
        source.trim();
      return;
    }
    source.unlink();
    slab::pointer empty{&source};
    if (in_use_) // So that one task coming and going does not map and unmap a slab each time.
      spare_ = std::move(empty);
  }

private:
  std::atomic<bool> in_use_{false};
  adaptive_mutex mutex_;
  bool is_trimming_deferred_ = false;
  list_of<slab> partial_; // Those with room.
  slab::pointer spare_;
};

} // namespace takt::detail
