#include "cron/description.hpp"

#include "cron/names.hpp"
#include "text.hpp"

#include <algorithm>

namespace takt::detail {
namespace {

using std::string;
using numbers = std::vector<unsigned>;
using phrases = std::vector<string>;

// More values than this are summed up, where they follow a rule.
constexpr std::size_t longest_list = 6;

constexpr unsigned minute_length = 60;
constexpr unsigned hour_length = 60 * minute_length;
constexpr unsigned day_length = 24 * hour_length;

// Lists

string cardinal(unsigned value) {
  return std::to_string(value);
}

string ordinal(unsigned value) {
  constexpr std::array suffixes{"th", "st", "nd", "rd"};
  const unsigned digit = value % 10;
  return cardinal(value) + suffixes[digit < suffixes.size() && value / 10 != 1 ? digit : 0];
}

string counted(unsigned count, const string& unit) {
  return cardinal(count) + ' ' + unit + (count == 1 ? "" : "s");
}

// The distance between neighbours, if it is always the same and there are too many to list.
std::optional<unsigned> common_step(const numbers& values) {
  if (values.size() <= longest_list)
    return std::nullopt;
  const unsigned step = values[1] - values[0];
  const auto is_other_step = [step](unsigned a, unsigned b) { return b - a != step; };
  if (std::ranges::adjacent_find(values, is_other_step) != values.end())
    return std::nullopt;
  return step;
}

// "1, 3 to 6 and 9", or "1, 3, 5, ..., 31".
string list(const numbers& values, string (*name)(unsigned)) {
  if (common_step(values) > 1U) {
    return name(values[0]) + ", " + name(values[1]) + ", " + name(values[2]) + ", ..., " +
           name(values.back());
  }
  phrases items;
  for (std::size_t first = 0, last = 0; first < values.size(); first = ++last) {
    while (last + 1 < values.size() && values[last + 1] == values[last] + 1)
      ++last;
    if (last == first + 1)
      last = first; // two neighbours are not worth a range
    items.push_back(name(values[first]) + (last == first ? "" : " to " + name(values[last])));
  }
  return text::join(items, "and");
}

// Times of day

string clock_time(unsigned second_of_day) {
  const unsigned second = second_of_day % minute_length;
  return text::two_digits(second_of_day / hour_length) + ':' +
         text::two_digits(second_of_day % hour_length / minute_length) +
         (second == 0 ? "" : ':' + text::two_digits(second));
}

numbers seconds_of_day(const cron_pattern& pattern) {
  numbers times;
  pattern.hours.for_each([&](unsigned hour) {
    pattern.minutes.for_each([&](unsigned minute) {
      pattern.seconds.for_each([&](unsigned second) {
        times.push_back(hour * hour_length + minute * minute_length + second);
      });
    });
  });
  return times;
}

string every(unsigned seconds) {
  const auto [count, unit] = seconds % hour_length == 0 ? std::pair{seconds / hour_length, "hour"}
                             : seconds % minute_length == 0
                                 ? std::pair{seconds / minute_length, "minute"}
                                 : std::pair{seconds, "second"};
  return "every " + (count == 1 ? unit : counted(count, unit));
}

// "minutes 5 and 35", or "every minute".
string name_values(value_set values, const string& unit, unsigned count_of_all) {
  if (values.size() == count_of_all)
    return "every " + unit;
  return unit + (values.size() == 1 ? " " : "s ") + list(values.members(), cardinal);
}

// "at seconds 0 and 20 of minute 5 of every hour".
string field_by_field(const cron_pattern& pattern) {
  string result = name_values(pattern.minutes, "minute", 60);
  if (pattern.minutes.size() < 60 || pattern.hours.size() < 24)
    result += " of " + name_values(pattern.hours, "hour", 24);
  if (pattern.seconds.members() != numbers{0})
    result = name_values(pattern.seconds, "second", 60) + " of " + result;
  return result.starts_with("every") ? result : "at " + result;
}

string describe_times(const cron_pattern& pattern, const numbers& times) {
  if (times.size() <= longest_list) {
    phrases items;
    std::ranges::transform(times, std::back_inserter(items), clock_time);
    return "at " + text::join(items, "and");
  }
  const auto step = common_step(times);
  if (!step)
    return field_by_field(pattern);
  const bool all_day = *step * times.size() == day_length;
  if (all_day && times.front() == 0)
    return every(*step);
  if (all_day && *step <= hour_length)
    return field_by_field(pattern);
  return every(*step) + " from " + clock_time(times.front()) + " to " + clock_time(times.back());
}

// Dates

string month_name(unsigned month) {
  return string(month_names[month - 1]);
}

string weekday_name(unsigned weekday) {
  return string(weekday_names[weekday % 7]);
}

// The week starts on Monday, unless that would cut a range such as "Fridays to Mondays" in two.
string list_weekdays(value_set weekdays) {
  BOOST_ASSERT(weekdays.size() < 7);
  unsigned start = 8;
  while (weekdays.contains(start % 7) && weekdays.contains((start - 1) % 7))
    --start;
  numbers days;
  for (unsigned day = start; day < start + 7; ++day) {
    if (weekdays.contains(day % 7))
      days.push_back(day);
  }
  return list(days, [](unsigned day) { return weekday_name(day) + 's'; });
}

string nth_weekday(std::size_t week, unsigned weekday) {
  constexpr std::array weeks{"first", "second", "third", "fourth", "fifth"};
  return "the " + string(weeks[week]) + ' ' + weekday_name(weekday);
}

string before_last(unsigned days) {
  return days == 0 ? "the last day" : "the " + ordinal(days + 1) + "-last day";
}

// The items of the day-of-month field that depend on the month's length or weekdays.
phrases movable_days(const cron_pattern& pattern) {
  phrases items;
  pattern.workdays_near.for_each(
      [&](unsigned day) { items.push_back("the weekday nearest the " + ordinal(day)); });
  pattern.days_before_last.for_each([&](unsigned days) { items.push_back(before_last(days)); });
  pattern.workdays_before_last.for_each([&](unsigned days) {
    items.push_back(days == 0 ? "the last weekday" : "the weekday nearest " + before_last(days));
  });
  return items;
}

// The items of the weekday field that match once in a month.
phrases monthly_weekdays(const cron_pattern& pattern) {
  phrases items;
  for (std::size_t week = 0; week < pattern.nth_weekdays.size(); ++week)
    pattern.nth_weekdays[week].for_each(
        [&](unsigned day) { items.push_back(nth_weekday(week, day)); });
  pattern.last_weekdays.for_each(
      [&](unsigned day) { items.push_back("the last " + weekday_name(day)); });
  return items;
}

// Days 1 to 7 that are also Mondays are how some dialects spell "the first Monday".
std::optional<string> as_nth_weekday(const cron_pattern& pattern) {
  const numbers days = pattern.days.members();
  if (pattern.weekdays.size() != 1 || common_step(days) != 1U || days.size() != 7 ||
      days.front() % 7 != 1 || !movable_days(pattern).empty() || !monthly_weekdays(pattern).empty())
    return std::nullopt;
  return nth_weekday(days.front() / 7, pattern.weekdays.members().front());
}

class date_phrases {
public:
  explicit date_phrases(const cron_pattern& pattern) : pattern_(pattern) {
    if (pattern.months.size() < month_names.size()) {
      const string months = list(pattern.months.members(), month_name);
      in_months_ = " in " + months;
      of_months_ = " of " + months;
    }
  }

