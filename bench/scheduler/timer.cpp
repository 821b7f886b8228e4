// The same code on takt::timer and on asio::steady_timer.

#include "peers/asio_timers.hpp"
#include "scheduler/variations.hpp"

#include <takt/timer.hpp>

#include <boost/asio/steady_timer.hpp>

namespace bench {
namespace {

template <class Timer, bool OnStrands = false>
class timers_of : public event_loop {
public:
  explicit timers_of(std::size_t n, int threads = 1) : event_loop(threads) {
    timers_.reserve(n);
    for (std::size_t i = 0; i < n; ++i) {
      if constexpr (std::is_same_v<Timer, asio::steady_timer>)
        timers_.emplace_back(OnStrands ? asio::any_io_executor{io_strand{executor()}} : executor());
      else if constexpr (OnStrands)
        timers_.emplace_back(scheduler_, io_strand{executor()});
      else
        timers_.emplace_back(scheduler_);
    }
  }

  void start(std::size_t i, duration delay) { run_once(timers_[i], delay, count_run{}); }
  void replace(std::size_t i, duration delay) { start(i, delay); }
  void reset(std::size_t i, duration delay) { start(i, delay); }

  void repeat(std::size_t i, duration phase, duration period) {
    run_series(timers_[i], clock::now() + phase, period, [body = count_run{}] {
      body();
      return true;
    });
  }

private:
  takt::scheduler scheduler_{executor()};
  std::vector<Timer> timers_;
};

template <class Timer>
std::pair<implementation, implementation> cells_of(std::string_view name) {
  return {{name,
           {{"churn", churn<timers_of<Timer>>},
            {"reset", reset<timers_of<Timer>>},
            {"fire", fire<timers_of<Timer>>},
            {"fire-lateness", fire_lateness<timers_of<Timer>>},
            {"periodic", periodic<timers_of<Timer>>},
            {"periodic-scope", periodic<timers_of<Timer, true>>},
            {"memory", memory<timers_of<Timer>>}}},
          mixes<timers_of<Timer>, timers_of<Timer, true>>(name)};
}

const auto takt_cells = cells_of<takt::timer>("timer");
const auto asio_cells = cells_of<asio::steady_timer>("steady_timer");

} // namespace
} // namespace bench
