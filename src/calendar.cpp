#include <takt/calendar.hpp>

#include "cron/description.hpp"
#include "cron/inference.hpp"
#include "cron/parser.hpp"
#include "cron/time_of_day.hpp"
#include "zone/format.hpp"
#include "zone/loader.hpp"
#include "zoned_search.hpp"

#include <algorithm>
#include <stdexcept>

namespace takt {
namespace {

const detail::dialect_rules& rules_of(cron_dialect dialect) {
  const auto rules = std::ranges::find(detail::dialects, dialect, &detail::dialect_rules::dialect);
  if (rules == detail::dialects.end())
    throw std::invalid_argument("takt: the dialect is not a value of cron_dialect");
  return *rules;
}

} // namespace

struct cron::state {
  state(const detail::cron_expression& source, std::string_view zone_name,
        std::optional<cron_dialect> dialect)
      : expression(source.text()),
        pattern(dialect ? parse_cron(source, rules_of(*dialect)) : infer_cron(source)),
        zone(detail::load_zone(zone_name)),
        dialect_name(dialect ? rules_of(*dialect).name : std::string_view{}) {
    // The parser has found a matching date, but the zone may skip the time on every such date.
    // Years that are over are no fault: a program must still start after its last run.
    const auto now = std::chrono::floor<std::chrono::seconds>(std::chrono::system_clock::now());
    if (!next_occurrence(pattern, *zone.rules,
                         pattern.years.empty() ? now : std::chrono::sys_seconds::min())) {
      source.refuse("it can never fire: clock changes in " + zone.name +
                    " skip every time that it matches; expected another hour, or a minute and "
                    "an hour that do not start with *");
    }
  }

  std::string expression;
  detail::cron_pattern pattern;
  detail::named_zone zone;
  std::string_view dialect_name; // Empty if the dialect was inferred.
};

cron::cron(std::string_view expression, std::string_view zone)
    : state_(
          std::make_shared<const state>(detail::cron_expression{expression}, zone, std::nullopt)) {}

cron::cron(std::string_view expression, std::string_view zone, cron_dialect dialect)
    : state_(std::make_shared<const state>(detail::cron_expression{expression}, zone, dialect)) {}

std::optional<std::chrono::sys_seconds> cron::next_after(std::chrono::sys_seconds after) const {
  return detail::next_occurrence(state_->pattern, *state_->zone.rules, after);
}

const std::string& cron::expression() const noexcept {
  return state_->expression;
}

const std::string& cron::zone() const noexcept {
  return state_->zone.name;
}

std::string cron::id() const {
  if (zone() == "local")
    throw std::invalid_argument("takt: a durable job cannot use the zone \"local\", which differs "
                                "from host to host; name the zone, such as Europe/Berlin");
  const std::string dialect{state_->dialect_name};
  return "cron " + expression() + ' ' + zone() + (dialect.empty() ? "" : " (" + dialect + ')');
}

std::string cron::describe() const {
  return detail::describe(state_->pattern) + ", " + detail::describe(state_->zone);
}

std::string cron::format_local(std::chrono::sys_seconds instant, std::string_view format) const {
  return detail::format_time(format, instant, *state_->zone.rules);
}

daily_at::daily_at(std::string_view time, std::string_view zone)
    : cron(detail::daily_expression(time), zone) {}

} // namespace takt
