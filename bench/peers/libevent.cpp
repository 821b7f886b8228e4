// libevent with locking on. Its events lie in one array, and a duration that all tasks share is a
// "common timeout", which libevent keeps in a list instead of its heap.

#include "scheduler/workloads.hpp"

#include <event2/event.h>
#include <event2/event_struct.h>
#include <event2/thread.h>

namespace bench {
namespace {

timeval to_timeval(duration length) {
  const auto micros = std::chrono::ceil<std::chrono::microseconds>(length).count();
  return {.tv_sec = micros / 1'000'000, .tv_usec = micros % 1'000'000};
}

class libevent_timers {
public:
  explicit libevent_timers(std::size_t n, int flags = 0) : base_(make_base(flags)), events_(n) {}

  void start(std::size_t i, duration delay) {
    evtimer_assign(
        &events_[i], base_, [](evutil_socket_t, short, void*) { count_run{}(); }, nullptr);
    reset(i, delay);
  }

  void replace(std::size_t i, duration delay) {
    event_del(&events_[i]);
    add(events_[i], delay);
  }

  void reset(std::size_t i, duration delay) {
    if (delay == timeout_)
      event_add(&events_[i], common_timeout_);
    else
      add(events_[i], delay);
  }

  /// A persistent event has no initial delay, so the first run makes it one.
  void repeat(std::size_t i, duration phase, duration period) {
    period_ = common(period);
    const auto first_run = [](evutil_socket_t, short, void* self) {
      auto& timers = *static_cast<libevent_timers*>(self);
      event* running = event_base_get_running_event(timers.base_);
      count_run{}();
      event_assign(
          running, timers.base_, -1, EV_PERSIST,
          [](evutil_socket_t, short, void*) { count_run{}(); }, nullptr);
      event_add(running, timers.period_);
    };
    evtimer_assign(&events_[i], base_, first_run, this);
    add(events_[i], phase);
  }

  void follow(lateness_probe& series) {
    series_ = &series;
    const auto on_run = [](evutil_socket_t, short, void* self) {
      auto& timers = *static_cast<libevent_timers*>(self);
      if (timers.series_->record_run())
        timers.await_beat();
    };
    evtimer_assign(&series_timer_, base_, on_run, this);
    await_beat();
  }

  void poll() { event_base_loop(base_, EVLOOP_NONBLOCK); }
  void run() { event_base_dispatch(base_); }

  void run_for(duration length) {
    const timeval limit = to_timeval(length);
    event_base_loopexit(base_, &limit);
    run();
  }

private:
  static event_base* make_base(int flags) {
    require(evthread_use_pthreads() == 0, "libevent has locks");
    event_config* config = event_config_new();
    event_config_set_flag(config, flags);
    event_base* base = event_base_new_with_config(config);
    event_config_free(config);
    require(base != nullptr, "libevent starts");
    return base;
  }

  static void add(event& timer, duration delay) {
    const timeval timeout = to_timeval(std::max(delay, duration{}));
    event_add(&timer, &timeout);
  }

  const timeval* common(duration length) {
    const timeval timeout = to_timeval(length);
    return event_base_init_common_timeout(base_, &timeout);
  }

  void await_beat() {
    event_base_update_cache_time(base_);
    add(series_timer_, series_->remaining());
  }

  event_base* base_;
  std::vector<event> events_;
  const duration timeout_ = live_timeout(events_.size());
  const timeval* common_timeout_ = common(timeout_);
  const timeval* period_ = nullptr;
  lateness_probe* series_ = nullptr;
  event series_timer_{};
};

/// The default clock is cheaper, but ticks only every few milliseconds.
struct precise_libevent_timers : libevent_timers {
  explicit precise_libevent_timers(std::size_t n)
      : libevent_timers(n, EVENT_BASE_FLAG_PRECISE_TIMER) {}
};

const implementation cells{"libevent",
                           {{"churn", churn<libevent_timers>},
                            {"reset", reset<libevent_timers>},
                            {"fire", fire<libevent_timers>},
                            {"fire-lateness", fire_lateness<libevent_timers>},
                            {"periodic", periodic<libevent_timers>},
                            {"memory", memory<libevent_timers>},
                            {"late", late<precise_libevent_timers>}}};

} // namespace
} // namespace bench
