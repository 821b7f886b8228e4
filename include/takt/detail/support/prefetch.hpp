#pragma once

#include <cstddef>
#include <cstdint>

namespace takt::detail {

/// Starts loading memory that is about to be written.
inline void prefetch([[maybe_unused]] const void* address) noexcept {
#ifdef __GNUC__
  __builtin_prefetch(address, 1);
  __asm__ volatile(""); // Or GCC finds that the caller has no effect, and drops the call.
#endif
}

/// Likewise for the bytes at offsets [from, to), which need not all belong to the object.
inline void prefetch(const void* object, std::ptrdiff_t from, std::ptrdiff_t to) noexcept {
  constexpr std::intptr_t line = 64;
  const auto address = reinterpret_cast<std::intptr_t>(object);
  // NOLINTBEGIN(performance-no-int-to-ptr)
  for (std::ptrdiff_t offset = from; offset < to - 1; offset += line)
    prefetch(reinterpret_cast<const void*>(address + offset));
  prefetch(reinterpret_cast<const void*>(address + to - 1));
  // NOLINTEND(performance-no-int-to-ptr)
}

} // namespace takt::detail
