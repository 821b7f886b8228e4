// libuv: not thread-safe, whole milliseconds, and one clock read per turn of the loop.

#include "scheduler/workloads.hpp"

#include <uv.h>

namespace bench {
namespace {

std::uint64_t to_millis(duration length) {
  return static_cast<std::uint64_t>(
      std::chrono::ceil<std::chrono::milliseconds>(std::max(length, duration{})).count());
}

class libuv_timers {
public:
  explicit libuv_timers(std::size_t n) : timers_(n) {
    require(loop_ != nullptr, "libuv starts");
    for (uv_timer_t& timer : timers_)
      uv_timer_init(loop_, &timer);
    uv_timer_init(loop_, &extra_);
  }

  void start(std::size_t i, duration delay) { repeat(i, delay, 0s); }

  // Starting an active timer stops it first.
  void replace(std::size_t i, duration delay) { start(i, delay); }
  void reset(std::size_t i, duration delay) { start(i, delay); }

  void repeat(std::size_t i, duration phase, duration period) {
    uv_timer_start(
        &timers_[i], [](uv_timer_t*) { count_run{}(); }, to_millis(phase), to_millis(period));
  }

  /// A repeating timer drifts, so this one is set anew for each run.
  void follow(lateness_probe& series) {
    extra_.data = &series;
    await_beat(&extra_);
  }

  void poll() { uv_run(loop_, UV_RUN_NOWAIT); }
  void run() { uv_run(loop_, UV_RUN_DEFAULT); }

  void run_for(duration length) {
    uv_update_time(loop_);
    uv_timer_start(&extra_, [](uv_timer_t* timer) { uv_stop(timer->loop); }, to_millis(length), 0);
    run();
  }

private:
  static lateness_probe& series_of(uv_timer_t* timer) {
    return *static_cast<lateness_probe*>(timer->data);
  }

  static void await_beat(uv_timer_t* timer) {
    uv_update_time(timer->loop);
    uv_timer_start(timer, on_run, to_millis(series_of(timer).remaining()), 0);
  }

  static void on_run(uv_timer_t* timer) {
    if (series_of(timer).record_run())
      await_beat(timer);
  }

  uv_loop_t* loop_ = uv_default_loop();
  std::vector<uv_timer_t> timers_;
  uv_timer_t extra_{};
};

const implementation cells{"libuv",
                           {{"churn", churn<libuv_timers>},
                            {"reset", reset<libuv_timers>},
                            {"fire", fire<libuv_timers>},
                            {"periodic", periodic<libuv_timers>},
                            {"memory", memory<libuv_timers>},
                            {"late", late<libuv_timers>}}};

} // namespace
} // namespace bench
