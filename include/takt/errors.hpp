#pragma once

#include <takt/detail/config.hpp>

#include <boost/asio/error.hpp>
#include <boost/config.hpp>
#include <boost/system/system_error.hpp>

#include <cstdint>

namespace takt {

/// Thrown for the result of a cancelled task. Its code is `asio::error::operation_aborted`.
class BOOST_SYMBOL_VISIBLE cancelled_error : public boost::system::system_error {
public:
  /// A body may throw one too: see `run_context::throw_if_stopped`.
  cancelled_error() : system_error(boost::asio::error::operation_aborted, "takt: cancelled") {}
};

/// Why a scheduler refused a task.
enum class rejection : std::uint8_t { full, shut_down };

/// A scheduler refused a task. Its code is `asio::error::no_buffer_space` if the scheduler was
/// full, and otherwise `asio::error::shut_down`.
class BOOST_SYMBOL_VISIBLE rejected_error : public boost::system::system_error {
public:
  /// `what()` says why in words.
  explicit rejected_error(rejection why)
      : system_error(why == rejection::full ? boost::asio::error::no_buffer_space
                                            : boost::asio::error::shut_down,
                     why == rejection::full ? "takt: the scheduler is full (max_pending)"
                                            : "takt: the scheduler is shut down") {}

  /// Whether the scheduler was full or shut down.
  [[nodiscard]] rejection reason() const noexcept {
    return code() == boost::asio::error::shut_down ? rejection::shut_down : rejection::full;
  }
};

} // namespace takt
