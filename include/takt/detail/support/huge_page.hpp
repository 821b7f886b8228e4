#pragma once

// Memory from the system, in aligned pieces of one huge page, of which parts can be given back.

#include <cstddef>
#include <cstdint>
#include <new>

#ifdef __linux__
#include <sys/mman.h>
#include <unistd.h>
#endif

namespace takt::detail::huge_page {

inline constexpr std::size_t size = std::size_t{2} << 20;

inline std::size_t offset_of(const void* inside) noexcept {
  return reinterpret_cast<std::uintptr_t>(inside) % size;
}

inline std::byte* start_of(void* inside) noexcept {
  return static_cast<std::byte*>(inside) - offset_of(inside);
}

#ifdef __linux__

inline constexpr bool is_supported = true;

/// Asks the kernel to back it with one page. Like the other advice here, it may be ignored.
inline void join(std::byte* start) noexcept {
  ::madvise(start, size, MADV_HUGEPAGE);
}

/// Must precede `discard`, or the kernel would fill the holes in again.
inline void split(std::byte* start) noexcept {
  ::madvise(start, size, MADV_NOHUGEPAGE);
}

/// Gives back the small pages that lie wholly within the offsets [from, to). They stay mapped.
inline void discard(std::byte* start, std::size_t from, std::size_t to) noexcept {
  const auto page = static_cast<std::size_t>(::sysconf(_SC_PAGESIZE));
  from = (from + page - 1) / page * page;
  to = to / page * page;
  if (from < to)
    ::madvise(start + from, to - from, MADV_DONTNEED);
}

inline std::byte* map() {
  void* const mapped =
      ::mmap(nullptr, 2 * size, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
  if (mapped == MAP_FAILED)
    throw std::bad_alloc{};
  const std::size_t before = size - offset_of(mapped);
  std::byte* const start = static_cast<std::byte*>(mapped) + before;
  ::munmap(mapped, before);
  if (before != size)
    ::munmap(start + size, size - before);
  join(start);
  return start;
}

inline void unmap(std::byte* start) noexcept {
  ::munmap(start, size);
}

#else

inline constexpr bool is_supported = false; // So none of these is called.

inline void join(std::byte* /*start*/) noexcept {}
inline void split(std::byte* /*start*/) noexcept {}
inline void discard(std::byte* /*start*/, std::size_t /*from*/, std::size_t /*to*/) noexcept {}
inline void unmap(std::byte* /*start*/) noexcept {}
inline std::byte* map() {
  throw std::bad_alloc{};
}

#endif

} // namespace takt::detail::huge_page
