#pragma once

// What takt needs to know about an executor whose type is erased.

#include <takt/detail/config.hpp>
#include <takt/detail/exec/busy_tracking_executor.hpp>

#include <boost/asio/any_io_executor.hpp>
#include <boost/asio/io_context.hpp>
#include <boost/asio/prefer.hpp>
#include <boost/asio/strand.hpp>
#include <boost/asio/thread_pool.hpp>

#include <new>

namespace takt::detail {

class timer_driver;

using io_executor = asio::io_context::executor_type;
using pool_executor = asio::thread_pool::executor_type;
using elastic_executor = busy_tracking_executor<io_executor, timer_driver>;
using io_strand = asio::strand<io_executor>;

/// What an executor turns out to be, in order of increasing knowledge.
enum class strand_status : unsigned char { none, outside, inside };

inline strand_status inspect_strand(const asio::any_io_executor& executor) noexcept;

/// For a strand, or a strand over strands: a thread that is inside any of them blocks the whole.
template <class Inner>
bool is_inside(const asio::strand<Inner>& strand) noexcept {
  if (strand.running_in_this_thread())
    return true;
  if constexpr (std::is_same_v<Inner, asio::any_io_executor>)
    return inspect_strand(strand.get_inner_executor()) == strand_status::inside;
  else if constexpr (requires { typename Inner::inner_executor_type; })
    return is_inside(strand.get_inner_executor());
  else
    return false;
}

/// Looks for a strand over one of `Inner`, or for up to `Depth` more strands over that.
template <int Depth, class... Inner>
strand_status find_strand(const asio::any_io_executor& executor) noexcept {
  strand_status status = strand_status::none;
  const auto found = [&](const auto* strand) {
    if (strand)
      status = is_inside(*strand) ? strand_status::inside : strand_status::outside;
    return strand != nullptr;
  };
  if ((found(executor.target<asio::strand<Inner>>()) || ...))
    return status;
  if constexpr (Depth > 0)
    return find_strand<Depth - 1, asio::strand<Inner>...>(executor);
  else
    return status;
}

/// Whether `executor` is a strand, and whether this thread is inside it.
inline strand_status inspect_strand(const asio::any_io_executor& executor) noexcept try {
  constexpr auto find =
      find_strand<2, io_executor, asio::any_io_executor, pool_executor, elastic_executor>;
  if (!executor || executor.target<io_executor>())
    return strand_status::none;
  if (const strand_status status = find(executor); status != strand_status::none)
    return status;
  // Properties and default tokens are part of an executor's type. This takes them off.
  namespace property = asio::execution;
  return find(asio::prefer(executor, property::outstanding_work.untracked,
                           property::blocking.possibly, property::relationship.fork));
} catch (const std::bad_alloc&) {
  return strand_status::none;
}

inline bool is_strand(const asio::any_io_executor& executor) noexcept {
  return inspect_strand(executor) != strand_status::none;
}

inline bool is_inside_strand(const asio::any_io_executor& executor) noexcept {
  return inspect_strand(executor) == strand_status::inside;
}

inline bool is_inside_io_context(const asio::any_io_executor& executor) {
  const auto* const io = executor.target<io_executor>();
  return io && io->running_in_this_thread();
}

/// The service that queues a context's handlers and counts its work. Asio has no public way to
/// reach it from an erased executor.
using handler_queue = asio::detail::io_context_impl;

/// Whether this thread is running one of the context's handlers.
inline bool is_inside_context(asio::execution_context& context) {
  return asio::has_service<handler_queue>(context) &&
         asio::use_service<handler_queue>(context).can_dispatch();
}

/// Unwraps the executor where it can: a strand over an erased one allocates on every post. Only a
/// program that needs strands instantiates this.
template <class AnyExecutor>
AnyExecutor make_task_strand(const AnyExecutor& executor) {
  if (const auto* io = executor.template target<io_executor>())
    return asio::make_strand(*io);
  if (const auto* pool = executor.template target<pool_executor>())
    return asio::make_strand(*pool);
  if (const auto* elastic = executor.template target<elastic_executor>())
    return asio::make_strand(*elastic);
  return asio::make_strand(executor);
}

} // namespace takt::detail
