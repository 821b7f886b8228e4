#pragma once

// What takt needs to know about an executor whose type is erased.

#include <takt/detail/config.hpp>
#include <takt/detail/counting_executor.hpp>

#include <boost/asio/any_io_executor.hpp>
#include <boost/asio/io_context.hpp>
#include <boost/asio/strand.hpp>
#include <boost/asio/thread_pool.hpp>

namespace takt::detail {

class dispatcher;

using io_executor = asio::io_context::executor_type;
using pool_executor = asio::thread_pool::executor_type;
using elastic_executor = counting_executor<io_executor, dispatcher>;
using io_strand = asio::strand<io_executor>;

/// Applies `test` to the strand inside `executor`. False if there is none.
template <class Test>
bool test_strand(const asio::any_io_executor& executor, Test test) {
  if (const auto* strand = executor.target<io_strand>())
    return test(*strand);
  if (const auto* strand = executor.target<asio::strand<asio::any_io_executor>>())
    return test(*strand);
  if (const auto* strand = executor.target<asio::strand<pool_executor>>())
    return test(*strand);
  if (const auto* strand = executor.target<asio::strand<elastic_executor>>())
    return test(*strand);
  return false;
}

inline bool is_strand(const asio::any_io_executor& executor) {
  return test_strand(executor, [](const auto&) { return true; });
}

inline bool is_inside_strand(const asio::any_io_executor& executor) {
  return test_strand(executor, [](const auto& strand) { return strand.running_in_this_thread(); });
}

inline bool is_inside_io_context(const asio::any_io_executor& executor) {
  const auto* const io = executor.target<io_executor>();
  return io && io->running_in_this_thread();
}

/// Unwraps the executor where it can: a strand over an erased one allocates on every post. Only a
/// program that needs strands instantiates this.
template <class AnyExecutor>
AnyExecutor make_task_strand(const AnyExecutor& executor, dispatcher& /*owner*/) {
  if (const auto* io = executor.template target<io_executor>())
    return asio::make_strand(*io);
  if (const auto* pool = executor.template target<pool_executor>())
    return asio::make_strand(*pool);
  return asio::make_strand(executor);
}

} // namespace takt::detail
