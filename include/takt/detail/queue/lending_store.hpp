#pragma once

#include <boost/assert.hpp>
#include <boost/config.hpp>

#include <algorithm>
#include <atomic>
#include <bit>
#include <cstddef>
#include <cstdint>
#include <new>
#include <utility>

namespace takt::detail::queue {

/// A store whose room follows its contents, and which can lend an element that may have to come
/// back. It keeps room for every loan, so that taking one back cannot fail. Guarded by the queue's
/// lock.
template <class Store>
class lending_store : public Store {
public:
  using entry_type = typename Store::entry_type;

  [[nodiscard]] std::size_t size_with_loans() const noexcept { return this->size() + loans_; }

  template <class U>
  void push(typename Store::due_type due, U&& value) {
    if (size_with_loans() == this->room()) [[unlikely]]
      grow();
    Store::push(due, serial_++, std::forward<U>(value));
  }

  entry_type extract() noexcept {
    entry_type head{std::move(this->front())};
    this->pop();
    return head;
  }

  entry_type lend() noexcept {
    ++loans_;
    return extract();
  }

  void take_back(entry_type&& loan) noexcept {
    this->restore(std::move(loan));
    --loans_;
  }

  /// For loans that have reached their taker. Needs no lock. Returns whether that may concern the
  /// queue: there may be storage to free, or `watch_loans` has been called.
  [[nodiscard]] bool write_off(std::size_t count) noexcept {
    BOOST_VERIFY(loans_.fetch_sub(count) >= count);
    return are_loans_watched_;
  }

  /// Both atomics are sequentially consistent, so of a concurrent `write_off`, either the caller
  /// sees the effect or it returns true.
  void watch_loans() noexcept { are_loans_watched_ = true; }

  /// Moves the elements to `former`, which is empty, and keeps only the room that loans need.
  void clear(Store& former) {
    if (const std::size_t loans = loans_; loans != 0)
      former.reallocate(std::bit_ceil(loans));
    former.swap(*this);
  }

  void shrink_if_sparse() noexcept {
    if (this->room() > kept_room && size_with_loans() <= this->room() / 4) [[unlikely]]
      shrink();
  }

private:
  // Room for this many is kept, so that a queue of ordinary size fills and empties without
  // allocating.
  static constexpr std::size_t kept_room =
      std::bit_floor(std::clamp<std::size_t>((1U << 20) / sizeof(entry_type), 1, 2048));

  BOOST_NOINLINE void grow() {
    this->reallocate(std::max<std::size_t>(1, 2 * this->room()));
    if (this->room() > kept_room)
      watch_loans();
  }

  BOOST_NOINLINE void shrink() noexcept try {
    this->reallocate(std::max(kept_room, std::bit_ceil(2 * size_with_loans())));
  } catch (const std::bad_alloc&) {
    // Intended: the larger storage serves as well.
  }

  std::uint64_t serial_ = 0;
  std::atomic<std::size_t> loans_{0};
  std::atomic<bool> are_loans_watched_{false};
};

} // namespace takt::detail::queue
