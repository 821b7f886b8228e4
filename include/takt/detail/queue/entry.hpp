#pragma once

#include <concepts>
#include <memory>
#include <type_traits>
#include <utility>

namespace takt::detail::queue {

/// An element, and the key that says when it is its turn. Moving an entry never throws, so only an
/// element's way in and out of a queue can fail: a `T` whose move may throw lives on the heap.
template <class Key, class T>
class entry {
public:
  static constexpr bool boxed = !std::is_nothrow_move_constructible_v<T>;

  template <class U>
  entry(Key key, U&& value) : key_(std::move(key)), held_(hold(std::forward<U>(value))) {}

  entry(entry&&) noexcept = default;

  // `T` need not be assignable.
  entry& operator=(entry&& other) noexcept {
    if (this != &other) {
      std::destroy_at(this);
      std::construct_at(this, std::move(other));
    }
    return *this;
  }

  [[nodiscard]] const Key& key() const noexcept { return key_; }

  [[nodiscard]] T& value() noexcept {
    if constexpr (boxed)
      return *held_;
    else
      return held_;
  }

private:
  using holder = std::conditional_t<boxed, std::unique_ptr<T>, T>;

  template <class U>
  static holder hold(U&& value) {
    if constexpr (boxed)
      return std::make_unique<T>(std::forward<U>(value));
    else
      return static_cast<T>(std::forward<U>(value));
  }

  Key key_;
  holder held_;
};

/// Readies the argument of an insert before the lock is taken. An lvalue is copied now, since that
/// may be slow. An rvalue passes through, to be moved from only once the insert is certain.
template <class T, class U>
decltype(auto) stage(U&& value) {
  constexpr bool plain_bytes =
      std::same_as<std::remove_cvref_t<U>, T> && std::is_trivially_copyable_v<T>;
  if constexpr (std::is_lvalue_reference_v<U> && !plain_bytes)
    return static_cast<T>(value);
  else
    return std::forward<U>(value);
}

} // namespace takt::detail::queue
