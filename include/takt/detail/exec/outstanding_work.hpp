#pragma once

#include <takt/detail/config.hpp>

#include <boost/asio/any_io_executor.hpp>
#include <boost/asio/post.hpp>
#include <boost/asio/prefer.hpp>

namespace takt::detail {

/// Wakes one of a context's threads, if there is memory for that.
inline void post_nothing(const asio::any_io_executor& executor) noexcept try {
  asio::post(executor, [] {});
} catch (...) {
  // Intended: each caller can do without it.
}

/// Keeps a context's `run()` going.
class outstanding_work {
public:
  explicit outstanding_work(const asio::any_io_executor& executor)
      : work_(asio::prefer(executor, asio::execution::outstanding_work.tracked)) {}

  /// Call it before destroying this outside one of the context's handlers. Dropping the last work
  /// there would stop a context that has yet to run, so this leaves it a handler to run first.
  void keep_context_from_stopping() const noexcept { post_nothing(work_); }

private:
  asio::any_io_executor work_;
};

} // namespace takt::detail
