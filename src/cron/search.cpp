#include "cron/search.hpp"

#include <algorithm>

namespace takt::detail {
namespace {

namespace chrono = std::chrono;

// All that the day fields can tell about a month.
struct month_shape {
  unsigned length;
  chrono::weekday first_weekday;

  [[nodiscard]] chrono::weekday weekday_of(unsigned day) const {
    return first_weekday + chrono::days{day - 1};
  }

  // The Monday to Friday nearest to `day`, without leaving the month.
  [[nodiscard]] unsigned workday_near(unsigned day) const {
    const chrono::weekday weekday = weekday_of(day);
    if (weekday == chrono::Saturday)
      return day == 1 ? day + 2 : day - 1;
    if (weekday == chrono::Sunday)
      return day == length ? day - 2 : day + 1;
    return day;
  }
};

unsigned length_of(chrono::year_month month) {
  return unsigned{(month / chrono::last).day()};
}

// The days that nW and L-nW stand for in this month.
value_set workdays_in(const cron_pattern& pattern, month_shape month) {
  value_set result;
  const bool skips_last =
      pattern.workday_skips_final_sunday && month.weekday_of(month.length) == chrono::Sunday;
  pattern.workdays_near.for_each([&](unsigned day) {
    if (day < month.length || (day == month.length && !skips_last))
      result.insert(month.workday_near(day));
  });
  pattern.workdays_before_last.for_each([&](unsigned days_left) {
    if (days_left < month.length)
      result.insert(month.workday_near(month.length - days_left));
  });
  return result;
}

std::optional<unsigned> first_day(const cron_pattern& pattern, month_shape month, unsigned from) {
  const value_set workdays = workdays_in(pattern, month);
  for (unsigned day = from; day <= month.length; ++day) {
    const unsigned weekday = month.weekday_of(day).c_encoding();
    const unsigned days_left = month.length - day;
    const bool by_date = pattern.days.contains(day) || workdays.contains(day) ||
                         pattern.days_before_last.contains(days_left);
    const bool by_weekday = pattern.weekdays.contains(weekday) ||
                            pattern.nth_weekdays[(day - 1) / 7].contains(weekday) ||
                            (days_left < 7 && pattern.last_weekdays.contains(weekday));
    if (pattern.both_day_fields ? by_date && by_weekday : by_date || by_weekday)
      return day;
  }
  return std::nullopt;
}

// The first matching year from `from` on. It is past `last_cron_year` if there is none.
chrono::year first_year(const cron_pattern& pattern, chrono::year from) {
  if (pattern.years.empty())
    return from;
  const auto year = std::ranges::lower_bound(pattern.years, static_cast<unsigned>(int{from}));
  return year != pattern.years.end() ? chrono::year{static_cast<int>(*year)} : chrono::year::max();
}

std::optional<chrono::local_days> first_date(const cron_pattern& pattern, chrono::local_days from) {
  const chrono::year_month_day start{from};
  for (auto year = first_year(pattern, start.year()); year <= last_cron_year;
       year = first_year(pattern, year + chrono::years{1})) {
    const bool same_year = year == start.year();
    for (auto number = pattern.months.first_from(same_year ? unsigned{start.month()} : 1); number;
         number = pattern.months.first_from(*number + 1)) {
      const chrono::year_month month = year / chrono::month{*number};
      const bool same_month = same_year && month.month() == start.month();
      const chrono::local_days first{month / 1};
      if (const auto day = first_day(
              pattern, {.length = length_of(month), .first_weekday = chrono::weekday{first}},
              same_month ? unsigned{start.day()} : 1))
        return first + chrono::days{*day - 1};
    }
  }
  return std::nullopt;
}

// The first matching time of day at or after `from`, if the day has one left.
std::optional<chrono::seconds> first_time(const cron_pattern& pattern, chrono::seconds from) {
  const chrono::hh_mm_ss start{from};
  const auto from_hour = static_cast<unsigned>(start.hours().count());
  const auto from_minute = static_cast<unsigned>(start.minutes().count());
  const auto from_second = static_cast<unsigned>(start.seconds().count());

  // `from` bounds a field only while the fields above it still equal their own bounds.
  for (auto hour = pattern.hours.first_from(from_hour); hour;
       hour = pattern.hours.first_from(*hour + 1)) {
    const bool same_hour = *hour == from_hour;
    for (auto minute = pattern.minutes.first_from(same_hour ? from_minute : 0); minute;
         minute = pattern.minutes.first_from(*minute + 1)) {
      const bool same_minute = same_hour && *minute == from_minute;
      if (const auto second = pattern.seconds.first_from(same_minute ? from_second : 0))
        return chrono::hours{*hour} + chrono::minutes{*minute} + chrono::seconds{*second};
    }
  }
  return std::nullopt;
}

} // namespace

bool matches_some_date(const cron_pattern& pattern) {
  // In the last 28 years each month starts on each weekday, in leap years and in common ones.
  const auto from = pattern.years.empty() ? last_cron_year - chrono::years{27} : first_cron_year;
  return first_date(pattern, chrono::local_days{from / 1 / 1}).has_value();
}

std::optional<chrono::local_seconds> first_match(const cron_pattern& pattern,
                                                 chrono::local_seconds from) {
  for (auto date = first_date(pattern, chrono::floor<chrono::days>(from)); date;
       date = first_date(pattern, *date + chrono::days{1})) {
    if (const auto time = first_time(pattern, std::max(from - *date, chrono::seconds{0})))
      return *date + *time;
  }
  return std::nullopt;
}

} // namespace takt::detail
