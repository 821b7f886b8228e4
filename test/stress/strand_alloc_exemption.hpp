#pragma once

// Asio's strands have two places where no caller can recover from `bad_alloc`. Those allocations,
// and no others, never fail here. Every file must see this one before it uses a strand.

#include "heap.hpp"

#include <boost/asio/detail/executor_op.hpp>
#include <boost/asio/detail/recycling_allocator.hpp>
#include <boost/asio/strand.hpp>

#include <cstddef>
#include <memory>
#include <utility>

namespace stress {

/// Making a strand allocates its state, a `shared_ptr`'s count and perhaps a mutex. If either of
/// the last two fails, the state's destructor follows a pointer that has not been set. They are
/// known by that sequence of sizes, so this must be told of each allocation.
inline bool finishes_a_strand(std::size_t size) noexcept {
  namespace internal = boost::asio::detail;
  constexpr std::size_t state = sizeof(internal::strand_executor_service::strand_impl);
  constexpr std::size_t count = 2 * sizeof(void*) + 2 * sizeof(int);
  thread_local std::size_t last = 0;
  thread_local std::size_t before_last = 0;
  // A newer Asio puts each object in one block with its count, its allocator and some padding.
  constexpr std::size_t shared = count + alignof(void*) - 1 + sizeof(std::ptrdiff_t);
  const bool spared = (last == state && size == count) ||
                      (last == state + shared && size == sizeof(internal::mutex) + shared) ||
                      (before_last == state && last == count && size == sizeof(internal::mutex));
  before_last = std::exchange(last, size);
  return spared;
}

} // namespace stress

/// A strand is marked as busy before the operation that runs it is allocated, at times inside a
/// destructor. A failure there leaves it busy for ever, or terminates.
template <class Invoker, class Allocator, class Base, class Purpose>
  requires requires { typename Invoker::on_invoker_exit; }
class boost::asio::detail::recycling_allocator<
    boost::asio::detail::executor_op<Invoker, Allocator, Base>, Purpose> {
public:
  using value_type = executor_op<Invoker, Allocator, Base>;

  recycling_allocator() = default;
  template <class Other>
  recycling_allocator(const recycling_allocator<Other, Purpose>& /*other*/) noexcept {}

  value_type* allocate(std::size_t count) {
    const stress::heap::no_fail_scope safe;
    return std::allocator<value_type>{}.allocate(count);
  }

  void deallocate(value_type* block, std::size_t count) noexcept {
    std::allocator<value_type>{}.deallocate(block, count);
  }
};
