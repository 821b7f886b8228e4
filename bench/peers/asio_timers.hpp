#pragma once

// Asio by hand, as an expert would write it: a reused timer per task, and concrete executor types.

#include "harness/event_loop.hpp"

#include <boost/asio/basic_waitable_timer.hpp>

namespace bench {

template <class Executor>
using timer_on = asio::basic_waitable_timer<clock, asio::wait_traits<clock>, Executor>;

// Either of these cancels the timer's wait.
void set_expiry(auto& timer, duration delay) {
  timer.expires_after(delay);
}

void set_expiry(auto& timer, time_point deadline) {
  timer.expires_at(deadline);
}

void run_once(auto& timer, auto when, auto body) {
  set_expiry(timer, when);
  timer.async_wait([body = std::move(body)](error_code error) mutable {
    if (!error)
      body();
  });
}

/// Runs `body` at a fixed rate for as long as it returns true.
template <class Body>
void run_series(auto& timer, time_point first, duration period, Body body) {
  timer.expires_at(first);
  timer.async_wait([&timer, period, body](error_code error) {
    if (!error && body())
      run_series(timer, timer.expiry() + period, period, body);
  });
}

/// One-shots, on the context itself or each on a strand of its own.
template <class Body = count_run, class Executor = io_executor>
class asio_timers : public event_loop {
public:
  explicit asio_timers(std::size_t n, int threads = 1) : event_loop(threads) {
    timers_.reserve(n);
    for (std::size_t i = 0; i < n; ++i)
      timers_.emplace_back(Executor{executor()});
  }

  void start(std::size_t i, auto when) { run_once(timers_[i], when, Body{}); }
  void replace(std::size_t i, auto when) { start(i, when); }
  void reset(std::size_t i, duration delay) { start(i, delay); }

  void follow(auto& series) {
    run_series(leak<timer_on<io_strand>>(io_strand{executor()}), series.due(), series.period,
               [&series] { return series.record_run(); });
  }

protected:
  std::vector<timer_on<Executor>> timers_;
};

struct asio_on_strands : asio_timers<count_run, io_strand> {
  using asio_timers::asio_timers;

  void repeat(std::size_t i, duration phase, auto period) {
    run_series(timers_[i], clock::now() + phase, period, [body = count_run{}] {
      body();
      return true;
    });
  }
};

} // namespace bench
