#include <takt/takt.hpp>

takt::task<int> schedule_answer(takt::scheduler& scheduler) {
  return scheduler.schedule(std::chrono::milliseconds{1}, [] { return 42; });
}
