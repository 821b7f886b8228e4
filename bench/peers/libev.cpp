// libev: not thread-safe, waits of a millisecond or more, and one clock read per turn of the loop.

#include "scheduler/workloads.hpp"

#include <ev.h>

namespace bench {
namespace {

ev_tstamp to_seconds(duration length) {
  return std::chrono::duration<ev_tstamp>{length}.count();
}

class libev_timers {
public:
  explicit libev_timers(std::size_t n) : timers_(n) { require(loop_ != nullptr, "libev starts"); }

  void start(std::size_t i, duration delay) { repeat(i, delay, 0s); }

  void replace(std::size_t i, duration delay) {
    ev_timer_stop(loop_, &timers_[i]);
    start(i, delay);
  }

  /// Moves the timer within the heap, as libev's manual advises for timeouts.
  void reset(std::size_t i, duration delay) {
    timers_[i].repeat = to_seconds(delay);
    ev_timer_again(loop_, &timers_[i]);
  }

  void repeat(std::size_t i, duration phase, duration period) {
    arm(loop_, &timers_[i], [](struct ev_loop*, ev_timer*, int) { count_run{}(); }, phase, period);
  }

  /// A repeating timer leaves its grid when it is late, so this one is set anew for each run.
  void follow(lateness_probe& series) {
    extra_.data = &series;
    await_beat(loop_, &extra_);
  }

  void poll() { ev_run(loop_, EVRUN_NOWAIT); }
  void run() { ev_run(loop_, 0); }

  void run_for(duration length) {
    ev_now_update(loop_);
    arm(loop_, &extra_, [](struct ev_loop* loop, ev_timer*, int) { ev_break(loop); }, length);
    run();
  }

private:
  using callback = void (*)(struct ev_loop*, ev_timer*, int);

  static void arm(struct ev_loop* loop, ev_timer* timer, callback body, duration delay,
                  duration period = 0s) {
    ev_timer_init(timer, body, to_seconds(delay), to_seconds(period));
    ev_timer_start(loop, timer);
  }

  static lateness_probe& series_of(ev_timer* timer) {
    return *static_cast<lateness_probe*>(timer->data);
  }

  static void await_beat(struct ev_loop* loop, ev_timer* timer) {
    ev_now_update(loop);
    arm(loop, timer, on_run, series_of(timer).remaining());
  }

  static void on_run(struct ev_loop* loop, ev_timer* timer, int /*events*/) {
    if (series_of(timer).record_run())
      await_beat(loop, timer);
  }

  struct ev_loop* loop_ = ev_loop_new();
  std::vector<ev_timer> timers_;
  ev_timer extra_{};
};

const implementation cells{"libev",
                           {{"churn", churn<libev_timers>},
                            {"reset", reset<libev_timers>},
                            {"fire", fire<libev_timers>},
                            {"fire-lateness", fire_lateness<libev_timers>},
                            {"periodic", periodic<libev_timers>},
                            {"memory", memory<libev_timers>},
                            {"late", late<libev_timers>}}};

} // namespace
} // namespace bench
