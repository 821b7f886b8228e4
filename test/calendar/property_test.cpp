// Random expressions against a slow search. Each is generated together with its meaning, so the
// slow search shares neither the parser nor the date arithmetic with the library.

#include <takt/calendar.hpp>

#include <boost/test/unit_test.hpp>
#include <cctz/time_zone.h>

#include <algorithm>
#include <functional>
#include <random>
#include <vector>

BOOST_AUTO_TEST_SUITE(cron_properties)

using namespace std::chrono_literals;
using std::to_string;
using std::chrono::sys_seconds;
using reading = cctz::civil_minute;

int weekday_of(cctz::civil_day day) {
  const cctz::civil_day a_sunday{1899, 12, 31};
  return static_cast<int>((day - a_sunday) % 7);
}

int length_of(cctz::civil_month month) {
  return (cctz::civil_day{month + 1} - 1).day();
}

// Tries every Monday to Friday of the month.
bool is_nearest_workday(cctz::civil_day day, int target) {
  const cctz::civil_month month{day};
  int best = 99;
  for (cctz::civil_day other{month}; other.month() == month.month(); ++other) {
    if (weekday_of(other) % 6 != 0 && std::abs(other.day() - target) < std::abs(best - target))
      best = other.day();
  }
  return target <= length_of(month) && day.day() == best;
}

template <class Value>
struct field {
  std::string text = "*";
  std::function<bool(Value)> matches = [](Value) { return true; };

  [[nodiscard]] bool starred() const { return text.starts_with('*'); }
};

struct model {
  field<int> minute, hour, month;
  field<cctz::civil_day> day, weekday;

  [[nodiscard]] std::string text() const {
    return minute.text + ' ' + hour.text + ' ' + day.text + ' ' + month.text + ' ' + weekday.text;
  }

  [[nodiscard]] bool matches(reading time) const {
    if (!minute.matches(time.minute()) || !hour.matches(time.hour()) ||
        !month.matches(time.month()))
      return false;
    const bool by_date = day.matches(cctz::civil_day{time});
    const bool by_weekday = weekday.matches(cctz::civil_day{time});
    return day.starred() || weekday.starred() ? by_date && by_weekday : by_date || by_weekday;
  }
};

class generator {
public:
  int between(int min, int max) {
    return min + static_cast<int>(engine_() % static_cast<unsigned>(max - min + 1));
  }

  // A field over [min, max] that is likely to hold `favourite`.
  field<int> numbers(int min, int max, int favourite) {
    const int first = between(min, favourite);
    const int last = between(favourite, max);
    const int step = between(1, (max - min) / 2);
    switch (between(0, 4)) {
    case 0:
      return {};
    case 1:
      return {.text = "*/" + to_string(step),
              .matches = [=](int v) { return (v - min) % step == 0; }};
    case 2:
      return {.text = to_string(favourite), .matches = [=](int v) { return v == favourite; }};
    case 3:
      return {.text = to_string(last) + ',' + to_string(first) + '-' + to_string(favourite),
              .matches = [=](int v) { return v == last || (v >= first && v <= favourite); }};
    default:
      return {.text = to_string(first) + '-' + to_string(last) + '/' + to_string(step),
              .matches = [=](int v) { return v >= first && v <= last && (v - first) % step == 0; }};
    }
  }

  field<cctz::civil_day> days(int favourite) {
    const auto plain = numbers(1, 31, favourite);
    const int back = between(1, 30);
    switch (between(0, 5)) {
    case 0:
      return {.text = "L-" + to_string(back),
              .matches = [=](auto d) { return d.day() + back == length(d); }};
    case 1:
      return {.text = to_string(favourite) + 'W',
              .matches = [=](auto d) { return is_nearest_workday(d, favourite); }};
    case 2:
      return {.text = "LW", .matches = [](auto d) { return is_nearest_workday(d, length(d)); }};
    default:
      return {.text = plain.text, .matches = [=](auto d) { return plain.matches(d.day()); }};
    }
  }

  field<cctz::civil_day> weekdays(int favourite) {
    const auto plain = numbers(0, 7, favourite);
    const int nth = between(1, 5);
    const auto is_favourite = [=](auto d) { return weekday_of(d) == favourite % 7; };
    switch (between(0, 4)) {
    case 0:
      return {.text = to_string(favourite) + 'L',
              .matches = [=](auto d) { return is_favourite(d) && (d + 7).month() != d.month(); }};
    case 1:
      return {.text = to_string(favourite) + '#' + to_string(nth), .matches = [=](auto d) {
                return is_favourite(d) && (d - 7L * (nth - 1)).month() == d.month() &&
                       (d - 7L * nth).month() != d.month();
              }};
    default:
      return {.text = plain.text, .matches = [=](auto d) {
                return plain.matches(weekday_of(d)) || (weekday_of(d) == 0 && plain.matches(7));
              }};
    }
  }

private:
  static int length(cctz::civil_day day) { return length_of(cctz::civil_month{day}); }

