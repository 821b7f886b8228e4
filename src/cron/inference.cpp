#include "cron/inference.hpp"

#include "cron/description.hpp"
#include "cron/field_reader.hpp"
#include "cron/parser.hpp"
#include "text.hpp"

#include <algorithm>
#include <stdexcept>

namespace takt::detail {
namespace {

using std::string_view;

// With no scheduler to be faithful to, */90 is far more likely a mistake for "every 90 minutes".
constexpr dialect_rules default_rules = [] {
  dialect_rules rules = crontab_rules;
  rules.layout = "5 fields (minute, hour, day of month, month, weekday), 6 with the second first, "
                 "or 7 with the year last too";
  rules.syntax.long_steps = long_step::refused;
  return rules;
}();

// AWS needs a ? in one of its day fields, which lie where the others have the hour and the month.
bool has_aws_form(const cron_expression& expression) {
  const auto& fields = expression.fields();
  return expression.is_wrapped() || (fields.size() == 6 && (fields[2] == "?" || fields[4] == "?"));
}

bool has_weekday_number(string_view field) {
  return std::ranges::any_of(text::split(field, ','), [](string_view item) {
    return std::ranges::any_of(item.substr(0, item.find_first_of("#/")), text::is_digit);
  });
}

// Whether every dialect takes the field to mean any day.
bool is_any_day(string_view field) {
  return field.find(',') == string_view::npos && is_unrestricted(field);
}

// What makes the meaning of fields that start with the second depend on the dialect.
std::optional<string_view> find_ambiguity(const std::vector<std::string>& fields) {
  if (fields.size() != 6 && fields.size() != 7)
    return std::nullopt;
  const string_view day = fields[3];
  const string_view weekday = fields[5];
  // Quartz insists on the ?, so without it a year does not show whose numbers these are.
  if (has_weekday_number(weekday) && (fields.size() == 6 || day != "?")) {
    return "the weekday field has a number, and Quartz numbers the days differently from the "
           "others (the names SUN-SAT mean the same to all)";
  }
  if (fields.size() == 7 || is_any_day(weekday))
    return std::nullopt;
  if (weekday.find('/') != string_view::npos)
    return "the weekday field has a step, which schedulers count in different ways";
  if (!is_any_day(day))
    return "both day fields are restricted, and schedulers combine them in different ways";
  return std::nullopt;
}

// Each meaning that a dialect gives to the expression, with the arguments that choose it. Empty if
// none accepts it. AWS is left out: it would take a bad hour for a day of the month.
std::string offer_dialects(const cron_expression& expression) {
  struct reading {
    std::string meaning;
    std::vector<std::string> arguments;
  };
  std::vector<reading> readings;
  for (const dialect_rules& dialect :
       {crontab_rules, kubernetes_rules, spring_rules, quartz_rules}) {
    try {
      const std::string meaning = describe(parse_cron(expression, dialect));
      auto same = std::ranges::find(readings, meaning, &reading::meaning);
      if (same == readings.end())
        same = readings.insert(same, {.meaning = meaning, .arguments = {}});
      same->arguments.push_back(dialect.argument());
    } catch (const std::invalid_argument&) {
      // Intended: the expression has no meaning in this dialect.
    }
  }
  std::string offer;
  for (const auto& [meaning, arguments] : readings)
    offer += "; for " + text::quote(meaning) + ", pass " + text::join(arguments, "or");
  return offer;
}

// Says which dialect was inferred, since the message names the fields as that one does.
cron_pattern parse_inferred(const cron_expression& expression, const dialect_rules& dialect) try {
  return parse_cron(expression, dialect);
} catch (const std::invalid_argument& error) {
  throw std::invalid_argument(error.what() + (" (read as " + dialect.argument() + ')'));
}

} // namespace

cron_pattern infer_cron(const cron_expression& expression) {
  if (has_aws_form(expression))
    return parse_inferred(expression, aws_rules);
  if (const auto ambiguity = find_ambiguity(expression.fields())) {
    // If no dialect accepts it, it has a worse fault, which the parser will name.
    if (const std::string offer = offer_dialects(expression); !offer.empty())
      expression.refuse(std::string(*ambiguity) + offer);
  }
  if (expression.fields().size() == 7)
    return parse_inferred(expression, quartz_rules);
  try {
    return parse_cron(expression, default_rules);
  } catch (const std::invalid_argument& error) {
    throw std::invalid_argument(error.what() + offer_dialects(expression));
  }
}

} // namespace takt::detail
