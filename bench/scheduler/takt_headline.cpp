#include "scheduler/takt_timers.hpp"
#include "scheduler/workloads.hpp"

namespace bench {
namespace {

/// Tasks that may wait as long for a wake-up as libevent's do.
class with_slack : public takt_timers<> {
public:
  explicit with_slack(std::size_t /*n*/) : takt_timers(0) {}

  void start(std::size_t /*i*/, duration delay) {
    scheduler_.schedule(delay, count_run{}, {.slack = 4ms});
  }

  void repeat(std::size_t /*i*/, duration phase, duration period) {
    scheduler_.schedule_at_fixed_rate(phase, period, count_run{}, {.slack = 4ms});
  }
};

const implementation slack_cells{"slack",
                                 {{"fire", fire<with_slack>},
                                  {"fire-lateness", fire_lateness<with_slack>},
                                  {"periodic", periodic<with_slack>}}};

const implementation cells{"takt",
                           {{"churn", churn<takt_timers<>>},
                            {"reset", reset<takt_timers<>>},
                            {"fire", fire<without_handles<>>},
                            {"fire-lateness", fire_lateness<without_handles<>>},
                            {"periodic", periodic<takt_timers<>>},
                            {"memory", memory<takt_timers<>>},
                            {"late", late<without_handles<>>},
                            {"idle", idle<takt_timers<>>}}};

} // namespace
} // namespace bench
