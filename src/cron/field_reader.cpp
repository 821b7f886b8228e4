#include "cron/field_reader.hpp"

#include "text.hpp"

#include <algorithm>
#include <limits>

namespace takt::detail {
namespace {

using std::string_view;

constexpr unsigned longest_step = std::numeric_limits<int>::max();

std::string bounds(unsigned min, unsigned max) {
  return std::to_string(min) + '-' + std::to_string(max);
}

bool spells(string_view piece, string_view name) {
  const bool usual_length = piece.size() == 3 || piece.size() == name.size() ||
                            text::is_one_of(piece, "TUES,THUR,THURS,SEPT");
  return usual_length && text::remove_prefix(name, piece);
}

bool is_jenkins_hash(string_view item) {
  return text::remove_prefix(item, "H") &&
         (item.empty() || item.starts_with('/') || item.starts_with('('));
}

} // namespace

std::vector<string_view> field_reader::items() const {
  auto items = text::split(field_, ',');
  if (std::ranges::any_of(items, [](string_view item) { return item.empty(); }))
    refuse("a list item is empty; expected a list without spaces, such as 1,2");
  if (field_.find('~') != string_view::npos)
    refuse("~ picks a random value; expected a fixed one, and the jitter option to spread jobs");
  if (std::ranges::any_of(items, is_jenkins_hash)) {
    refuse("Jenkins's H depends on the name of the job; expected a value in " +
           bounds(rules_.min, rules_.max) +
           " for H, or */n for H/n, and the jitter option to spread jobs out");
  }
  return items;
}

std::vector<unsigned> field_reader::expand(string_view item) const {
  const std::size_t slash = item.find('/');
  const bool has_step = slash != string_view::npos;
  const string_view span = item.substr(0, slash);
  auto [first, last] = read_range(span, has_step);
  if (has_step && !syntax_.steps_after_names && std::ranges::any_of(span, text::is_letter)) {
    refuse("the step follows a name, where Quartz ignores it; expected numbers before a step, or "
           "a list of names");
  }
  const unsigned step = has_step ? read_step(item.substr(slash + 1), span) : 1;

  if (first > last) {
    if (!rules_.cyclic)
      refuse("the range " + text::quote(span) + " runs backwards; expected the lower end first");
    if (step > 1 && !syntax_.wrapping_steps) {
      refuse("the range " + text::quote(span) +
             " wraps and has a step, which schedulers count in different ways; expected a list "
             "of values, or two ranges");
    }
    last += rules_.size();
  }

  std::vector<unsigned> values;
  for (unsigned member = first; member <= last; member += step)
    values.push_back(rules_.min + (member - rules_.min) % rules_.size());
  return values;
}

std::vector<unsigned> field_reader::expand_all() const {
  std::vector<unsigned> values;
  for (const string_view item : items())
    std::ranges::copy(expand(item), std::back_inserter(values));
  return values;
}

field_reader::range field_reader::read_range(string_view piece, bool has_step) const {
  if (piece == "*" || (piece == "?" && syntax_.question_mark_anywhere) ||
      (piece.empty() && syntax_.bare_steps))
    return {.first = rules_.monday_first ? rules_.min + 1 : rules_.min, .last = rules_.max};

  const std::size_t dash = piece.find('-');
  unsigned first = value(piece.substr(0, dash));
  if (dash == string_view::npos)
    return {.first = first, .last = has_step ? rules_.max : first};

  unsigned last = value(piece.substr(dash + 1));
  // Where Sunday has two numbers, a range may start or end on it without wrapping.
  if (rules_.monday_first && first == rules_.max)
    first = rules_.min;
  if (rules_.max_is_min && last == rules_.min && first > last)
    last = rules_.max;
  return {.first = first, .last = last};
}

unsigned field_reader::read_step(string_view piece, string_view span) const {
  if (syntax_.zero_steps && text::to_number(piece, 0, 0))
    return span.empty() || span == "*" ? 1 : longest_step;
  const bool may_be_long =
      syntax_.long_steps == long_step::anywhere ||
      (syntax_.long_steps == long_step::after_range && span.find('-') != string_view::npos);
  const auto step = text::to_number(piece, 1, longest_step);
  if (step && (*step <= rules_.size() || may_be_long))
    return *step;
  refuse_piece(piece, "step",
               bounds(1, rules_.size()) +
                   (step ? ", because a step starts again with its field (for a longer interval, "
                           "use schedule_at_fixed_rate)"
                         : ""));
}

std::optional<unsigned> field_reader::find_value(string_view piece) const {
  const auto name =
      std::ranges::find_if(rules_.names, [piece](string_view n) { return spells(piece, n); });
  if (name == rules_.names.end())
    return text::to_number(piece, rules_.min, rules_.max);
  const auto index = static_cast<unsigned>(name - rules_.names.begin());
  return index == 0 && rules_.monday_first ? rules_.max : rules_.min + index;
}

unsigned field_reader::value(string_view piece) const {
  if (const auto result = find_value(piece))
    return *result;
  refuse_piece(piece, "value", bounds(rules_.min, rules_.max) + std::string(rules_.also));
}

unsigned field_reader::number(string_view piece, string_view role, unsigned min,
                              unsigned max) const {
  if (const auto result = text::to_number(piece, min, max))
    return *result;
  refuse_piece(piece, role, bounds(min, max));
}

void field_reader::refuse(const std::string& reason) const {
  expression_.refuse("in the " + std::string(rules_.name) + " field " + text::quote(field_) + ", " +
                     reason);
}

void field_reader::refuse_piece(string_view piece, string_view role,
                                const std::string& allowed) const {
  const std::string fault = piece.empty()
                                ? "a " + std::string(role) + " is missing"
                                : text::quote(piece) + " is not a valid " + std::string(role);
  refuse(fault + "; expected " + allowed);
}

bool is_unrestricted(string_view field) {
  return std::ranges::any_of(text::split(field, ','), [](string_view item) {
    return text::remove_any_prefix(item, {"*", "?"}) &&
           (item.empty() || (text::remove_prefix(item, "/") && text::to_number(item, 1, 1)));
  });
}

} // namespace takt::detail
