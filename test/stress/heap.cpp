#include "heap.hpp"
#include "strand_alloc_exemption.hpp"

#include <boost/align/aligned_alloc.hpp>

#include <algorithm>
#include <atomic>
#include <cstring>
#include <new>

namespace stress::heap {
namespace {

// All relaxed, so that allocating orders nothing and hides no race from ThreadSanitizer.
constexpr auto relaxed = std::memory_order_relaxed;
std::atomic<std::size_t> live{0};
std::atomic<long> countdown{0};
std::atomic<long> outage{0};
thread_local int no_fail_scopes = 0;

bool must_fail(std::size_t size) noexcept {
  const long failures = outage.load(relaxed);
  if (failures == 0 || no_fail_scopes != 0 || finishes_a_strand(size))
    return false;
  const long left = countdown.fetch_sub(1, relaxed);
  return left <= 0 && left > -failures;
}

/// Each block is preceded by its size, padded to the block's alignment.
std::size_t prefix_for(std::align_val_t alignment) noexcept {
  return std::max(static_cast<std::size_t>(alignment), alignof(std::max_align_t));
}

void* allocate(std::size_t size, std::align_val_t alignment = {}) noexcept {
  if (must_fail(size))
    return nullptr;
  const std::size_t prefix = prefix_for(alignment);
  void* start = boost::alignment::aligned_alloc(prefix, prefix + size);
  if (!start)
    return nullptr;
  std::memcpy(start, &size, sizeof size);
  live.fetch_add(size, relaxed);
  return static_cast<std::byte*>(start) + prefix;
}

void release(void* block, std::align_val_t alignment = {}) noexcept {
  if (!block)
    return;
  void* start = static_cast<std::byte*>(block) - prefix_for(alignment);
  std::size_t size = 0;
  std::memcpy(&size, start, sizeof size);
  live.fetch_sub(size, relaxed);
  boost::alignment::aligned_free(start);
}

void* or_throw(void* block) {
  return block ? block : throw std::bad_alloc{};
}

} // namespace

std::size_t live_bytes() noexcept {
  return live.load(relaxed);
}

void fail_after(long successes, long failures) noexcept {
  countdown.store(successes, relaxed);
  outage.store(failures, relaxed);
}

bool recover() noexcept {
  outage.store(0, relaxed);
  return countdown.load(relaxed) < 0;
}

no_fail_scope::no_fail_scope() noexcept {
  ++no_fail_scopes;
}

no_fail_scope::~no_fail_scope() {
  --no_fail_scopes;
}

} // namespace stress::heap

void* operator new(std::size_t size) {
  return stress::heap::or_throw(stress::heap::allocate(size));
}

void* operator new(std::size_t size, std::align_val_t alignment) {
  return stress::heap::or_throw(stress::heap::allocate(size, alignment));
}

void* operator new(std::size_t size, const std::nothrow_t& /*tag*/) noexcept {
  return stress::heap::allocate(size);
}

void operator delete(void* block) noexcept {
  stress::heap::release(block);
}

void operator delete(void* block, std::size_t /*size*/) noexcept {
  stress::heap::release(block);
}

void operator delete(void* block, std::align_val_t alignment) noexcept {
  stress::heap::release(block, alignment);
}

void operator delete(void* block, std::size_t /*size*/, std::align_val_t alignment) noexcept {
  stress::heap::release(block, alignment);
}
