// Needs all that the targets carry: takt's headers, Boost's, C++20, the calendar and cctz.
// It leaves out the scheduler, which is slow to compile; ../plain covers that.

#include <takt/detail/config.hpp>

#ifdef WITH_CALENDAR
#include <takt/calendar.hpp>
#endif

int main() {
#ifdef WITH_CALENDAR
  using namespace std::chrono_literals;
  const std::chrono::sys_days day{2030y / 7 / 1};
  return takt::daily_at{"20:00", "Europe/Berlin"}.next_after(day) == day + 18h ? 0 : 1;
#endif
}
