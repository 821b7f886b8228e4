#pragma once

#include <cstddef>
#include <memory>
#include <new>

namespace takt_test {

struct allocations {
  int made = 0;
  int live = 0;
  bool refuse = false;
};

template <class T>
struct counting_allocator {
  using value_type = T;

  explicit counting_allocator(allocations& record) noexcept : log(&record) {}
  template <class U>
  counting_allocator(const counting_allocator<U>& other) noexcept : log(other.log) {}

  T* allocate(std::size_t count) {
    if (log->refuse)
      throw std::bad_alloc{};
    ++log->made;
    ++log->live;
    return std::allocator<T>{}.allocate(count);
  }

  void deallocate(T* block, std::size_t count) noexcept {
    --log->live;
    std::allocator<T>{}.deallocate(block, count);
  }

  bool operator==(const counting_allocator&) const = default;

  allocations* log;
};

} // namespace takt_test