  // Starts with a space, unless it is empty. `every_day` is what to say if no day is left out.
  [[nodiscard]] string describe(const string& every_day) const {
    const bool any_date = pattern_.days.size() == 31;
    const bool any_weekday = pattern_.weekdays.size() == weekday_names.size();
    if (pattern_.both_day_fields ? any_date && any_weekday : any_date || any_weekday)
      return every_day + in_months_;
    if (!pattern_.both_day_fields)
      return on_dates() + " and" + on_weekdays();
    if (any_date || any_weekday)
      return any_date ? on_weekdays() : on_dates();
    if (const auto day = as_nth_weekday(pattern_))
      return " on " + *day + of_months_;
    return on_dates() + " if that is " + weekday_choices();
  }

private:
  [[nodiscard]] string on_dates() const {
    phrases items = movable_days(pattern_);
    if (!pattern_.days.empty())
      items.insert(items.begin(), "the " + list(pattern_.days.members(), ordinal));
    return " on " + text::join(items, "and") + of_months_;
  }

  [[nodiscard]] string on_weekdays() const {
    phrases parts;
    if (!pattern_.weekdays.empty())
      parts.push_back("on " + list_weekdays(pattern_.weekdays) + in_months_);
    if (const phrases monthly = monthly_weekdays(pattern_); !monthly.empty())
      parts.push_back("on " + text::join(monthly, "and") + of_months_);
    return ' ' + text::join(parts, "and");
  }

  [[nodiscard]] string weekday_choices() const {
    phrases items;
    pattern_.weekdays.for_each([&](unsigned day) { items.push_back("a " + weekday_name(day)); });
    std::ranges::move(monthly_weekdays(pattern_), std::back_inserter(items));
    return text::join(items, "or");
  }

  const cron_pattern& pattern_;
  string in_months_;
  string of_months_ = " of each month";
};

} // namespace

string describe(const cron_pattern& pattern) {
  const numbers times = seconds_of_day(pattern);
  // "Every 5 minutes" needs no "every day".
  return describe_times(pattern, times) +
         date_phrases{pattern}.describe(times.size() <= longest_list ? " every day" : "") +
         (pattern.years.empty() ? "" : " in " + list(pattern.years, cardinal));
}

} // namespace takt::detail
