#include "harness/event_loop.hpp"
#include "scheduler/workloads.hpp"

#include <takt/calendar.hpp>
#include <takt/takt.hpp>

namespace bench {
namespace {

constexpr std::string_view zone = "Europe/Berlin";

/// The cost of `next_after`, from `n` instants in ten years.
void search(run_config how, std::string_view expression) {
  using namespace std::chrono;
  const takt::cron trigger{expression, zone};
  std::vector<sys_seconds> instants(how.n);
  rng random;
  for (sys_seconds& instant : instants)
    instant = sys_days{2025y / January / 1} + floor<seconds>(random.between(0s, years{10}));

  const stopwatch watch;
  watch.report_cpu(how.n * repeat_for(how.scaled(300ms), [&] {
                     for (const sys_seconds instant : instants)
                       require(trigger.next_after(instant) > instant, "an occurrence follows");
                   }));
}

void everyday(run_config how) {
  search(how, "30 2 * * MON-FRI");
}

/// The fifth Monday of February is the 29th, once in 28 years.
void rarest(run_config how) {
  search(how, "0 0 * FEB MON#5");
}

/// `n` tasks that are all due each second.
void many_tasks(run_config how) {
  const takt::cron trigger{"* * * * * *", zone};
  auto& loop = leak<event_loop>();
  auto& scheduler = leak<takt::scheduler>(loop.executor());

  const memory_gauge gauge;
  const stopwatch scheduling;
  for (std::size_t i = 0; i < how.n; ++i)
    scheduler.schedule(trigger, count_run{});
  scheduling.report_cpu(how.n, "CPU to schedule");
  gauge.report_per(how.n);

  const stopwatch running;
  while (runs < how.n)
    loop.run_for(100ms);
  running.report_cpu(runs, "CPU per run");
}

const implementation cells{
    "takt", {{"cron-everyday", everyday}, {"cron-rarest", rarest}, {"cron-tasks", many_tasks}}};

} // namespace
} // namespace bench
