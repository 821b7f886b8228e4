#pragma once

#include <memory>
#include <type_traits>
#include <utility>

namespace takt::detail::queue {

/// An element and its sort key. A `T` whose move may throw is allocated separately, so moving an
/// item never throws and reordering a store cannot fail.
template <class Key, class T>
class queue_item {
public:
  static constexpr bool boxed = !std::is_nothrow_move_constructible_v<T>;

  template <class U>
  queue_item(Key key, U&& value)
      : key_(std::move(key)), stored_(make_stored(std::forward<U>(value))) {}

  queue_item(queue_item&&) noexcept = default;

  // `T` need not be assignable.
  queue_item& operator=(queue_item&& other) noexcept {
    if (this != &other) {
      std::destroy_at(this);
      std::construct_at(this, std::move(other));
    }
    return *this;
  }

  [[nodiscard]] const Key& key() const noexcept { return key_; }

  [[nodiscard]] T& value() noexcept {
    if constexpr (boxed)
      return *stored_;
    else
      return stored_;
  }

private:
  using stored_type = std::conditional_t<boxed, std::unique_ptr<T>, T>;

  template <class U>
  static stored_type make_stored(U&& value) {
    if constexpr (boxed)
      return std::make_unique<T>(std::forward<U>(value));
    else
      return static_cast<T>(std::forward<U>(value));
  }

  Key key_;
  stored_type stored_;
};

} // namespace takt::detail::queue
