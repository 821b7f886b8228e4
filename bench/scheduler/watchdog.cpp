#include "harness/event_loop.hpp"
#include "scheduler/variations.hpp"

#include <takt/watchdog.hpp>

#include <memory>

namespace bench {
namespace {

/// A watchdog per slot, in one array, as libevent's and libev's timers are.
class watchdogs : public event_loop {
public:
  explicit watchdogs(std::size_t n, int threads = 1, bool on_strands = false)
      : event_loop(threads), slots_(std::allocator<takt::watchdog>{}.allocate(n)) {
    for (std::size_t i = 0; i < n; ++i) {
      if (on_strands)
        std::construct_at(
            slots_ + i,
            leak<takt::scope>(scheduler_, takt::task_options{.executor = io_strand{executor()}}),
            count_run{});
      else
        std::construct_at(slots_ + i, scheduler_, count_run{});
    }
  }

  void start(std::size_t i, duration delay) { slots_[i].restart(delay); }
  void reset(std::size_t i, duration delay) { start(i, delay); }

  void replace(std::size_t i, duration delay) {
    slots_[i].stop();
    start(i, delay);
  }

private:
  takt::scheduler scheduler_{executor()};
  takt::watchdog* slots_;
};

struct watchdogs_in_scopes : watchdogs {
  explicit watchdogs_in_scopes(std::size_t n) : watchdogs(n, 1, true) {}
};

const implementation cells{"watchdog",
                           {{"churn", churn<watchdogs>},
                            {"reset", reset<watchdogs>},
                            {"fire", fire<watchdogs>},
                            {"fire-lateness", fire_lateness<watchdogs>},
                            {"memory", memory<watchdogs>},
                            {"idle", idle<watchdogs>}}};
const implementation mixed_cells = mixes<watchdogs, watchdogs_in_scopes>("watchdog");

} // namespace
} // namespace bench
