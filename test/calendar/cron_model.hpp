#pragma once

// Random cron expressions, each generated together with its meaning. The model shares neither the
// parser, nor the table of dialects, nor the date arithmetic with the library.

#include <takt/calendar.hpp>

#include <cctz/civil_time.h>

#include <algorithm>
#include <functional>
#include <random>
#include <set>
#include <string>

namespace takt::test {

inline int weekday_of(cctz::civil_day day) {
  const cctz::civil_day a_sunday{1899, 12, 31};
  return static_cast<int>((day - a_sunday) % 7);
}

inline int length_of(cctz::civil_month month) {
  return (cctz::civil_day{month + 1} - 1).day();
}

// Tries every Monday to Friday of the month.
inline bool is_nearest_workday(cctz::civil_day day, int target) {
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

  [[nodiscard]] bool starred() const { return text.starts_with('*') || text == "?"; }
  [[nodiscard]] bool wildcard() const { return text == "*" || text == "*/1" || text == "?"; }
};

inline bool is_like_quartz(cron_dialect dialect) {
  return dialect == cron_dialect::quartz || dialect == cron_dialect::aws;
}

struct cron_model {
  cron_dialect dialect;
  field<int> minute{}, hour{}, month{}, year{};
  field<cctz::civil_day> day{}, weekday{};

  [[nodiscard]] std::string text() const {
    const bool has_second = dialect == cron_dialect::spring || dialect == cron_dialect::quartz;
    return (has_second ? "0 " : "") + minute.text + ' ' + hour.text + ' ' + day.text + ' ' +
           month.text + ' ' + weekday.text + (is_like_quartz(dialect) ? ' ' + year.text : "");
  }

  [[nodiscard]] bool fixed_time() const {
    bool skips_an_hour = false;
    for (int value = 0; value < 24; ++value)
      skips_an_hour |= !hour.matches(value);
    return !minute.starred() && !hour.starred() && skips_an_hour;
  }

  [[nodiscard]] bool either_day_field() const {
    if (dialect == cron_dialect::crontab)
      return !day.starred() && !weekday.starred();
    return dialect == cron_dialect::kubernetes && !day.wildcard() && !weekday.wildcard();
  }

  [[nodiscard]] bool matches(cctz::civil_minute time) const {
    if (!minute.matches(time.minute()) || !hour.matches(time.hour()) ||
        !month.matches(time.month()) || !year.matches(static_cast<int>(time.year())))
      return false;
    const bool by_date = day.matches(cctz::civil_day{time});
    const bool by_weekday = weekday.matches(cctz::civil_day{time});
    return by_date != by_weekday ? either_day_field() : by_date;
  }
};

class cron_generator {
public:
  explicit cron_generator(cron_dialect dialect) : dialect_(dialect) {}

  int between(int min, int max) {
    return min + static_cast<int>(engine_() % static_cast<unsigned>(max - min + 1));
  }

  /// A field over [min, max] that is likely to hold `favourite`.
  field<int> numbers(int min, int max, int favourite, bool may_wrap = true) {
    using std::to_string;
    const int first = between(min, favourite);
    const int last = between(favourite, max);
    const int step = between(1, (max - min) / 2);
    // Counts round the field, from `from` to `to`.
    const auto walk = [=](const std::string& text, int from, int to, int stride) {
      std::set<int> values;
      for (int value = from, count = 0; count == 0 || value != (to == max ? min : to + 1);
           value = value == max ? min : value + 1) {
        if (count++ % stride == 0)
          values.insert(value);
      }
      return field<int>{.text = text, .matches = [=](int v) { return values.contains(v); }};
    };
    const auto range = [](int from, int to) { return to_string(from) + '-' + to_string(to); };
    const std::string by_step = '/' + to_string(step);

    switch (between(0, may_wrap ? 6 : 5)) {
    case 0:
      return {};
    case 1:
      return walk('*' + by_step, min, max, step);
    case 2:
      return walk(to_string(favourite), favourite, favourite, 1);
    case 3:
      return {.text = to_string(last) + ',' + range(first, favourite),
              .matches = [=](int v) { return v == last || (v >= first && v <= favourite); }};
    case 4:
      return walk(range(first, last) + by_step, first, last, step);
    case 5:
      return walk(to_string(first) + by_step, first, max, step);
    default:
      return is_like_quartz(dialect_) ? walk(range(last, first) + by_step, last, first, step)
                                      : walk(range(last, first), last, first, 1);
    }
  }

  field<cctz::civil_day> days(int favourite) {
    const auto plain = numbers(1, 31, favourite);
    const int back = between(1, 30);
    const bool spring = dialect_ == cron_dialect::spring;
    switch (between(0, 7)) {
    case 0:
      return {.text = "L-" + std::to_string(back),
              .matches = [=](auto d) { return d.day() + back == length(d); }};
    case 1:
      return {.text = std::to_string(favourite) + 'W', .matches = [=](auto d) {
                // Spring never goes back from a Sunday to the Friday.
                return is_nearest_workday(d, favourite) && !(spring && d.day() + 2 == favourite);
              }};
    case 2:
      return {.text = "LW", .matches = [](auto d) { return is_nearest_workday(d, length(d)); }};
    case 3:
      return {.text = "L-" + std::to_string(back) + 'W', .matches = [=](auto d) {
                return back < length(d) && is_nearest_workday(d, length(d) - back);
              }};
    default:
      return {.text = plain.text, .matches = [=](auto d) { return plain.matches(d.day()); }};
    }
  }

  field<cctz::civil_day> weekdays() {
    const int sunday = is_like_quartz(dialect_) ? 1 : 0;
    const int max = dialect_ == cron_dialect::kubernetes ? 6 : 7;
    const int favourite = between(sunday, max);
    const int nth = between(1, 5);
    const auto is_favourite = [=](auto d) { return weekday_of(d) == (favourite - sunday) % 7; };
    switch (between(0, 4)) {
    case 0:
      return {.text = std::to_string(favourite) + 'L',
              .matches = [=](auto d) { return is_favourite(d) && (d + 7).month() != d.month(); }};
    case 1:
      return {.text = std::to_string(favourite) + '#' + std::to_string(nth),
              .matches = [=](auto d) {
                return is_favourite(d) && (d - 7L * (nth - 1)).month() == d.month() &&
                       (d - 7L * nth).month() != d.month();
              }};
    default:
      const auto plain = weekday_numbers(sunday, max, favourite);
      return {.text = plain.text, .matches = [=](auto d) {
                return plain.matches(weekday_of(d) + sunday) ||
                       (sunday == 0 && weekday_of(d) == 0 && plain.matches(7));
              }};
    }
  }

private:
  static int length(cctz::civil_day day) { return length_of(cctz::civil_month{day}); }

  field<int> weekday_numbers(int sunday, int max, int favourite) {
    if (dialect_ != cron_dialect::spring)
      return numbers(sunday, max, favourite);
    // Spring's week starts on Monday, and 7 at the start of a range is the Sunday before.
    auto plain = numbers(1, 7, std::max(favourite, 1), false);
    if (plain.text.find("7-7") != std::string::npos)
      return {.text = "7-4/2", .matches = [](int v) { return v == 0 || v == 2 || v == 4; }};
    return plain;
  }

  cron_dialect dialect_;
  std::mt19937 engine_{20'300'331U + static_cast<unsigned>(dialect_)};
};

} // namespace takt::test
