#pragma once

#include <takt/detail/queue/entry.hpp>
#include <takt/detail/queue/heap_view.hpp>
#include <takt/detail/support/time_math.hpp>

#include <boost/assert.hpp>

#include <chrono>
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
class timed_store {
public:
  using value_type = T;
  using entry_type = entry<std::pair<time_point, std::uint64_t>, T>;

  using due_type = time_point;
  static due_type due_in(duration delay) noexcept { return saturating_add(now(), delay); }

  void swap(timed_store& other) noexcept { heap_.swap(other.heap_); }

  [[nodiscard]] std::size_t size() const noexcept { return heap_.size(); }

  [[nodiscard]] bool ready() noexcept {
    if (heap_.empty())
      return false;
    if (next_due() > last_seen_)
      last_seen_ = now();
    return next_due() <= last_seen_;
  }

  [[nodiscard]] time_point next_due() const noexcept {
    return heap_.empty() ? never : heap_.front().key().first;
  }

  [[nodiscard]] entry_type& front() noexcept { return heap_.front(); }

  [[nodiscard]] std::size_t room() const noexcept { return heap_.capacity(); }

  void reallocate(std::size_t room) {
    std::vector<entry_type> other;
    other.reserve(room);
    other.assign(std::make_move_iterator(heap_.begin()), std::make_move_iterator(heap_.end()));
    heap_.swap(other);
  }

  template <class U>
  void push(due_type due, std::uint64_t serial, U&& value) {
    heap_.emplace_back(std::pair{due, serial}, std::forward<U>(value));
    heap().push();
  }

  void pop() noexcept { extract_at(0); }

  void restore(entry_type&& returned) noexcept {
    BOOST_ASSERT(size() < room());
    heap_.push_back(std::move(returned));
    heap().push();
  }

  template <class Predicate>
  std::optional<entry_type> extract_first(Predicate matches) {
    if (const auto index = heap().find_least(matches))
      return extract_at(*index);
    return std::nullopt;
  }

private:
  auto heap() noexcept {
    return heap_view{[this](std::size_t index) -> entry_type& { return heap_[index]; },
                     heap_.size()};
  }

  entry_type extract_at(std::size_t index) noexcept {
    entry_type taken = heap().extract(index);
    heap_.pop_back();
    return taken;
  }

  static time_point now() noexcept { return std::chrono::steady_clock::now(); }

  std::vector<entry_type> heap_;
  time_point last_seen_ = time_point::min(); // Spares a backlog one clock read per element.
};

} // namespace takt::detail::queue
