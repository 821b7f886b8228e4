#pragma once

#include <takt/detail/config.hpp>

#include <boost/asio/any_io_executor.hpp>
#include <boost/asio/post.hpp>
#include <boost/asio/prefer.hpp>

namespace takt::detail {

/// Keeps a context's `run()` going.
class outstanding_work {
public:
  explicit outstanding_work(const asio::any_io_executor& executor)
      : work_(asio::prefer(executor, asio::execution::outstanding_work.tracked)) {}

  /// Call it before destroying this outside one of the context's handlers. Dropping the last work
  /// there would stop a context that has yet to run, so this leaves it a handler to run first.
  void keep_context_from_stopping() const noexcept try {
    asio::post(work_, [] {});
  } catch (...) {
    // Intended: the context then runs out of work slightly early.
  }

private:
  asio::any_io_executor work_;
};

} // namespace takt::detail
