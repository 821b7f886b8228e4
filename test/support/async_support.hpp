#pragma once

// For tests of coroutines, completion handlers and task options.

#include "support/captures.hpp"
#include "support/fixture.hpp"
#include "support/waiting.hpp"

#include <boost/asio/awaitable.hpp>
#include <boost/asio/bind_cancellation_slot.hpp>
#include <boost/asio/bind_executor.hpp>
#include <boost/asio/cancellation_signal.hpp>
#include <boost/asio/strand.hpp>
#include <boost/asio/use_awaitable.hpp>
#include <boost/test/unit_test.hpp>

#include <chrono>
#include <exception>
#include <functional>
#include <memory>
#include <optional>
#include <sstream>
#include <stdexcept>
#include <string>
#include <utility>
#include <vector>

namespace async_support {

namespace asio = boost::asio;
using namespace std::chrono_literals;
using boost::system::error_code;
using takt::run_context;
using takt::task_state;
using takt_test::eventually;
using takt_test::gate;
using takt_test::holding;
using takt_test::message_of;
using takt_test::on_destruction;
using takt_test::patience;
using takt_test::waitable_counter;

// Each type of callable instantiates each kind of task again, so the tests share these.
using body = std::function<void(run_context&)>;
using int_body = std::function<int(run_context&)>;
using coroutine = std::function<asio::awaitable<void>(run_context&)>;
using int_coroutine = std::function<asio::awaitable<int>(run_context&)>;

inline const error_code success;
inline const error_code aborted = asio::error::operation_aborted;
inline const error_code timed_out = asio::error::timed_out;

inline body nothing() {
  return [](run_context&) {};
}

inline body throwing(const char* message) {
  return [message](run_context&) { throw std::runtime_error(message); };
}

/// A trigger for the multiples of `period`.
struct every {
  [[nodiscard]] std::optional<std::chrono::sys_seconds>
  next_after(std::chrono::sys_seconds time) const {
    return time - time.time_since_epoch() % period + period;
  }

  std::chrono::seconds period;
};

inline error_code code_of(error_code code) {
  return code;
}

/// Any exception but a `system_error` passes through, and so fails the test.
inline error_code code_of(const std::exception_ptr& error) {
  try {
    if (error)
      std::rethrow_exception(error);
    return success;
  } catch (const boost::system::system_error& thrown) {
    return thrown.code();
  }
}

inline std::exception_ptr thrown_by(const std::function<void()>& action) {
  try {
    action();
    return nullptr;
  } catch (...) {
    return std::current_exception();
  }
}

/// What `get` throws. The task must be done, since blocking would stop virtual time.
template <class R>
std::exception_ptr error_of(const takt::task<R>& task) {
  BOOST_REQUIRE(task.is_done());
  return thrown_by([&] { task.get(); });
}

/// What a completion handler has been given.
struct completion {
  int calls = 0;
  error_code code;
  takt::duration at{};
  std::function<void()> then; ///< Runs inside the handler.
};

struct fixture;

/// The handler for `void(error_code)` and `void(exception_ptr)`.
struct recorder {
  void operator()(error_code code) const;
  void operator()(const std::exception_ptr& error) const { (*this)(code_of(error)); }

  const fixture* clock;
  completion* target;
};

struct fixture : takt_test::fixture {
  using takt_test::fixture::fixture;

  /// Runs what is ready, without moving the clock.
  void poll() { time.advance(0s); }

  void note_start() { starts.push_back(elapsed()); }

  /// Notes when each run starts, and then does `rest`.
  body noting(body rest = nothing()) {
    return [this, next = std::move(rest)](run_context& context) {
      note_start();
      next(context);
    };
  }

  /// Notes when each run starts, and stays suspended for `span`.
  coroutine sleeping(takt::duration span) {
    return [this, span](run_context&) -> asio::awaitable<void> {
      note_start();
      co_await scheduler.async_sleep(span, asio::use_awaitable);
    };
  }

  /// `starts` in seconds, such as "0 1.5 3".
  [[nodiscard]] std::string timeline() const {
    std::ostringstream text;
    const char* separator = "";
    for (const std::chrono::duration<double> start : starts)
      text << std::exchange(separator, " ") << start.count();
    return text.str();
  }

  recorder into(completion& target) const { return {.clock = this, .target = &target}; }

  std::vector<takt::duration> starts;
};

inline void recorder::operator()(error_code code) const {
  ++target->calls;
  target->code = code;
  target->at = clock->elapsed();
  if (target->then)
    target->then();
}

inline void check_once(const completion& done, error_code code, takt::duration at) {
  BOOST_TEST(done.calls == 1);
  BOOST_TEST(done.code == code);
  BOOST_TEST(done.at.count() == at.count());
}

} // namespace async_support
