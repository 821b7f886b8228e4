#pragma once

// Tells the ordinary end of a connection from a failure of the server.

#include <boost/asio/awaitable.hpp>
#include <boost/asio/error.hpp>
#include <boost/system/system_error.hpp>

#include <utility>

namespace example {

namespace asio = boost::asio;
using boost::system::error_code;

/// The peer has left or cannot be reached, or this side has cancelled or closed the socket.
inline bool is_disconnect(const error_code& code) {
  namespace error = asio::error;
#ifdef _WIN32
  if (code == error_code{676, boost::system::system_category()})
    return true; // ERROR_HANDLES_CLOSED, which is Wine's word for `operation_aborted`.
#endif
  return code == error::eof || code == error::connection_reset || code == error::broken_pipe ||
         code == error::connection_aborted || code == error::not_connected ||
         code == error::timed_out || code == error::host_unreachable ||
         code == error::network_unreachable || code == error::operation_aborted ||
         code == error::bad_descriptor;
}

/// Awaits `work`, for which an expected error is a normal end. Any other still fails the task.
inline asio::awaitable<void> ignoring(bool (*is_expected)(const error_code&),
                                      asio::awaitable<void> work) {
  try {
    co_await std::move(work);
  } catch (const boost::system::system_error& error) {
    if (!is_expected(error.code()))
      throw;
  }
}

} // namespace example
