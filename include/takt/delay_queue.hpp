#pragma once

#include <takt/detail/config.hpp>
#include <takt/detail/queue/heap_store.hpp>
#include <takt/queue_interface.hpp>

namespace takt {

/// A queue whose elements can be taken once their delay has passed: earliest first, and in order of
/// arrival if due together. Delays count from the call, on the steady clock or the scheduler's.
///
/// Construct it with a scheduler, a context or an executor, and with a capacity; both are optional.
/// Its members are described in
/// `queue_interface`, where every insert has a delay after the element: `put(value, delay)`.
template <queue_element T>
class delay_queue : public queue_interface<detail::queue::heap_store<T>, time_span> {
public:
  /// The constructors are those of `queue_interface`.
  using delay_queue::queue_interface::queue_interface;
};

} // namespace takt
