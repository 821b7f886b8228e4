#pragma once

#include <takt/detail/queue/heap_view.hpp>
#include <takt/detail/queue/queue_item.hpp>
#include <takt/detail/queue/queue_timer.hpp>
#include <takt/detail/support/time_math.hpp>

#include <boost/assert.hpp>

#include <cstddef>
#include <cstdint>
#include <iterator>
#include <optional>
#include <utility>
#include <vector>

namespace takt::detail::queue {

/// The elements of a `delay_queue`: a heap by due time, then by arrival. The members mean what
/// those of `fifo_store` do.
template <class T>
class heap_store {
public:
  using value_type = T;
  using item_type = queue_item<std::pair<time_point, std::uint64_t>, T>;
  static constexpr bool has_delays = true;

  using due_type = time_point;
  explicit heap_store(queue_clock clock = {}) noexcept : clock_(clock) {}

  /// Needs no lock.
  [[nodiscard]] due_type due_in(duration delay) const noexcept {
    return saturating_add(clock_.now(), delay);
  }

  void swap(heap_store& other) noexcept { heap_.swap(other.heap_); }

  [[nodiscard]] std::size_t size() const noexcept { return heap_.size(); }

  [[nodiscard]] bool ready() noexcept {
    if (heap_.empty())
      return false;
    if (next_due() > cached_now_)
      cached_now_ = clock_.now();
    return next_due() <= cached_now_;
  }

  [[nodiscard]] time_point next_due() const noexcept {
    return heap_.empty() ? never : heap_.front().key().first;
  }

  [[nodiscard]] item_type& front() noexcept { return heap_.front(); }

  [[nodiscard]] std::size_t capacity() const noexcept { return heap_.capacity(); }

  void reallocate(std::size_t capacity) {
    std::vector<item_type> other;
    other.reserve(capacity);
    other.assign(std::make_move_iterator(heap_.begin()), std::make_move_iterator(heap_.end()));
    heap_.swap(other);
  }

  template <class U>
  void push(due_type due, std::uint64_t serial, U&& value) {
    BOOST_ASSERT(size() < capacity());
    heap_.emplace_back(std::pair{due, serial}, std::forward<U>(value));
    heap().push();
  }

  void pop() noexcept { extract_at(0); }

  void restore(item_type&& item) noexcept {
    BOOST_ASSERT(size() < capacity());
    heap_.push_back(std::move(item));
    heap().push();
  }

  template <class Predicate>
  std::optional<item_type> extract_first(Predicate matches) {
    if (const auto index = heap().find_least(matches))
      return extract_at(*index);
    return std::nullopt;
  }

private:
  auto heap() noexcept {
    return heap_view{[this](std::size_t index) -> item_type& { return heap_[index]; },
                     heap_.size()};
  }

  item_type extract_at(std::size_t index) noexcept {
    item_type taken = heap().extract(index);
    heap_.pop_back();
    return taken;
  }

  const queue_clock clock_;
  std::vector<item_type> heap_;
  time_point cached_now_ = (time_point::min)(); // Saves a clock read for each overdue element.
};

} // namespace takt::detail::queue
