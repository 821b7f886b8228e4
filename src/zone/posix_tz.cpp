#include "zone/posix_tz.hpp"

#include "text.hpp"

#include <algorithm>

namespace takt::detail {
namespace {

namespace chrono = std::chrono;
using namespace std::chrono_literals;

// Takes the parts of a rule from its front. A fault is remembered, and parsing goes on with a
// harmless value, so that the grammar below reads straight through.
class rule_reader {
public:
  explicit rule_reader(std::string_view rule) : rest_(rule) {}

  std::optional<posix_tz> read() {
    posix_tz rule{.standard = {.offset = {}, .abbreviation = abbreviation()}, .daylight = {}};
    rule.standard.offset = offset();
    if (!rest_.empty()) {
      local_time_type type{.offset = rule.standard.offset + 1h, .abbreviation = abbreviation()};
      if (!rest_.starts_with(','))
        type.offset = offset();
      require(type.offset < offset_limit);
      rule.daylight = {.type = std::move(type), .start = change(), .end = change()};
    }
    return well_formed_ && rest_.empty() ? std::optional{std::move(rule)} : std::nullopt;
  }

private:
  void require(bool condition) { well_formed_ = well_formed_ && condition; }
  bool skip(std::string_view symbol) { return text::remove_prefix(rest_, symbol); }

  unsigned number(unsigned min, unsigned max) {
    const auto value = text::to_number(text::take_while(rest_, text::is_digit), min, max);
    require(value.has_value());
    return value.value_or(min);
  }

  unsigned number_after(std::string_view symbol, unsigned min, unsigned max) {
    require(skip(symbol));
    return number(min, max);
  }

  std::string abbreviation() {
    const bool quoted = skip("<");
    const std::string_view name = quoted ? text::take_while(rest_, [](char c) { return c != '>'; })
                                         : text::take_while(rest_, text::is_letter);
    require(name.size() >= 3 && is_abbreviation(name) && (!quoted || skip(">")));
    return std::string(name);
  }

  chrono::seconds signed_time(unsigned max_hours) {
    const bool negative = !skip("+") && skip("-");
    chrono::seconds time = chrono::hours{number(0, max_hours)};
    if (skip(":"))
      time += chrono::minutes{number(0, 59)};
    if (skip(":"))
      time += chrono::seconds{number(0, 59)};
    return negative ? -time : time;
  }

  // POSIX counts westwards.
  chrono::seconds offset() { return -signed_time(offset_limit.count() - 1); }

  yearly_change change() {
    require(skip(","));
    return {.date = date(), .time = skip("/") ? signed_time(167) : 2h};
  }

  decltype(yearly_change::date) date() {
    if (skip("M")) {
      const chrono::month month{number(1, 12)};
      const unsigned week = number_after(".", 1, 5);
      const chrono::weekday weekday{number_after(".", 0, 6)};
      if (week == 5)
        return month / weekday[chrono::last];
      return month / weekday[week];
    }
    if (skip("J")) { // counts as in a common year
      const chrono::year_month_day day{chrono::sys_days{2001y / 1 / 1} +
                                       chrono::days{number(1, 365) - 1}};
      return day.month() / day.day();
    }
    return chrono::days{number(0, 365)};
  }

  std::string_view rest_;
  bool well_formed_ = true;
};

chrono::local_days date_in(chrono::year year, chrono::days since_new_year) {
  return chrono::local_days{year / 1 / 1} + since_new_year;
}

chrono::local_days date_in(chrono::year year, const auto& month_and_day) {
  return chrono::local_days{year / month_and_day};
}

} // namespace

chrono::local_seconds yearly_change::in(chrono::year year) const {
  return std::visit([year](const auto& day) { return date_in(year, day); }, date) + time;
}

std::optional<posix_tz> parse_posix_tz(std::string_view rule) {
  return rule_reader{rule}.read();
}

bool is_abbreviation(std::string_view name) {
  return std::ranges::all_of(
      name, [](char c) { return text::is_letter(c) || text::is_digit(c) || c == '+' || c == '-'; });
}

} // namespace takt::detail
