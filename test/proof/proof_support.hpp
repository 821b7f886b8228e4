#pragma once

#include "strand_shelter.hpp"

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
#include <random>
#include <string>
#include <thread>
#include <utility>

namespace proof {

namespace asio = boost::asio;
using namespace std::chrono_literals;
using boost::system::error_code;
using takt::task_state;

// Every callable is erased to one of these, so that the library's templates are compiled once.
using body = std::function<void(takt::run_context&)>;
using coroutine = std::function<asio::awaitable<void>(takt::run_context&)>;
using wait_handler = std::function<void(std::exception_ptr)>;
using code_handler = std::function<void(error_code)>;

/// How long to wait for something that must happen. Only a failing test waits this long.
inline constexpr auto patience = 60s;

/// The size of the stress tests: `TAKT_STRESS_OPERATIONS`, or enough for a quick run.
inline std::size_t stress_operations() {
  // NOLINTNEXTLINE(concurrency-mt-unsafe): nothing here changes the environment
  const char* text = std::getenv("TAKT_STRESS_OPERATIONS");
  return text ? std::stoull(text) : 30'000;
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

[[nodiscard]] inline bool eventually(const std::function<bool()>& condition) {
  for (const auto end = real_now() + patience; !condition(); std::this_thread::sleep_for(50us))
    if (real_now() > end)
      return false;
  return true;
}

inline std::uint64_t ended(const takt::scheduler_stats& stats) {
  return stats.completed + stats.failed + stats.cancelled;
}

/// A capture that calls `last_words` when its last copy goes.
inline std::shared_ptr<void> on_release(std::function<void()> last_words) {
  return {nullptr, [call = std::move(last_words)](void*) { call(); }};
}

/// A body that does nothing but hold `capture`.
inline body holding(std::shared_ptr<void> capture = {}) {
  return [held = std::move(capture)](takt::run_context&) {};
}

/// What bodies throw on purpose.
struct planned_failure : std::exception {};

/// Seeded choices that are the same with every standard library.
class dice {
public:
  explicit dice(std::uint64_t seed) : bits_(seed) {}

  template <class Integer>
  Integer below(Integer limit) {
    return static_cast<Integer>(bits_() % static_cast<std::uint64_t>(limit));
  }

  bool one_in(int chances) { return below(chances) == 0; }

private:
  std::mt19937_64 bits_;
};

/// Takes expectations from any thread, which Boost.Test cannot, and reports the first that failed.
class referee {
public:
  referee() = default;
  referee(const referee&) = delete;
  ~referee() { BOOST_TEST(broken_ == 0U, broken_ << " broken, first: " << first_); }

  void expect(bool holds, const char* rule) noexcept {
    if (!holds && broken_++ == 0)
      first_ = rule;
  }

private:
  std::atomic<std::size_t> broken_{0};
  std::atomic<const char*> first_{""};
};

} // namespace proof
