#pragma once

#include <takt/detail/support/scope_exit.hpp>

#include <boost/assert.hpp>
#include <boost/config.hpp>

#include <algorithm>
#include <atomic>
#include <bit>
#include <cstddef>
#include <cstdint>
#include <new>
#include <utility>
#include <vector>

namespace takt::detail::queue {

/// Adds to a store takes that can be undone, and a capacity that follows its size.
///
/// An item is in flight from `begin_take` until `commit` or `roll_back`. Capacity is kept for every
/// such item, so that rolling back cannot fail. Guarded by the queue's lock, except for `commit`.
template <class Store>
class transactional_store : public Store {
public:
  using item_type = typename Store::item_type;
  using Store::Store;

  /// Counts the items in flight too.
  [[nodiscard]] std::size_t total_size() const noexcept { return this->size() + in_flight_; }

  template <class U>
  void push(typename Store::due_type due, U&& value) {
    if (total_size() == this->capacity()) [[unlikely]]
      grow();
    Store::push(due, serial_++, std::forward<U>(value));
  }

  item_type extract() noexcept {
    BOOST_ASSERT(this->size() != 0);
    item_type head{std::move(this->front())};
    this->pop();
    return head;
  }

  item_type begin_take() noexcept {
    ++in_flight_;
    return extract();
  }

  /// Adds what is ready to `items`, until they are `most`. It allocates before it takes, so a
  /// failure loses nothing.
  void begin_takes(std::vector<item_type>& items, std::uint64_t most) {
    const scope_exit count{[&, before = items.size()] { in_flight_ += items.size() - before; }};
    while (items.size() < most && this->ready()) {
      if (items.size() == items.capacity()) { // Most of a delay queue may not be due.
        const std::size_t expected = std::min<std::size_t>(this->size(), 256);
        items.reserve(static_cast<std::size_t>(
            (std::min<std::uint64_t>)(most, items.size() + (std::max)(items.size(), expected))));
      }
      items.push_back(extract());
    }
  }

  /// Rolls back all but the first `kept` of `items`.
  void roll_back_from(std::vector<item_type>& items, std::size_t kept) noexcept {
    for (; items.size() > kept; items.pop_back())
      roll_back(std::move(items.back()));
  }

  void roll_back(item_type&& item) noexcept {
    BOOST_ASSERT(in_flight_ != 0);
    this->restore(std::move(item));
    --in_flight_;
  }

  /// Records that `count` items were delivered. Returns whether `watch_commits` has been called.
  [[nodiscard]] bool commit(std::size_t count) noexcept {
    BOOST_VERIFY(in_flight_.fetch_sub(count) >= count);
    return are_commits_watched_;
  }

  /// Both atomics are sequentially consistent. So if a `commit` runs at the same time, either it
  /// returns true or the caller of this function sees its effect.
  void watch_commits() noexcept { are_commits_watched_ = true; }

  /// Moves the elements to `removed`, which is empty. Keeps only the capacity for those in flight.
  void clear(Store& removed) {
    if (const std::size_t in_flight = in_flight_; in_flight != 0)
      removed.reallocate(std::bit_ceil(in_flight));
    removed.swap(*this);
  }

  void shrink_if_sparse() noexcept {
    if (this->capacity() > kept_capacity && total_size() <= this->capacity() / 4) [[unlikely]]
      shrink();
  }

private:
  // Never shrinking below this lets a queue of ordinary size fill and empty without allocating.
  static constexpr std::size_t kept_capacity =
      std::bit_floor(std::clamp<std::size_t>((1U << 20) / sizeof(item_type), 1, 2048));

  BOOST_NOINLINE void grow() {
    this->reallocate(std::max<std::size_t>(1, 2 * this->capacity()));
    if (this->capacity() > kept_capacity)
      watch_commits(); // From now on, a commit may leave storage to free.
  }

  BOOST_NOINLINE void shrink() noexcept try {
    this->reallocate((std::max)(kept_capacity, std::bit_ceil(2 * total_size())));
  } catch (const std::bad_alloc&) {
    // Intended: the larger storage still works.
  }

  std::uint64_t serial_ = 0;
  std::atomic<std::size_t> in_flight_{0};
  std::atomic<bool> are_commits_watched_{false};
};

} // namespace takt::detail::queue
