#pragma once

// This program replaces `operator new`, to weigh the heap and to make it fail on demand.

#include <cstddef>

namespace stress::heap {

/// Bytes that have been allocated and not yet freed.
std::size_t live_bytes() noexcept;

/// Lets `successes` allocations pass, on whichever threads, and fails the `failures` that follow.
void fail_after(long successes, long failures) noexcept;

/// Ends the failures. Returns whether there was one.
bool recover() noexcept;

/// While one lives, this thread's allocations neither fail nor count towards a failure.
class no_fail_scope {
public:
  no_fail_scope() noexcept;
  no_fail_scope(const no_fail_scope&) = delete;
  ~no_fail_scope();
};

} // namespace stress::heap
