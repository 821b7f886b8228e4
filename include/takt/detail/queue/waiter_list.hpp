#pragma once

#include <cstdint>
#include <utility>

namespace takt::detail::queue {

struct waiter_link {
  waiter_link* previous = nullptr;
  waiter_link* next = nullptr;
  std::uint64_t ticket = 0; ///< Orders waiters that stand in different lists.
};

/// An intrusive list of waiters, oldest first. It does not own them.
template <class Waiter>
class waiter_list {
public:
  [[nodiscard]] bool empty() const noexcept { return !first_; }
  [[nodiscard]] Waiter& front() const noexcept { return static_cast<Waiter&>(*first_); }

  void push_back(Waiter& waiter) noexcept {
    waiter.previous = last_;
    waiter.next = nullptr;
    (last_ ? last_->next : first_) = &waiter;
    last_ = &waiter;
  }

  void erase(Waiter& waiter) noexcept {
    (waiter.previous ? waiter.previous->next : first_) = waiter.next;
    (waiter.next ? waiter.next->previous : last_) = waiter.previous;
  }

  Waiter& pop_front() noexcept {
    Waiter& waiter = front();
    erase(waiter);
    return waiter;
  }

  /// `visit` may erase the waiter that it is given.
  template <class Visit>
  void for_each(Visit visit) noexcept {
    for (waiter_link* link = first_; link;)
      visit(static_cast<Waiter&>(*std::exchange(link, link->next)));
  }

private:
  waiter_link* first_ = nullptr;
  waiter_link* last_ = nullptr;
};

} // namespace takt::detail::queue
