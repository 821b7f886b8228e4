// Needs all that the targets carry: takt's headers, Boost's, C++20, and each library with the one
// that it builds on. It leaves out the scheduler, which is slow to compile; ../plain covers that.

#include <takt/detail/config.hpp>

#ifdef WITH_CALENDAR
#include <takt/calendar.hpp>
#endif
#ifdef WITH_STORES
#include <takt/postgres_store.hpp>
#include <takt/sqlite_store.hpp>
#endif

int main() {
#ifdef WITH_CALENDAR
  using namespace std::chrono_literals;
  const std::chrono::sys_days day{2030y / 7 / 1};
  if (takt::daily_at{"20:00", "Europe/Berlin"}.next_after(day) != day + 18h)
    return 1;
#endif
#ifdef WITH_STORES
  const takt::postgres_store unused{"postgresql://"};
  const takt::store_call call{"consumer", std::chrono::steady_clock::time_point::max(), {}};
  if (!takt::sqlite_store{"jobs.db"}.load(call, {}).records.empty())
    return 1;
#endif
}
