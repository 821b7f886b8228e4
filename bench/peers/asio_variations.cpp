#include "peers/asio_timers.hpp"
#include "scheduler/variations.hpp"

#include <boost/asio/bind_cancellation_slot.hpp>
#include <boost/asio/cancellation_signal.hpp>
#include <boost/asio/co_spawn.hpp>
#include <boost/asio/detached.hpp>
#include <boost/asio/packaged_task.hpp>
#include <boost/asio/post.hpp>
#include <boost/asio/use_awaitable.hpp>

#include <functional>
#include <future>

namespace bench {
namespace {

class with_futures : public asio_timers<> {
public:
  explicit with_futures(std::size_t n, int threads = 1) : asio_timers(n, threads), futures_(n) {}

  void start(std::size_t i, duration delay) {
    job task{count_run_with_result{}};
    futures_[i] = task.get_future();
    run_once(timers_[i], delay, std::move(task));
  }

  void replace(std::size_t i, duration delay) { start(i, delay); }
  std::future<int> submit() { return asio::post(executor(), job{count_run_with_result{}}); }
  int result(std::size_t i) { return futures_[i].get(); }

private:
  using job = std::packaged_task<int()>;

  std::vector<std::future<int>> futures_;
};

class with_hooks : public asio_timers<> {
public:
  using asio_timers::asio_timers;

  void start(std::size_t i, duration delay) {
    run_once(timers_[i], delay, [this, i] {
      const time_point begin = clock::now();
      before_run_(begin - timers_[i].expiry());
      count_run{}();
      after_run_(clock::now() - begin);
    });
  }

private:
  duration total_{};
  std::function<void(duration)> before_run_ = [this](duration lateness) { total_ += lateness; };
  std::function<void(duration)> after_run_ = [this](duration length) { total_ += length; };
};

/// Other threads run the context, and the main thread only makes calls.
template <class Timers, int Threads>
class on_pool : public Timers {
public:
  explicit on_pool(std::size_t n) : Timers(n, Threads) {
    for (std::thread& thread : threads_)
      thread = std::thread{[this] { this->io_.run(); }};
  }

  void poll() {}

  void run() {
    this->work_.reset();
    for (std::thread& thread : threads_)
      thread.join();
  }

private:
  std::array<std::thread, Threads> threads_;
};

/// A coroutine per slot, which awaits the slot's timer.
template <class Executor>
class in_coroutines : public asio_timers<count_run, Executor> {
public:
  using asio_timers<count_run, Executor>::asio_timers;

  void start(std::size_t i, duration delay) { spawn(i, delay, wait_and_run(this->timers_[i])); }

  void repeat(std::size_t i, duration phase, duration period) {
    spawn(i, phase, wait_and_repeat(this->timers_[i], period));
  }

private:
  void spawn(std::size_t i, duration delay, asio::awaitable<void> coroutine) {
    this->timers_[i].expires_after(delay);
    asio::co_spawn(this->timers_[i].get_executor(), std::move(coroutine), asio::detached);
  }

  static asio::awaitable<void> wait_and_run(timer_on<Executor>& timer) {
    co_await timer.async_wait(asio::use_awaitable);
    count_run{}();
  }

  static asio::awaitable<void> wait_and_repeat(timer_on<Executor>& timer, duration period) {
    for (;; timer.expires_at(timer.expiry() + period)) {
      co_await timer.async_wait(asio::use_awaitable);
      count_run{}();
    }
  }
};

/// A reused timer and cancellation signal per chain of operations.
class with_timeouts : public asio_timers<> {
public:
  explicit with_timeouts(std::size_t n) : asio_timers(n), signals_(n) {}

  void begin_operation(std::size_t i) {
    run_once(timers_[i], idle_timeout,
             [this, i] { signals_[i].emit(asio::cancellation_type::terminal); });
    asio::post(executor(), asio::bind_cancellation_slot(signals_[i].slot(), [this, i] {
                 count_run{}();
                 begin_operation(i); // Which also cancels the last timeout.
               }));
  }

private:
  std::vector<asio::cancellation_signal> signals_;
};

struct family {
  template <class Body>
  using timers = asio_timers<Body>;
  using detached = asio_timers<>;
  using results = with_futures;
  using hooks = with_hooks;
  using coroutines = in_coroutines<io_executor>;
  using coroutine_series = in_coroutines<io_strand>;
  using pool = on_pool<asio_timers<>, 2>;
  using detached_pool = pool;
  using worker = on_pool<with_futures, 1>;
  using connections = asio_on_strands;
  using sleeps = asio_timers<>;
  using sleeping_coroutines = in_coroutines<io_executor>;
  using timeouts = with_timeouts;
};

const implementation cells = variations<family>("asio");
const implementation mixed_cells = mixes<asio_timers<>, asio_on_strands>("asio");

} // namespace
} // namespace bench
