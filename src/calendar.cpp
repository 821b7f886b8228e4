#include <takt/calendar.hpp>

#include "cron/parser.hpp"
#include "cron/time_of_day.hpp"
#include "text.hpp"
#include "zone/format.hpp"
#include "zone/loader.hpp"
#include "zoned_search.hpp"

namespace takt {

struct cron::state {
  detail::cron_pattern pattern; // first, so that oversized text is refused before it is copied
  std::string expression;
  detail::named_zone zone;
};

cron::cron(std::string_view expression, std::string_view zone)
    : state_(std::make_shared<const state>(state{.pattern = detail::parse_cron(expression),
                                                 .expression = detail::text::squeeze(expression),
                                                 .zone = detail::load_zone(zone)})) {
  // The parser has found a matching date, but the zone may skip the time on every such date.
  if (!next_after(std::chrono::floor<std::chrono::seconds>(std::chrono::system_clock::now()))) {
    detail::text::refuse(detail::cron_subject, state_->expression,
                         "it can never fire: clock changes in " + state_->zone.name +
                             " skip every time that it matches; expected another hour, or a "
                             "minute and an hour that do not start with *");
  }
}

std::optional<std::chrono::sys_seconds> cron::next_after(std::chrono::sys_seconds after) const {
  return detail::next_occurrence(state_->pattern, *state_->zone.rules, after);
}

const std::string& cron::expression() const noexcept {
  return state_->expression;
}

const std::string& cron::zone() const noexcept {
  return state_->zone.name;
}

std::string cron::format_local(std::chrono::sys_seconds instant, std::string_view format) const {
  return detail::format_time(format, instant, *state_->zone.rules);
}

daily_at::daily_at(std::string_view time, std::string_view zone)
    : cron(detail::daily_expression(time), zone) {}

} // namespace takt
