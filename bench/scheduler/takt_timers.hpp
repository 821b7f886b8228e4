#pragma once

#include "harness/event_loop.hpp"

#include <takt/takt.hpp>

namespace bench {

/// A scheduler, and a handle for each slot.
template <class Body = count_run>
class takt_slots {
public:
  takt_slots(const auto& host, std::size_t n, takt::scheduler_options options = {})
      : scheduler_(host, std::move(options)), tasks_(n) {}

  void start(std::size_t i, auto when) { tasks_[i] = schedule(when); }

  void replace(std::size_t i, auto when) {
    tasks_[i].cancel();
    start(i, when);
  }

  void reset(std::size_t i, duration delay) {
    if (!tasks_[i].reschedule(delay)) [[unlikely]]
      start(i, delay);
  }

  void repeat(std::size_t i, duration phase, auto period) {
    tasks_[i] = scheduler_.schedule_at_fixed_rate(phase, period, Body{});
  }

  void follow(auto& series) {
    scheduler_.schedule_at_fixed_rate(series.remaining(), series.period,
                                      [&series](takt::run_context& run) {
                                        if (!series.record_run(run.scheduled_time()))
                                          run.finish();
                                      });
  }

  auto submit() { return scheduler_.submit(Body{}); }
  auto result(std::size_t i) { return tasks_[i].get(); }

protected:
  using handle = decltype(std::declval<takt::scheduler&>().submit(std::declval<Body>()));

  handle schedule(duration delay) { return scheduler_.schedule(delay, Body{}); }
  handle schedule(time_point deadline) { return scheduler_.schedule_at(deadline, Body{}); }

  takt::scheduler scheduler_;
  std::vector<handle> tasks_;
};

/// takt on a borrowed `io_context`.
template <class Body = count_run>
struct takt_timers : event_loop, takt_slots<Body> {
  explicit takt_timers(std::size_t n, int threads = 1, takt::scheduler_options options = {})
      : event_loop(threads), takt_slots<Body>(executor(), n, std::move(options)) {}
};

/// Drops each handle, as a caller does who will never cancel. So the cost of a task includes
/// freeing it.
template <class Timers = takt_timers<>>
struct without_handles : Timers {
  explicit without_handles(std::size_t /*n*/) : Timers(0) {}

  void start(std::size_t /*i*/, auto when) { this->schedule(when); }
};

} // namespace bench
