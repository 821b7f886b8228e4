#include "scheduler/takt_timers.hpp"
#include "scheduler/variations.hpp"

#include <boost/asio/co_spawn.hpp>
#include <boost/asio/detached.hpp>
#include <boost/asio/post.hpp>
#include <boost/asio/use_awaitable.hpp>

namespace bench {
namespace {

struct count_run_in_coroutine {
  count_run body{};

  asio::awaitable<void> operator()() const {
    body();
    co_return;
  }
};

struct with_hooks : takt_timers<> {
  explicit with_hooks(std::size_t n)
      : takt_timers(n, 1,
                    {.before_run = [this](const takt::run_info& run) { total += run.lateness; },
                     .after_run = [this](const takt::run_info& run) { total += run.duration; }}) {}

  duration total{};
};

/// The scheduler owns the threads, and the main thread only makes calls.
template <class Body, std::size_t Threads>
struct on_pool : takt_slots<Body> {
  explicit on_pool(std::size_t n) : takt_slots<Body>(takt::threads::fixed(Threads), n) {
    this->scheduler_.start_threads();
  }

  void poll() {}

  void run() {
    this->scheduler_.shutdown();
    require(this->scheduler_.await_termination(1min), "the pool terminates");
  }
};

/// Each slot is a connection, with a strand and a scope.
class in_scopes : public takt_timers<> {
public:
  explicit in_scopes(std::size_t n) : takt_timers(n) {
    scopes_.reserve(n);
    for (std::size_t i = 0; i < n; ++i)
      scopes_.emplace_back(scheduler_, takt::task_options{.executor = io_strand{executor()}});
  }

  void start(std::size_t i, duration delay) { tasks_[i] = scopes_[i].schedule(delay, count_run{}); }

  void replace(std::size_t i, duration delay) {
    tasks_[i].cancel();
    start(i, delay);
  }

  void reset(std::size_t i, duration delay) {
    if (!tasks_[i].reschedule(delay))
      start(i, delay);
  }

  void repeat(std::size_t i, duration phase, duration period) {
    scopes_[i].schedule_at_fixed_rate(phase, period, count_run{});
  }

private:
  std::vector<takt::scope> scopes_;
};

/// The scheduler's operations with completion tokens.
class with_tokens : public takt_timers<> {
public:
  explicit with_tokens(std::size_t /*n*/) : takt_timers(0) {}

  void start(std::size_t /*i*/, duration delay) {
    scheduler_.async_sleep(delay, [body = count_run{}](error_code error) {
      if (!error)
        body();
    });
  }

  void repeat(std::size_t /*i*/, duration phase, duration period) {
    asio::co_spawn(executor(), sleep_and_run(phase, period), asio::detached);
  }

  void begin_operation(std::size_t i) {
    asio::post(executor(), scheduler_.cancel_after(idle_timeout, [this, i] {
      count_run{}();
      begin_operation(i);
    }));
  }

private:
  asio::awaitable<void> sleep_and_run(duration phase, duration period) {
    for (duration delay = phase;; delay = period) {
      co_await scheduler_.async_sleep(delay, asio::use_awaitable);
      count_run{}();
    }
  }
};

struct family {
  template <class Body>
  using timers = takt_timers<Body>;
  using detached = without_handles<>;
  using results = takt_timers<count_run_with_result>;
  using hooks = without_handles<with_hooks>;
  using coroutine_series = takt_timers<count_run_in_coroutine>;
  using coroutines = without_handles<coroutine_series>;
  using pool = on_pool<count_run, 2>;
  using detached_pool = without_handles<pool>;
  using worker = on_pool<count_run_with_result, 1>;
  using connections = in_scopes;
  using sleeps = with_tokens;
  using sleeping_coroutines = with_tokens;
  using timeouts = with_tokens;
};

const implementation cells = variations<family>("takt");
const implementation mixed_cells = mixes<takt_timers<>, in_scopes>("takt");

} // namespace
} // namespace bench
