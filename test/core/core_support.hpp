#pragma once

#include "support/fixture.hpp"

#include <boost/asio/executor_work_guard.hpp>
#include <boost/asio/io_context.hpp>
#include <boost/asio/post.hpp>
#include <boost/system/system_error.hpp>
#include <boost/test/unit_test.hpp>

#include <atomic>
#include <chrono>
#include <condition_variable>
#include <cstddef>
#include <functional>
#include <memory>
#include <mutex>
#include <stdexcept>
#include <string>
#include <system_error>
#include <thread>
#include <utility>
#include <vector>

namespace core_support {

namespace asio = boost::asio;
using namespace std::chrono_literals;
using takt::run_context;
using takt::task_state;
using takt_test::fixture;
using takt_test::message_of;

// Nearly all bodies are of these few types, to keep the build short.
using job = std::function<void()>;
using step = std::function<void(run_context&)>;
using query = std::function<int()>;

inline const job nothing = [] {};
inline const job fail = [] { throw std::runtime_error("boom"); };

/// How long to wait for what must happen. Only a failing test waits this long.
inline constexpr std::chrono::seconds patience{20};

/// A counter that threads can wait for.
class tally {
public:
  void add() {
    const std::scoped_lock lock{mutex_};
    ++count_;
    changed_.notify_all();
  }

  bool reaches(int count) {
    std::unique_lock lock{mutex_};
    return changed_.wait_for(lock, patience, [&] { return count_ >= count; });
  }

  int count() {
    const std::scoped_lock lock{mutex_};
    return count_;
  }

  job adder() {
    return [this] { add(); };
  }

private:
  std::mutex mutex_;
  std::condition_variable changed_;
  int count_ = 0;
};

/// Holds threads inside a body until it is opened.
struct gate {
  job blocker() {
    return [this] {
      arrived.add();
      opened.reaches(1);
    };
  }

  void open() { opened.add(); }

  tally arrived;
  tally opened;
};

/// Waits for a condition that nothing announces.
inline bool eventually(const std::function<bool()>& condition) {
  const auto end = std::chrono::steady_clock::now() + patience;
  while (!condition()) {
    if (std::chrono::steady_clock::now() > end)
      return false;
    std::this_thread::sleep_for(1ms);
  }
  return true;
}

inline void wait_for_stop(run_context& run) {
  eventually([&] { return run.stop_token().stop_requested(); });
}

/// A body that calls `action` when its last copy is destroyed.
inline job on_destruction(job action) {
  return [guard = std::shared_ptr<void>{nullptr, [last = std::move(action)](void*) { last(); }}] {};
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

} // namespace core_support
