#pragma once

#include <takt/detail/queue/entry.hpp>
#include <takt/time_span.hpp>

#include <algorithm>
#include <chrono>
#include <cstddef>
#include <cstdint>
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

  void reserve(std::size_t count) {
    if (count > heap_.capacity())
      heap_.reserve(std::max(count, 2 * heap_.capacity()));
  }

  template <class U>
  void push(due_type due, std::uint64_t serial, U&& value) {
    heap_.emplace_back(std::pair{due, serial}, std::forward<U>(value));
    std::push_heap(heap_.begin(), heap_.end(), later{});
  }

  void pop() noexcept {
    std::pop_heap(heap_.begin(), heap_.end(), later{});
    heap_.pop_back();
  }

  void restore(entry_type&& returned) noexcept {
    heap_.push_back(std::move(returned));
    std::push_heap(heap_.begin(), heap_.end(), later{});
  }

  template <class Predicate>
  std::optional<entry_type> extract_first(Predicate matches) {
    entry_type* first = nullptr;
    for (entry_type& candidate : heap_)
      if ((!first || later{}(*first, candidate)) && matches(candidate.value()))
        first = &candidate;
    if (!first)
      return std::nullopt;
    std::optional<entry_type> found{std::move(*first)};
    *first = std::move(heap_.back());
    heap_.pop_back();
    std::make_heap(heap_.begin(), heap_.end(), later{});
    return found;
  }

private:
  struct later {
    bool operator()(const entry_type& a, const entry_type& b) const noexcept {
      return a.key() > b.key();
    }
  };

  static time_point now() noexcept { return std::chrono::steady_clock::now(); }

  std::vector<entry_type> heap_;
  time_point last_seen_ = time_point::min(); // Spares a backlog one clock read per element.
};

} // namespace takt::detail::queue
