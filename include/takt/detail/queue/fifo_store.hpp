#pragma once

#include <takt/detail/queue/entry.hpp>
#include <takt/detail/queue/heap_view.hpp>
#include <takt/detail/support/time_math.hpp>

#include <boost/assert.hpp>

#include <bit>
#include <cstddef>
#include <cstdint>
#include <memory>
#include <optional>
#include <utility>

namespace takt::detail::queue {

/// The elements of a `blocking_queue`, in a ring. Only `reallocate` allocates.
///
/// Former heads may come back in any order, and are older than all the rest. They form a heap at
/// the start of the ring, laid out backwards so that it grows and shrinks at `head_`.
template <class T>
class fifo_store {
public:
  using value_type = T;
  using entry_type = entry<std::uint64_t, T>;

  /// What an insert says about its element's turn.
  struct due_type {};
  static due_type due_in(duration /*delay*/) noexcept { return {}; }

  fifo_store() = default;
  fifo_store(const fifo_store&) = delete;
  fifo_store& operator=(const fifo_store&) = delete;

  ~fifo_store() {
    while (size() != 0)
      drop_first();
    if (slots_)
      std::allocator<entry_type>{}.deallocate(slots_, room_);
  }

  void swap(fifo_store& other) noexcept {
    std::swap(slots_, other.slots_);
    std::swap(room_, other.room_);
    std::swap(head_, other.head_);
    std::swap(tail_, other.tail_);
    std::swap(returned_, other.returned_);
  }

  [[nodiscard]] std::size_t size() const noexcept { return tail_ - head_; }

  /// Whether the head may be taken.
  [[nodiscard]] bool ready() const noexcept { return head_ != tail_; }

  /// When the passing of time will make `ready` true.
  [[nodiscard]] static time_point next_due() noexcept { return never; }

  [[nodiscard]] entry_type& front() noexcept {
    return at(returned_ == 0 ? head_ : head_ + returned_ - 1);
  }

  /// How many entries there is room for.
  [[nodiscard]] std::size_t room() const noexcept { return room_; }

  /// `room` is a power of two, and no less than `size()`.
  void reallocate(std::size_t room) {
    BOOST_ASSERT(std::has_single_bit(room) && room >= size());
    fifo_store other;
    other.slots_ = std::allocator<entry_type>{}.allocate(room);
    other.room_ = room;
    other.returned_ = returned_;
    for (; size() != 0; drop_first())
      std::construct_at(&other.at(other.tail_++), std::move(at(head_)));
    swap(other);
  }

  /// Needs reserved room. `serial` grows from call to call.
  template <class U>
  void push(due_type /*due*/, std::uint64_t serial, U&& value) {
    BOOST_ASSERT(size() < room_);
    std::construct_at(&at(tail_), serial, std::forward<U>(value));
    ++tail_;
  }

  void pop() noexcept {
    if (returned_ == 0) [[likely]]
      drop_first();
    else
      extract_returned(0);
  }

  /// Returns a former head to its place in the order. Needs reserved room.
  void restore(entry_type&& returned) noexcept {
    BOOST_ASSERT(size() < room_);
    std::construct_at(&at(--head_), std::move(returned));
    ++returned_;
    heap().push();
  }

  /// Takes out the match that is nearest the head.
  template <class Predicate>
  std::optional<entry_type> extract_first(Predicate matches) {
    if (const auto index = heap().find_least(matches))
      return extract_returned(*index);
    std::size_t place = head_ + returned_;
    while (place != tail_ && !matches(at(place).value()))
      ++place;
    if (place == tail_)
      return std::nullopt;
    std::optional<entry_type> found{std::move(at(place))};
    for (; place != head_; --place)
      at(place) = std::move(at(place - 1));
    drop_first();
    return found;
  }

private:
  entry_type& at(std::size_t place) noexcept { return slots_[place & (room_ - 1)]; }

  auto heap() noexcept {
    const std::size_t root = head_ + returned_ - 1;
    return heap_view{[this, root](std::size_t index) -> entry_type& { return at(root - index); },
                     returned_};
  }

  void drop_first() noexcept { std::destroy_at(&at(head_++)); }

  entry_type extract_returned(std::size_t index) noexcept {
    entry_type taken = heap().extract(index);
    --returned_;
    drop_first();
    return taken;
  }

  // Places wrap around, which is harmless because `room_` is a power of two.
  std::size_t head_ = 0;
  std::size_t tail_ = 0;
  entry_type* slots_ = nullptr;
  std::size_t room_ = 0;
  std::size_t returned_ = 0; // The size of the heap.
};

} // namespace takt::detail::queue
