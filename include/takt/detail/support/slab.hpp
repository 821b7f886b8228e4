#pragma once

#include <takt/detail/support/huge_page.hpp>
#include <takt/detail/support/intrusive_list.hpp>

#include <boost/assert.hpp>
#include <boost/config.hpp>

#include <array>
#include <bit>
#include <bitset>
#include <cstddef>
#include <cstdint>
#include <memory>
#include <new>
#include <utility>

namespace takt::detail {

/// A huge page that is cut into cache-line blocks, and also holds this header.
///
/// Small pages that hold no block can go back to the system, so a long-lived block keeps its own
/// page, and not the slab. That is also why a bitmap marks the free blocks, and not a free list.
class slab : public list_hook<slab> {
public:
  static constexpr std::size_t block_size = 64;

  struct deleter {
    void operator()(slab* self) const noexcept {
      std::byte* const start = self->start();
      std::destroy_at(self);
      huge_page::unmap(start);
    }
  };
  using pointer = std::unique_ptr<slab, deleter>;

  static pointer create() { return pointer{::new (huge_page::map()) slab}; }

  static slab& of(void* block) noexcept {
    return *std::launder(reinterpret_cast<slab*>(huge_page::start_of(block)));
  }

  [[nodiscard]] bool empty() const noexcept { return live_ == 0; }
  [[nodiscard]] bool full() const noexcept { return live_ == capacity; }

  /// Takes the lowest free block, which keeps blocks on few pages.
  [[nodiscard]] void* allocate() noexcept {
    BOOST_ASSERT(!full());
    std::size_t group = 0;
    while (full_pages_[group] == all)
      ++group;
    const std::size_t page = group * word_bits + first_zero(full_pages_[group]);
    word& blocks = live_blocks_[page];
    if (blocks == 0) [[unlikely]] {
      ++pages_in_use_;
      resident_pages_[page] = true;
    }
    const std::size_t block = first_zero(blocks);
    blocks |= bit(block);
    if (blocks == all)
      full_pages_[group] |= bit(page);
    if (++live_ == capacity && std::exchange(is_split_, false)) [[unlikely]]
      huge_page::join(start());
    return start() + page * page_size + block * block_size;
  }

  /// Returns whether that has emptied a page.
  bool deallocate(void* block) noexcept {
    const std::size_t index = huge_page::offset_of(block) / block_size;
    const std::size_t page = index / word_bits;
    BOOST_ASSERT((live_blocks_[page] & bit(index)) != 0);
    --live_;
    if (live_blocks_[page] == all)
      full_pages_[page / word_bits] &= ~bit(page);
    live_blocks_[page] &= ~bit(index);
    if (live_blocks_[page] != 0)
      return false;
    --pages_in_use_;
    return true;
  }

  /// Gives back the pages that have emptied, once they are the majority. By then they form runs,
  /// which take fewer system calls.
  BOOST_NOINLINE void trim() noexcept {
    if (resident_pages_.count() <= 2 * pages_in_use_ + header_pages)
      return;
    if (!std::exchange(is_split_, true))
      huge_page::split(start());
    for (std::size_t page = 0; page < page_count; ++page) {
      const std::size_t first = page;
      bool is_resident = false;
      for (; page < page_count && live_blocks_[page] == 0; resident_pages_.reset(page++))
        is_resident |= resident_pages_[page];
      if (is_resident)
        huge_page::discard(start(), first * page_size, page * page_size);
    }
  }

private:
  using word = std::uint64_t;
  static constexpr std::size_t word_bits = 64;
  static constexpr word all = ~word{};

  static constexpr std::size_t page_size = word_bits * block_size;
  static constexpr std::size_t page_count = huge_page::size / page_size;
  static constexpr std::size_t header_pages = 2;
  static constexpr std::size_t capacity = (page_count - header_pages) * word_bits;

  slab() noexcept {
    static_assert(sizeof(slab) <= header_pages * page_size);
    for (std::size_t page = 0; page != header_pages; ++page) {
      live_blocks_[page] = all;
      full_pages_[0] |= bit(page);
    }
  }

  static word bit(std::size_t index) noexcept { return word{1} << index % word_bits; }
  static std::size_t first_zero(word bits) noexcept {
    return static_cast<std::size_t>(std::countr_one(bits));
  }

  std::byte* start() noexcept { return huge_page::start_of(this); }

  std::size_t live_ = 0;
  std::size_t pages_in_use_ = 0;
  bool is_split_ = false;
  std::array<word, page_count / word_bits> full_pages_{};
  std::bitset<page_count> resident_pages_; // Used since they were last given back.
  std::array<word, page_count> live_blocks_{};
};

} // namespace takt::detail
