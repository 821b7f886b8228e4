#pragma once

#include <takt/detail/config.hpp>
#include <takt/task_info.hpp>

#include <boost/asio/error.hpp>
#include <boost/asio/multiple_exceptions.hpp>
#include <boost/system/system_error.hpp>

#include <cstdint>
#include <exception>
#include <system_error>
#include <utility>

namespace takt::detail {

/// When `on_error` gets a failure.
enum class reporting : std::uint8_t { if_unread, at_once, done };

/// How a run or a task has ended.
struct run_result {
  task_state outcome = task_state::completed;
  std::exception_ptr error{};
  reporting report = reporting::if_unread;
  bool may_repeat = false; ///< Whether the recurrence is to be asked for another run.
};

enum class error_kind : std::uint8_t { aborted, timed_out, other };

/// Picks out what a stopped operation, or `throw_if_stopped`, throws.
inline error_kind classify(std::exception_ptr error) noexcept {
  while (error) {
    try {
      std::rethrow_exception(std::exchange(error, nullptr));
    } catch (const boost::system::system_error& known) {
      if (known.code() == asio::error::operation_aborted)
        return error_kind::aborted;
      if (known.code() == asio::error::timed_out)
        return error_kind::timed_out;
    } catch (const std::system_error& known) {
      if (known.code() == std::errc::operation_canceled)
        return error_kind::aborted;
    } catch (const asio::multiple_exceptions& group) { // From `a || b` and `a && b`.
      error = group.first_exception();
    } catch (...) {
      break;
    }
  }
  return error_kind::other;
}

/// Building an error may itself run out of memory, and then that is the error.
template <class Make>
std::exception_ptr capture_error(Make make) noexcept try {
  return std::make_exception_ptr(make());
} catch (...) {
  return std::current_exception();
}

inline boost::system::system_error timeout_error() {
  return {asio::error::timed_out, "takt: the run timed out"};
}

} // namespace takt::detail
