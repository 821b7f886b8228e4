#pragma once

#include "strand_alloc_exemption.hpp"

#include "support/captures.hpp"
#include "support/rng.hpp"
#include "support/waiting.hpp"

#include <takt/takt.hpp>

#include <boost/asio/awaitable.hpp>
#include <boost/asio/io_context.hpp>
#include <boost/asio/use_awaitable.hpp>
#include <boost/test/unit_test.hpp>

#include <atomic>
#include <chrono>
#include <cstddef>
#include <cstdint>
#include <cstdlib>
#include <exception>
#include <functional>
#include <memory>
#include <string>
#include <thread>
#include <utility>

namespace stress {

namespace asio = boost::asio;
using namespace std::chrono_literals;
using boost::system::error_code;
using takt::task_state;
using takt_test::eventually;
using takt_test::holding;
using takt_test::on_destruction;
using takt_test::patience;
using takt_test::rng;

// Every callable is erased to one of these, so that the library's templates are compiled once.
using body = std::function<void(takt::run_context&)>;
using coroutine = std::function<asio::awaitable<void>(takt::run_context&)>;
using wait_handler = std::function<void(std::exception_ptr)>;
using code_handler = std::function<void(error_code)>;

/// The size of the stress tests: `TAKT_STRESS_OPERATIONS`, or enough for a quick run.
inline std::size_t stress_operations() {
  // NOLINTNEXTLINE(concurrency-mt-unsafe): nothing here changes the environment
  const char* text = std::getenv("TAKT_STRESS_OPERATIONS");
  return text ? std::stoul(text) : 30'000;
}

/// Repetitions of a scenario that is worth `cost` operations.
inline std::size_t repetitions(std::size_t cost) {
  return 1 + stress_operations() / cost;
}

inline takt::time_point real_now() {
  return std::chrono::steady_clock::now();
}

inline void spin_for(takt::duration time) {
  for (const auto end = real_now() + time; real_now() < end;) {
  }
}

inline std::uint64_t ended(const takt::scheduler_stats& stats) {
  return stats.completed + stats.failed + stats.cancelled;
}

/// What bodies throw on purpose.
struct planned_failure : std::exception {};

/// Takes expectations from any thread, which Boost.Test cannot, and reports the first that failed.
class thread_safe_checker {
public:
  thread_safe_checker() = default;
  thread_safe_checker(const thread_safe_checker&) = delete;
  ~thread_safe_checker() {
    BOOST_CHECK_MESSAGE(broken_ == 0U, broken_ << " broken, first: " << first_);
  }

  void expect(bool holds, const char* rule) noexcept {
    if (!holds && broken_++ == 0)
      first_ = rule;
  }

private:
  std::atomic<std::size_t> broken_{0};
  std::atomic<const char*> first_{""};
};

} // namespace stress
