#pragma once

#include <takt/detail/config.hpp>

#include <memory>

namespace takt::detail {

template <class T>
bool never_had_object(const std::weak_ptr<T>& pointer) noexcept {
  const std::weak_ptr<T> empty;
  return !pointer.owner_before(empty) && !empty.owner_before(pointer);
}

/// A `weak_ptr` to anything. libc++ converts an expired `weak_ptr` to an empty one of another type,
/// and takt must tell those apart: the first is a race that was lost, and the second a mistake.
struct weak_owner : std::weak_ptr<const void> {
  weak_owner() = default;

  template <class T>
  weak_owner(const std::shared_ptr<T>& source) noexcept : weak_ptr(source) {}

  template <class T>
  weak_owner(const std::weak_ptr<T>& source) : weak_ptr(source) {
    if (never_had_object(*this) && !never_had_object(source))
      weak_ptr::operator=(std::make_shared<char>()); // Expires at once.
  }
};

} // namespace takt::detail
