#pragma once

#include <takt/takt.hpp>

#include <boost/asio/io_context.hpp>

#include <exception>
#include <string>
#include <utility>
#include <vector>

namespace takt_test {

/// The `what()` of `error`.
inline std::string message_of(const std::exception_ptr& error) {
  if (!error)
    return "no exception";
  try {
    std::rethrow_exception(error);
  } catch (const std::exception& thrown) {
    return thrown.what();
  } catch (...) {
    return "not a std::exception";
  }
}

/// One call of `on_error`.
struct report {
  takt::task_info task;
  std::exception_ptr error;

  [[nodiscard]] std::string what() const { return message_of(error); }
};

/// A scheduler on virtual time, for use from one thread.
struct fixture {
  fixture() : fixture(takt::scheduler_options{}) {}

  /// Failures go to `reports`, unless `options` has an `on_error` of its own.
  explicit fixture(takt::scheduler_options options)
      : scheduler{time, reporting(std::move(options), reports)} {
    time.set_patience(takt::duration{}); // Most tests run any other context by hand.
  }

  /// The virtual time that has passed since the fixture was made.
  [[nodiscard]] takt::duration elapsed() const { return time.now() - origin; }

  std::vector<report> reports; // First, because destroying the scheduler may add to it.
  boost::asio::io_context io;
  takt::virtual_time time{io};
  takt::time_point origin = time.now();
  takt::scheduler scheduler;

private:
  static takt::scheduler_options reporting(takt::scheduler_options options,
                                           std::vector<report>& sink) {
    if (!options.on_error)
      options.on_error = [&sink](const takt::task_info& task, std::exception_ptr error) {
        sink.push_back({task, std::move(error)});
      };
    return options;
  }
};

} // namespace takt_test
