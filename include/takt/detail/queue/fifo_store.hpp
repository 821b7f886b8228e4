#pragma once

#include <takt/detail/queue/heap_view.hpp>
#include <takt/detail/queue/queue_item.hpp>
#include <takt/detail/queue/queue_timer.hpp>
#include <takt/detail/support/time_math.hpp>

#include <boost/assert.hpp>

#include <bit>
#include <cstddef>
#include <cstdint>
#include <memory>
#include <optional>
#include <utility>

namespace takt::detail::queue {

/// The elements of a `blocking_queue`, in a ring buffer. Only `reallocate` allocates.
///
/// Items that were taken may be restored in any order, and are older than all the rest. They form a
/// heap at the front of the buffer, laid out backwards so that it grows and shrinks at `head_`.
template <class T>
class fifo_store {
public:
  using value_type = T;
  using item_type = queue_item<std::uint64_t, T>;
  static constexpr bool has_delays = false;

  /// Every element is due at once.
  struct due_type {};
  static due_type due_in(duration /*delay*/) noexcept { return {}; }

  explicit fifo_store(queue_clock /*clock*/ = {}) noexcept {}
  fifo_store(const fifo_store&) = delete;
  fifo_store& operator=(const fifo_store&) = delete;

  ~fifo_store() {
    while (size() != 0)
      drop_first();
    if (slots_)
      std::allocator<item_type>{}.deallocate(slots_, capacity_);
  }

  void swap(fifo_store& other) noexcept {
    std::swap(slots_, other.slots_);
    std::swap(capacity_, other.capacity_);
    std::swap(head_, other.head_);
    std::swap(tail_, other.tail_);
    std::swap(restored_, other.restored_);
  }

  [[nodiscard]] std::size_t size() const noexcept { return tail_ - head_; }

  /// Whether the head may be taken.
  [[nodiscard]] bool ready() const noexcept { return head_ != tail_; }

  /// When the passing of time will make `ready` true.
  [[nodiscard]] static time_point next_due() noexcept { return never; }

  [[nodiscard]] item_type& front() noexcept {
    return at(restored_ == 0 ? head_ : head_ + restored_ - 1);
  }

  [[nodiscard]] std::size_t capacity() const noexcept { return capacity_; }

  /// `capacity` is a power of two, and no less than `size()`.
  void reallocate(std::size_t capacity) {
    BOOST_ASSERT(std::has_single_bit(capacity) && capacity >= size());
    fifo_store other;
    other.slots_ = std::allocator<item_type>{}.allocate(capacity);
    other.capacity_ = capacity;
    other.restored_ = restored_;
    for (; size() != 0; drop_first())
      std::construct_at(&other.at(other.tail_++), std::move(at(head_)));
    swap(other);
  }

  /// Needs spare capacity. `serial` grows from call to call.
  template <class U>
  void push(due_type /*due*/, std::uint64_t serial, U&& value) {
    BOOST_ASSERT(size() < capacity_);
    std::construct_at(&at(tail_), serial, std::forward<U>(value));
    ++tail_;
  }

  void pop() noexcept {
    if (restored_ == 0) [[likely]]
      drop_first();
    else
      extract_restored(0);
  }

  /// Puts an item that was taken back in its original order. Needs spare capacity.
  void restore(item_type&& item) noexcept {
    BOOST_ASSERT(size() < capacity_);
    std::construct_at(&at(--head_), std::move(item));
    ++restored_;
    heap().push();
  }

  /// Takes out the match that is nearest the head.
  template <class Predicate>
  std::optional<item_type> extract_first(Predicate matches) {
    if (const auto index = heap().find_least(matches))
      return extract_restored(*index);
    std::size_t position = head_ + restored_;
    while (position != tail_ && !matches(at(position).value()))
      ++position;
    if (position == tail_)
      return std::nullopt;
    std::optional<item_type> found{std::move(at(position))};
    for (; position != head_; --position)
      at(position) = std::move(at(position - 1));
    drop_first();
    return found;
  }

private:
  item_type& at(std::size_t position) noexcept { return slots_[position & (capacity_ - 1)]; }

  auto heap() noexcept {
    const std::size_t root = head_ + restored_ - 1;
    return heap_view{[this, root](std::size_t index) -> item_type& { return at(root - index); },
                     restored_};
  }

  void drop_first() noexcept { std::destroy_at(&at(head_++)); }

  item_type extract_restored(std::size_t index) noexcept {
    item_type taken = heap().extract(index);
    --restored_;
    drop_first();
    return taken;
  }

  // Positions wrap around, which is harmless because `capacity_` is a power of two.
  std::size_t head_ = 0;
  std::size_t tail_ = 0;
  item_type* slots_ = nullptr;
  std::size_t capacity_ = 0;
  std::size_t restored_ = 0; // The size of the heap.
};

} // namespace takt::detail::queue
