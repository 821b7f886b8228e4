#include "cron/parser.hpp"

#include "cron/search.hpp"
#include "text.hpp"

#include <span>
#include <string>
#include <utility>

namespace takt::detail {
namespace {

using std::string_view;

constexpr auto month_names =
    std::to_array<string_view>({"january", "february", "march", "april", "may", "june", "july",
                                "august", "september", "october", "november", "december"});
constexpr auto weekday_names = std::to_array<string_view>(
    {"sunday", "monday", "tuesday", "wednesday", "thursday", "friday", "saturday"});

struct field_rules {
  string_view name;
  string_view allowed;
  unsigned min;
  unsigned max;
  std::span<const string_view> names{}; // of the values from `min` up
  bool max_is_min = false;              // 7 is Sunday again
  bool names_only = false;

  [[nodiscard]] unsigned size() const { return max - min + (max_is_min ? 0 : 1); }
  [[nodiscard]] unsigned canonical(unsigned value) const {
    return max_is_min && value == max ? min : value;
  }
};

constexpr field_rules second_rules{.name = "second", .allowed = "0-59", .min = 0, .max = 59};
constexpr field_rules minute_rules{.name = "minute", .allowed = "0-59", .min = 0, .max = 59};
constexpr field_rules hour_rules{.name = "hour", .allowed = "0-23", .min = 0, .max = 23};
constexpr field_rules day_rules{
    .name = "day of month", .allowed = "1-31, L, L-n, LW, nW or a lone ?", .min = 1, .max = 31};
constexpr field_rules month_rules{
    .name = "month", .allowed = "1-12 or JAN-DEC", .min = 1, .max = 12, .names = month_names};

constexpr field_rules weekday_rules(bool names_only) {
  return {.name = "weekday",
          .allowed = names_only ? "SUN-SAT, a day with L or #n (FRIL, MON#2) or a lone ?"
                                : "0-7, SUN-SAT, a day with L or #n (FRIL, MON#2) or a lone ?",
          .min = 0,
          .max = 7,
          .names = weekday_names,
          .max_is_min = true,
          .names_only = names_only};
}

// Reads the pieces of one field, and knows enough to say what is wrong with them.
class field_reader {
public:
  field_reader(string_view expression, string_view field, const field_rules& rules)
      : expression_(expression), field_(field), rules_(rules) {}

  [[noreturn]] void refuse(const std::string& reason) const {
    text::refuse(cron_subject, expression_,
                 "in the " + std::string(rules_.name) + " field " + text::quote(field_) + ", " +
                     reason);
  }

  [[nodiscard]] std::vector<string_view> items() const {
    auto items = text::split(field_, ',');
    for (const string_view item : items) {
      if (item.empty())
        refuse("a list item is empty; expected a list without spaces, such as 1,2");
    }
    return items;
  }

  [[nodiscard]] unsigned number(string_view piece, string_view role, unsigned min,
                                unsigned max) const {
    if (const auto result = text::to_number(piece, min, max))
      return *result;
    refuse_piece(piece, role, std::to_string(min) + '-' + std::to_string(max));
  }

  [[nodiscard]] std::optional<unsigned> find_value(string_view piece) const {
    if (const auto result = text::to_number(piece, rules_.min, rules_.max)) {
      if (rules_.names_only) {
        refuse("the number " + text::quote(piece) +
               " is ambiguous, because six-field dialects (Quartz, Spring) number the days "
               "differently; use the names SUN-SAT");
      }
      return result;
    }
    unsigned result = rules_.min;
    for (const string_view name : rules_.names) {
      if (text::equals_ignoring_case(piece, name) ||
          text::equals_ignoring_case(piece, name.substr(0, 3)))
        return result;
      ++result;
    }
    return std::nullopt;
  }

  [[nodiscard]] unsigned value(string_view piece) const {
    if (const auto result = find_value(piece))
      return *result;
    refuse_piece(piece, "value", std::string(rules_.allowed));
  }

  // Adds an item of the forms that every field has: *, a or a-b, each with an optional /step.
  void add_range(string_view item, value_set& values) const {
    const std::size_t slash = item.find('/');
    const bool has_step = slash != string_view::npos;
    const string_view range = item.substr(0, slash);
    unsigned first = rules_.min;
    unsigned last = rules_.max;
    if (const std::size_t dash = range.find('-'); dash != string_view::npos) {
      first = value(range.substr(0, dash));
      last = value(range.substr(dash + 1));
      if (rules_.max_is_min && last == rules_.min && first > last)
        last = rules_.max;
      if (first > last) {
        refuse("the range " + text::quote(range) +
               " runs backwards; expected the lower end first, or a list of two ranges");
      }
    } else if (range != "*") {
      first = value(range);
      last = has_step ? rules_.max : first;
    }
    const unsigned step = has_step ? number(item.substr(slash + 1), "step", 1, rules_.size()) : 1;
    for (unsigned member = first; member <= last; member += step)
      values.insert(rules_.canonical(member));
  }