  std::mt19937 engine_{20'300'331};
};

// Watches the zone's clock for `span`, once per `tick`. A fixed-time job fires when the clock
// first reaches or passes a matching reading; any other job, whenever the clock shows one.
std::vector<sys_seconds> slow_search(const model& job, const cctz::time_zone& zone,
                                     sys_seconds start, std::chrono::minutes span,
                                     std::chrono::minutes tick) {
  const bool fixed_time = !job.minute.starred() && !job.hour.starred();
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
  if (expected != runs.end() ? next != *expected : next <= end) {
    BOOST_FAIL(trigger.expression()
               << " in " << trigger.zone() << " after " << trigger.format_local(after) << " gave "
               << (next ? trigger.format_local(*next) : "nothing"));
  }
}

BOOST_AUTO_TEST_CASE(agrees_with_a_minute_by_minute_search_around_clock_changes) {
  generator random;
  std::size_t runs_seen = 0;
  for (const char* name :
       {"America/St_Johns", "America/Havana", "America/Santiago", "Europe/Dublin", "Europe/Prague",
        "Africa/Cairo", "Antarctica/Troll", "Australia/Lord_Howe", "Pacific/Chatham"}) {
    cctz::time_zone zone;
    BOOST_REQUIRE(cctz::load_time_zone(name, &zone));
    for (int round = 0; round < 40; ++round) {
      const int year = random.between(2000, 2070);
      const cctz::civil_second somewhen{year, random.between(1, 12)};
      cctz::time_zone::civil_transition transition;
      BOOST_REQUIRE(zone.next_transition(cctz::convert(somewhen, zone), &transition));
      const sys_seconds change = zone.lookup(transition.to).trans;
      const auto affected = std::min(transition.from, transition.to);

      model job;
      job.minute = random.numbers(0, 59, random.between(0, 59));
      job.hour = random.numbers(0, 23, affected.hour());
      if (round % 4 == 0)
        job.day = random.days(affected.day());
      const takt::cron trigger{job.text(), name};
      const auto start = change - 5h;
      const auto end = start + 32h;
      const auto runs = slow_search(job, zone, start, 32h, 1min);
      runs_seen += runs.size();

      for (const auto run : runs) {
        check_next(trigger, runs, run - 1s, end);
        check_next(trigger, runs, run, end);
      }
      for (auto after = start; after < change + 3h; after += 10min) {
        check_next(trigger, runs, after, end);
        check_next(trigger, runs, after + 10min - 1s, end);
      }
    }
  }
  BOOST_TEST(runs_seen > 10'000U);
}

BOOST_AUTO_TEST_CASE(agrees_with_a_day_by_day_search_about_dates) {
  generator random;
  std::size_t runs_seen = 0;
  for (int round = 0; round < 300; ++round) {
    model job;
    job.minute = job.hour = {.text = "0", .matches = [](int v) { return v == 0; }};
    // The special cases lie at the two ends of a month.
    job.day = random.days(std::clamp(random.between(-8, 40), 1, 31));
    job.month = random.numbers(1, 12, random.between(1, 12));
    job.weekday = random.weekdays(random.between(0, 7));
    const sys_seconds start =
        std::chrono::sys_days{std::chrono::year{random.between(1950, 2150)} / 1 / 1};
    const std::chrono::days span{800};
    const auto runs = slow_search(job, cctz::utc_time_zone(), start, span, 24h);
    runs_seen += runs.size();

    try {
      const takt::cron trigger{job.text(), "UTC"};
      check_next(trigger, runs, start, start + span);
      for (const auto run : runs)
        check_next(trigger, runs, run, start + span);
    } catch (const std::invalid_argument& error) {
      // Every kind of year occurs within 28 years.
      const auto any = slow_search(job, cctz::utc_time_zone(), {}, 28 * 366 * 24h, 24h);
      BOOST_TEST(any.empty(), error.what());
    }
  }
  BOOST_TEST(runs_seen > 10'000U);
}

BOOST_AUTO_TEST_SUITE_END()
