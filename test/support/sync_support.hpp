#pragma once

// For tests whose bodies are plain functions.

#include "support/captures.hpp"
#include "support/fixture.hpp"
#include "support/waiting.hpp"

#include <boost/asio/executor_work_guard.hpp>
#include <boost/asio/io_context.hpp>
#include <boost/asio/post.hpp>
#include <boost/system/system_error.hpp>
#include <boost/test/unit_test.hpp>

#include <atomic>
#include <chrono>
#include <cstddef>
#include <functional>
#include <memory>
#include <stdexcept>
#include <string>
#include <system_error>
#include <thread>
#include <utility>
#include <vector>

namespace sync_support {

namespace asio = boost::asio;
using namespace std::chrono_literals;
using takt::run_context;
using takt::task_state;
using takt_test::eventually;
using takt_test::fixture;
using takt_test::gate;
using takt_test::holding;
using takt_test::message_of;
using takt_test::on_destruction;
using takt_test::patience;
using takt_test::waitable_counter;

// Nearly all bodies are of these few types, to keep the build short.
using job = std::function<void()>;
using step = std::function<void(run_context&)>;
using query = std::function<int()>;

inline const job nothing = [] {};
inline const job fail = [] { throw std::runtime_error("boom"); };

inline void wait_for_stop(run_context& run) {
  eventually([&] { return run.stop_token().stop_requested(); });
}

/// Whether `call` throws `resource_deadlock_would_occur`.
inline bool reports_deadlock(const job& call) {
  try {
    call();
  } catch (const boost::system::system_error& error) {
    return error.code() == boost::system::errc::resource_deadlock_would_occur;
  } catch (const std::system_error& error) {
    return error.code() == std::errc::resource_deadlock_would_occur;
  }
  return false;
}

/// An `io_context` that the test runs on threads of its own.
struct running_context {
  explicit running_context(std::size_t count) {
    while (threads.size() < count)
      threads.emplace_back([this] { io.run(); });
  }

  ~running_context() { io.stop(); }

  asio::io_context io;
  asio::executor_work_guard<asio::io_context::executor_type> work{io.get_executor()};
  std::vector<std::jthread> threads;
};

/// Exact seconds, as in "2" or "0.35".
inline std::string in_seconds(takt::duration span) {
  std::string text = std::to_string(span / 1s) + '.';
  text += std::to_string((span % 1s + 1s).count()).substr(1);
  text.erase(text.find_last_not_of('0') + 1);
  if (text.back() == '.')
    text.pop_back();
  return text;
}

/// Virtual time, and a log of words to compare with a timeline such as "2 5 8".
struct timeline : fixture {
  using fixture::fixture;

  void note(const std::string& word) { log += (log.empty() ? "" : " ") + word; }
  void note_time() { note(in_seconds(elapsed())); }

  job says(std::string word) {
    return [this, text = std::move(word)] { note(text); };
  }

  /// A body that logs its start and lasts `length`.
  job takes(takt::duration length = {}) {
    return [this, length] {
      note_time();
      time.spend(length);
    };
  }

  /// Like `takes`, but later runs are instant.
  job takes_once(takt::duration length) {
    return [this, length]() mutable { takes(std::exchange(length, {}))(); };
  }

  std::string log;
};

} // namespace sync_support
