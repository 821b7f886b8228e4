#include "cron/expression.hpp"

#include "text.hpp"

#include <array>
#include <utility>

namespace takt::detail {
namespace {

using std::string_view;

constexpr string_view cron_subject = "cron expression";

constexpr auto macros =
    std::to_array<std::pair<string_view, string_view>>({{"@yearly", "0 0 1 1 *"},
                                                        {"@annually", "0 0 1 1 *"},
                                                        {"@monthly", "0 0 1 * *"},
                                                        {"@weekly", "0 0 * * 0"},
                                                        {"@daily", "0 0 * * *"},
                                                        {"@midnight", "0 0 * * *"},
                                                        {"@hourly", "0 * * * *"}});

bool is_path(string_view word) {
  return text::remove_any_prefix(word, {"/", "./", "~/"}) && !word.empty() &&
         text::is_letter(word.front());
}

} // namespace

cron_expression::cron_expression(string_view input) {
  text::check_size(cron_subject, input);
  text_ = text::squeeze(input);
  refuse_other_notations();

  string_view body = is_macro() ? expand_macro() : text_;
  wrapped_ = text::remove_any_prefix(body, {"cron(", "cron ("});
  if (wrapped_ && !text::remove_suffix(body, ")"))
    refuse("cron( is not closed; expected ) at the end");
  for (const string_view word : text::split(body, ' ')) {
    if (fields_.size() >= 5 && (is_path(word) || word.starts_with('#')))
      refuse(text::quote(word) +
             " looks like a command or a comment; expected only the time fields");
    if (!word.empty())
      fields_.emplace_back(word);
  }
}

void cron_expression::refuse(string_view reason) const {
  text::refuse(cron_subject, text_, reason);
}

// These are found where cron expressions are, but takt has other ways to say them.
void cron_expression::refuse_other_notations() const {
  string_view rest = text_;
  if (text::remove_any_prefix(rest, {"CRON_TZ=", "TZ="})) {
    const string_view zone = text::take_while(rest, [](char c) { return c != ' '; });
    text::remove_prefix(rest, " ");
    refuse("the zone is an argument of its own; pass " + text::quote(rest) +
           " as the expression and " + text::quote(zone) + " as the zone");
  }
  if (text::remove_any_prefix(rest, {"@every", "rate(", "rate ("})) {
    refuse("it is an interval, not a calendar schedule; use schedule_at_fixed_rate, or an "
           "expression such as \"*/5 * * * *\" or \"@daily\"");
  }
  if (text::remove_prefix(rest, "at("))
    refuse("it is one instant, not a calendar schedule; use schedule_at");
}

string_view cron_expression::expand_macro() const {
  std::string names;
  for (const auto& [name, expansion] : macros) {
    if (text::equals_ignoring_case(text_, name))
      return expansion;
    names.append(name).append(", ");
  }
  refuse("expected one of the macros " + names + "on its own");
}

} // namespace takt::detail
