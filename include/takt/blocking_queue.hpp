#pragma once

#include <takt/detail/config.hpp>
#include <takt/detail/queue/fifo_store.hpp>
#include <takt/queue_interface.hpp>

namespace takt {

/// A first-in, first-out queue for any number of producers and consumers, blocking or asynchronous.
///
/// Construct it with a scheduler, a context or an executor, and with a capacity; both are optional.
/// Its members are described in
/// `queue_interface`, where an insert has no delay: `put(value)`, `async_put(value, token)`.
template <queue_element T>
class blocking_queue : public queue_interface<detail::queue::fifo_store<T>> {
public:
  /// The constructors are those of `queue_interface`.
  using blocking_queue::queue_interface::queue_interface;
};

} // namespace takt
