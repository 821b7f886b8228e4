#include "scheduler/takt_timers.hpp"
#include "scheduler/workloads.hpp"

namespace bench {
namespace {

const implementation cells{"takt",
                           {{"churn", churn<takt_timers<>>},
                            {"reset", reset<takt_timers<>>},
                            {"fire", fire<without_handles<>>},
                            {"periodic", periodic<takt_timers<>>},
                            {"memory", memory<takt_timers<>>},
                            {"late", late<without_handles<>>},
                            {"idle", idle<takt_timers<>>}}};

} // namespace
} // namespace bench
