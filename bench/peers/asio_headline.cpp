#include "peers/asio_timers.hpp"
#include "scheduler/workloads.hpp"

namespace bench {
namespace {

const implementation cells{"asio",
                           {{"churn", churn<asio_timers<>>},
                            {"reset", reset<asio_timers<>>},
                            {"fire", fire<asio_timers<>>},
                            {"fire-lateness", fire_lateness<asio_timers<>>},
                            {"periodic", periodic<asio_on_strands>},
                            {"memory", memory<asio_timers<>>},
                            {"late", late<asio_timers<>>},
                            {"idle", idle<asio_timers<>>}}};

} // namespace
} // namespace bench
