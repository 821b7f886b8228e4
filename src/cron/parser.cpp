#include "cron/parser.hpp"

#include "cron/field_reader.hpp"
#include "cron/names.hpp"
#include "cron/search.hpp"
#include "text.hpp"

#include <set>

namespace takt::detail {
namespace {

using std::string_view;

constexpr field_rules second_rules{.name = "second", .min = 0, .max = 59};
constexpr field_rules minute_rules{.name = "minute", .min = 0, .max = 59};
constexpr field_rules hour_rules{.name = "hour", .min = 0, .max = 23};
constexpr field_rules day_rules{
    .name = "day of month", .min = 1, .max = 31, .also = ", L, L-n, LW, L-nW, nW or a lone ?"};
constexpr field_rules month_rules{
    .name = "month", .min = 1, .max = 12, .also = " or JAN-DEC", .names = month_names};
constexpr field_rules year_rules{.name = "year", .min = 1970, .max = 2199, .cyclic = false};

constexpr field_rules weekday_rules(weekday_numbers days) {
  return {.name = "weekday",
          .min = days.min,
          .max = days.max,
          .also = " from Sunday, SUN-SAT, a day with L or #n (FRIL, MON#2) or a lone ?",
          .names = weekday_names,
          .max_is_min = days.max - days.min == 7,
          .monday_first = days.monday_first};
}

// The text of each field, with a default for those that were left out.
struct field_texts {
  string_view second, minute, hour, day, month, weekday, year;
};

field_texts assign_fields(const cron_expression& expression, const dialect_rules& dialect) {
  const std::size_t count = expression.fields().size();
  const auto is_there = [count](presence field, std::size_t count_with_it) {
    return field == presence::always || (field == presence::optional && count == count_with_it);
  };
  std::vector<string_view> fields(expression.fields().begin(), expression.fields().end());
  if (!is_there(dialect.second_field, 6))
    fields.insert(fields.begin(), "0");
  if (!is_there(dialect.year_field, 7))
    fields.emplace_back("*");
  if (fields.size() != 7) {
    expression.refuse((count == 0   ? "it is empty"
                       : count == 1 ? "it has 1 field"
                                    : "it has " + std::to_string(count) + " fields") +
                      "; expected " + std::string(dialect.layout));
  }
  const auto day_field = [](string_view field) { return field == "?" ? "*" : field; };
  return {.second = fields[0],
          .minute = fields[1],
          .hour = fields[2],
          .day = day_field(fields[3]),
          .month = fields[4],
          .weekday = day_field(fields[5]),
          .year = fields[6]};
}

value_set read_values(const field_reader& field) {
  value_set values;
  for (const unsigned value : field.expand_all())
    values.insert(value);
  return values;
}

std::vector<unsigned> read_years(const field_reader& field) {
  const auto values = field.expand_all();
  const std::set years(values.begin(), values.end());
  return {years.begin(), years.end()};
}

void read_days(const field_reader& field, cron_pattern& pattern) {
  for (const string_view item : field.items()) {
    string_view day = item;
    const bool workday = text::remove_suffix(day, "W");
    value_set& before_last = workday ? pattern.workdays_before_last : pattern.days_before_last;
    if (text::equals_ignoring_case(day, "L")) {
      before_last.insert(0);
    } else if (text::remove_prefix(day, "L-")) {
      before_last.insert(field.number(day, "count after L-", 0, 30));
    } else if (workday) {
      pattern.workdays_near.insert(field.number(day, "single day before W", 1, 31));
    } else {
      for (const unsigned value : field.expand(item))
        pattern.days.insert(value);
    }
  }
}

void read_weekdays(const field_reader& field, const dialect_rules& dialect, cron_pattern& pattern) {
  const auto from_sunday = [&](unsigned value) { return (value - dialect.weekdays.min) % 7; };
  for (const string_view item : field.items()) {
    if (const std::size_t hash = item.find('#'); hash != string_view::npos) {
      const unsigned day = from_sunday(field.value(item.substr(0, hash)));
      const unsigned nth = field.number(item.substr(hash + 1), "count after #", 1, 5);
      pattern.nth_weekdays[nth - 1].insert(day);
    } else if (auto day = item; text::remove_suffix(day, "L") && field.find_value(day)) {
      pattern.last_weekdays.insert(from_sunday(field.value(day)));
    } else {
      const bool saturday = day.empty() && dialect.syntax.lone_l_is_saturday;
      for (const unsigned value : field.expand(saturday ? "SAT" : item))
        pattern.weekdays.insert(from_sunday(value));
    }
  }
}

bool needs_both_day_fields(const cron_expression& expression, const field_texts& fields,
                           const dialect_rules& dialect) {
  const bool one_is_unrestricted = is_unrestricted(fields.day) || is_unrestricted(fields.weekday);
  switch (dialect.days) {
  case day_rule::either_unless_starred:
    return fields.day.starts_with('*') || fields.weekday.starts_with('*');
  case day_rule::either_unless_unrestricted:
    return one_is_unrestricted;
  case day_rule::only_one_field:
    if (!one_is_unrestricted) {
      expression.refuse("both day fields are restricted, which " + dialect.argument() +
                        " does not allow; expected ? for the day of month " +
                        text::quote(fields.day) + " or for the weekday " +
                        text::quote(fields.weekday));
    }
    break;
  case day_rule::both:
    break;
  }
  return true;
}

// In the dialects that accept them there, ? and a bare step stand for *.
bool starts_with_star(string_view field) {
  return text::remove_any_prefix(field, {"*", "?", "/"});
}

void check_can_fire(const cron_expression& expression, const field_texts& fields,
                    const cron_pattern& pattern) {
  if (matches_some_date(pattern))
    return;
  expression.refuse("it can never fire: no date" +
                    (pattern.years.empty() ? "" : " in the year " + text::quote(fields.year)) +
                    " has day of month " + text::quote(fields.day) + ", month " +
                    text::quote(fields.month) + " and weekday " + text::quote(fields.weekday) +
                    "; expected a day that exists in one of those months");
}

cron_pattern read_fields(const cron_expression& expression, const dialect_rules& dialect) {
  const field_texts fields = assign_fields(expression, dialect);
  const auto reader = [&](string_view field, const field_rules& rules) {
    return field_reader{expression, field, rules, dialect.syntax};
  };

  cron_pattern pattern;
  pattern.seconds = read_values(reader(fields.second, second_rules));
  pattern.minutes = read_values(reader(fields.minute, minute_rules));
  pattern.hours = read_values(reader(fields.hour, hour_rules));
  read_days(reader(fields.day, day_rules), pattern);
  pattern.months = read_values(reader(fields.month, month_rules));
  read_weekdays(reader(fields.weekday, weekday_rules(dialect.weekdays)), dialect, pattern);
  if (fields.year != "*")
    pattern.years = read_years(reader(fields.year, year_rules));
  pattern.both_day_fields = needs_both_day_fields(expression, fields, dialect);
  pattern.workday_skips_final_sunday = dialect.workday_skips_final_sunday;
  pattern.fixed_time = !starts_with_star(fields.minute) && !starts_with_star(fields.hour) &&
                       pattern.hours.size() < hour_rules.size();
  check_can_fire(expression, fields, pattern);
  return pattern;
}

} // namespace

cron_pattern parse_cron(const cron_expression& expression, const dialect_rules& dialect) {
  if (expression.is_wrapped() && dialect.dialect != cron_dialect::aws)
    expression.refuse("cron(...) is the form of AWS; pass " + aws_rules.argument());
  return read_fields(expression, expression.is_macro() ? crontab_rules : dialect);
}

} // namespace takt::detail
