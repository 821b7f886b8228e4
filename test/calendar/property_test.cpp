// Random expressions of every dialect against a slow search.

#include "cron_model.hpp"
#include "dialects.hpp"

#include <boost/test/unit_test.hpp>
#include <cctz/time_zone.h>

#include <algorithm>
#include <vector>

BOOST_AUTO_TEST_SUITE(cron_properties)

using namespace std::chrono_literals;
using std::chrono::sys_seconds;
using takt::test::cron_generator;
using takt::test::cron_model;
using reading = cctz::civil_minute;

// Watches the zone's clock for `span`, once per `tick`. A fixed-time job fires when the clock
// first reaches or passes a matching reading; any other job, whenever the clock shows one.
std::vector<sys_seconds> slow_search(const cron_model& job, const cctz::time_zone& zone,
                                     sys_seconds start, std::chrono::minutes span,
                                     std::chrono::minutes tick) {
  const bool fixed_time = job.fixed_time();
  std::vector<sys_seconds> runs;
  reading highest{cctz::convert(start, zone)};
  for (auto now = start + tick; now <= start + span; now += tick) {
    const reading shown{cctz::convert(now, zone)};
    bool reached = false;
    while (highest < shown)
      reached |= job.matches(highest += tick.count());
    if (fixed_time ? reached : job.matches(shown))
      runs.push_back(now);
  }
  return runs;
}

// `runs` is all that fires up to `end`.
void check_next(const takt::cron& trigger, const std::vector<sys_seconds>& runs, sys_seconds after,
                sys_seconds end) {
  const auto expected = std::ranges::upper_bound(runs, after);
  const auto next = trigger.next_after(after);
  if (expected != runs.end() ? next != *expected : next && *next <= end) {
    BOOST_FAIL(trigger.expression()
               << " in " << trigger.zone() << " after " << trigger.format_local(after) << " gave "
               << (next ? trigger.format_local(*next) : "nothing"));
  }
}

// Checks a job that is likely to be affected by one of the zone's transitions. Returns its runs.
std::size_t check_near_transition(cron_generator& random, cron_model job, const char* zone_name) {
  cctz::time_zone zone;
  BOOST_REQUIRE(cctz::load_time_zone(zone_name, &zone));
  const int year = random.between(2000, 2070);
  const cctz::civil_second somewhen{year, random.between(1, 12)};
  cctz::time_zone::civil_transition transition;
  BOOST_REQUIRE(zone.next_transition(cctz::convert(somewhen, zone), &transition));
  const sys_seconds change = zone.lookup(transition.to).trans;
  const auto affected = std::min(transition.from, transition.to);

  job.minute = random.numbers(0, 59, random.between(0, 59));
  job.hour = random.numbers(0, 23, affected.hour());
  if (random.between(0, 3) == 0)
    job.day = random.days(affected.day());
  const takt::cron trigger{job.text(), zone_name, job.dialect};
  const auto start = change - 5h;
  const auto end = start + 32h;
  const auto runs = slow_search(job, zone, start, 32h, 1min);

  for (const auto run : runs) {
    check_next(trigger, runs, run - 1s, end);
    check_next(trigger, runs, run, end);
  }
  for (auto after = start; after < change + 3h; after += 10min) {
    check_next(trigger, runs, after, end);
    check_next(trigger, runs, after + 10min - 1s, end);
  }
  return runs.size();
}

BOOST_AUTO_TEST_CASE(agrees_with_a_minute_by_minute_search_around_clock_changes) {
  for (const auto& [name, dialect] : takt::test::dialects) {
    cron_generator random{dialect};
    std::size_t runs_seen = 0;
    // The slow search asks cctz, so these are zones that every version of it reads correctly.
    for (const char* zone : {"America/St_Johns", "America/Havana", "America/Santiago",
                             "Europe/Dublin", "Europe/Prague", "Africa/Cairo", "Asia/Jerusalem",
                             "Australia/Lord_Howe", "Pacific/Chatham"}) {
      for (int round = 0; round < 8; ++round)
        runs_seen += check_near_transition(random, {.dialect = dialect}, zone);
    }
    BOOST_CHECK_MESSAGE(runs_seen > 2'000U, name << " had " << runs_seen << " runs");
  }
}

cron_model random_dates(cron_generator& random, takt::cron_dialect dialect, int year) {
  cron_model job{.dialect = dialect};
  job.minute = job.hour = {.text = "0", .matches = [](int v) { return v == 0; }};
  // The special cases lie at the two ends of a month.
  job.day = random.days(std::clamp(random.between(-8, 40), 1, 31));
  job.month = random.numbers(1, 12, random.between(1, 12));
  job.weekday = random.weekdays();
  if (takt::test::is_like_quartz(dialect)) {
    (random.between(0, 1) == 0 ? job.day : job.weekday) = {.text = "?"};
    if (random.between(0, 1) == 0)
      job.year = random.numbers(1970, 2199, std::max(year + 1, 1970), false);
  }
  return job;
}

// Whatever is accepted with no dialect must mean what it does in the one it was written for.
// Five fields are a crontab's by definition, and only Spring passes over a month for nW.
bool check_inferred(const cron_model& job, const std::vector<sys_seconds>& runs, sys_seconds end) {
  if (job.dialect == takt::cron_dialect::kubernetes ||
      (job.dialect == takt::cron_dialect::spring && job.day.text.ends_with('W')))
    return false;
  try {
    const takt::cron trigger{job.text(), "UTC"};
    for (const auto run : runs)
      check_next(trigger, runs, run, end);
    return true;
  } catch (const std::invalid_argument& error) {
    BOOST_TEST(std::string_view{error.what()}.find("pass takt::cron_dialect") != std::string::npos,
               error.what());
    return false;
  }
}

BOOST_AUTO_TEST_CASE(agrees_with_a_day_by_day_search_about_dates) {
  int inferred = 0;
  for (const auto& [name, dialect] : takt::test::dialects) {
    cron_generator random{dialect};
    std::size_t runs_seen = 0;
    for (int round = 0; round < 80; ++round) {
      const int year = random.between(1950, 2150);
      const cron_model job = random_dates(random, dialect, year);
      const sys_seconds start = std::chrono::sys_days{std::chrono::year{year} / 1 / 1};
      const std::chrono::days span{800};
      const auto runs = slow_search(job, cctz::utc_time_zone(), start, span, 24h);
      runs_seen += runs.size();

      try {
        const takt::cron trigger{job.text(), "UTC", dialect};
        check_next(trigger, runs, start, start + span);
        for (const auto run : runs)
          check_next(trigger, runs, run, start + span);
        inferred += check_inferred(job, runs, start + span) ? 1 : 0;
      } catch (const std::invalid_argument& error) {
        // Every kind of year occurs within 28 years.
        const auto any = slow_search(job, cctz::utc_time_zone(), {}, 28 * 366 * 24h, 24h);
        BOOST_TEST((runs.empty() && any.empty()), error.what());
      }
    }
    BOOST_CHECK_MESSAGE(runs_seen > 1'000U, name << " had " << runs_seen << " runs");
  }
  BOOST_TEST(inferred > 150);
}

BOOST_AUTO_TEST_SUITE_END()
