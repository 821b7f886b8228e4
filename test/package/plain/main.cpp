#include <takt/takt.hpp>

takt::task<int> schedule_answer(takt::scheduler& scheduler);

int main() {
  takt::scheduler scheduler{takt::threads::single()};
  return schedule_answer(scheduler).get() == 42 ? 0 : 1;
}