  [[nodiscard]] value_set ranges() const {
    value_set values;
    for (const string_view item : items())
      add_range(item, values);
    return values;
  }

  [[nodiscard]] const field_rules& rules() const { return rules_; }

private:
  [[noreturn]] void refuse_piece(string_view piece, string_view role,
                                 const std::string& allowed) const {
    const std::string fault = piece.empty()
                                  ? "a " + std::string(role) + " is missing"
                                  : text::quote(piece) + " is not a valid " + std::string(role);
    refuse(fault + "; expected " + allowed);
  }

  string_view expression_;
  string_view field_;
  field_rules rules_;
};

void read_days(const field_reader& field, cron_pattern& pattern) {
  for (string_view item : field.items()) {
    if (text::equals_ignoring_case(item, "L"))
      pattern.days_before_last.insert(0);
    else if (text::equals_ignoring_case(item, "LW"))
      pattern.last_workday = true;
    else if (text::equals_ignoring_case(item.substr(0, 2), "L-"))
      pattern.days_before_last.insert(field.number(item.substr(2), "count after L-", 0, 30));
    else if (text::remove_suffix(item, "W"))
      pattern.workdays_near.insert(field.number(item, "single day before W", 1, 31));
    else
      field.add_range(item, pattern.days);
  }
}

void read_weekdays(const field_reader& field, cron_pattern& pattern) {
  for (const string_view item : field.items()) {
    if (const std::size_t hash = item.find('#'); hash != string_view::npos) {
      const unsigned day = field.rules().canonical(field.value(item.substr(0, hash)));
      const unsigned nth = field.number(item.substr(hash + 1), "count after #", 1, 5);
      pattern.nth_weekdays[nth - 1].insert(day);
    } else if (auto day = item; text::remove_suffix(day, "L") && field.find_value(day)) {
      pattern.last_weekdays.insert(field.rules().canonical(field.value(day)));
    } else {
      field.add_range(item, pattern.weekdays);
    }
  }
}

string_view expand_macro(string_view expression) {
  using macro = std::pair<string_view, string_view>;
  static constexpr auto macros = std::to_array<macro>({{"@yearly", "0 0 1 1 *"},
                                                       {"@annually", "0 0 1 1 *"},
                                                       {"@monthly", "0 0 1 * *"},
                                                       {"@weekly", "0 0 * * 0"},
                                                       {"@daily", "0 0 * * *"},
                                                       {"@midnight", "0 0 * * *"},
                                                       {"@hourly", "0 * * * *"}});
  std::string names;
  for (const auto& [name, fields] : macros) {
    if (text::equals_ignoring_case(expression, name))
      return fields;
    names.append(name).append(", ");
  }
  text::refuse(cron_subject, expression, "expected one of the macros " + names + "on its own");
}

std::vector<string_view> split_fields(string_view expression) {
  auto fields =
      text::split(expression.starts_with('@') ? expand_macro(expression) : expression, ' ');
  if (fields.size() == 5 || fields.size() == 6)
    return fields;
  const std::string count = expression.empty() ? "it is empty"
                            : fields.size() == 1
                                ? "it has 1 field"
                                : "it has " + std::to_string(fields.size()) + " fields";
  text::refuse(cron_subject, expression,
               count +
                   "; expected 5 fields (minute, hour, day of month, month, weekday), or 6 "
                   "with the second first" +
                   (fields.size() == 7 ? "; there is no year field" : ""));
}

} // namespace

cron_pattern parse_cron(string_view expression) {
  text::check_size(cron_subject, expression);
  const std::string tidy = text::squeeze(expression);
  auto fields = split_fields(tidy);
  const bool has_seconds = fields.size() == 6;
  if (!has_seconds)
    fields.insert(fields.begin(), "0");
  const string_view minute = fields[1];
  const string_view hour = fields[2];
  const string_view day = fields[3] == "?" ? "*" : fields[3];
  const string_view month = fields[4];
  const string_view weekday = fields[5] == "?" ? "*" : fields[5];

  cron_pattern pattern;
  pattern.seconds = field_reader{tidy, fields[0], second_rules}.ranges();
  pattern.minutes = field_reader{tidy, minute, minute_rules}.ranges();
  pattern.hours = field_reader{tidy, hour, hour_rules}.ranges();
  read_days({tidy, day, day_rules}, pattern);
  pattern.months = field_reader{tidy, month, month_rules}.ranges();
  read_weekdays({tidy, weekday, weekday_rules(has_seconds)}, pattern);
  pattern.both_day_fields = day.starts_with('*') || weekday.starts_with('*');
  pattern.fixed_time = !minute.starts_with('*') && !hour.starts_with('*');

  if (!matches_some_date(pattern)) {
    text::refuse(cron_subject, tidy,
                 "it can never fire: no date has day of month " + text::quote(day) + ", month " +
                     text::quote(month) + " and weekday " + text::quote(weekday) +
                     "; expected a day that exists in one of those months");
  }
  return pattern;
}

} // namespace takt::detail
