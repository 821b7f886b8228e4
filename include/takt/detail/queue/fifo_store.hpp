#pragma once

#include <takt/detail/queue/entry.hpp>
#include <takt/time_span.hpp>

#include <bit>
#include <cstddef>
#include <cstdint>
#include <memory>
#include <optional>
#include <utility>

namespace takt::detail::queue {

/// The elements of a `blocking_queue`: a ring that doubles. Only `reserve` allocates.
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
      pop();
    if (slots_)
      std::allocator<entry_type>{}.deallocate(slots_, room_);
  }

  void swap(fifo_store& other) noexcept {
    std::swap(slots_, other.slots_);
    std::swap(room_, other.room_);
    std::swap(head_, other.head_);
    std::swap(tail_, other.tail_);
  }

  [[nodiscard]] std::size_t size() const noexcept { return tail_ - head_; }

  /// Whether the head may be taken.
  [[nodiscard]] bool ready() const noexcept { return head_ != tail_; }

  /// When the passing of time will make `ready` true.
  [[nodiscard]] static time_point next_due() noexcept { return never; }

  [[nodiscard]] entry_type& front() noexcept { return at(head_); }

  void reserve(std::size_t count) {
    if (count > room_) [[unlikely]]
      grow(count);
  }

  /// Needs reserved room. `serial` grows from call to call.
  template <class U>
  void push(due_type /*due*/, std::uint64_t serial, U&& value) {
    std::construct_at(&at(tail_), serial, std::forward<U>(value));
    ++tail_;
  }

  void pop() noexcept { std::destroy_at(&at(head_++)); }

  /// Returns a former head to its place in the order. Needs reserved room.
  void restore(entry_type&& returned) noexcept {
    std::size_t place = --head_;
    for (; place + 1 != tail_ && at(place + 1).key() < returned.key(); ++place)
      relocate(place + 1, place);
    std::construct_at(&at(place), std::move(returned));
  }

  /// Takes out the match that is nearest the head.
  template <class Predicate>
  std::optional<entry_type> extract_first(Predicate matches) {
    std::size_t place = head_;
    while (place != tail_ && !matches(at(place).value()))
      ++place;
    if (place == tail_)
      return std::nullopt;
    std::optional<entry_type> found{std::move(at(place))};
    std::destroy_at(&at(place));
    for (; place != head_; --place)
      relocate(place - 1, place);
    ++head_;
    return found;
  }

private:
  entry_type& at(std::size_t place) noexcept { return slots_[place & (room_ - 1)]; }

  void relocate(std::size_t from, std::size_t to) noexcept {
    std::construct_at(&at(to), std::move(at(from)));
    std::destroy_at(&at(from));
  }

  void grow(std::size_t count) {
    fifo_store larger;
    larger.room_ = std::bit_ceil(count);
    larger.slots_ = std::allocator<entry_type>{}.allocate(larger.room_);
    for (; size() != 0; pop())
      std::construct_at(&larger.at(larger.tail_++), std::move(front()));
    swap(larger);
  }

  // Places wrap around, which is harmless because `room_` is a power of two.
  std::size_t head_ = 0;
  std::size_t tail_ = 0;
  entry_type* slots_ = nullptr;
  std::size_t room_ = 0;
};

} // namespace takt::detail::queue
