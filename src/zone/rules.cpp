#include "zone/rules.hpp"

#include <boost/assert.hpp>

#include <algorithm>
#include <array>

namespace takt::detail {
namespace {

namespace chrono = std::chrono;
using namespace std::chrono_literals;
using chrono::local_seconds;
using chrono::sys_seconds;

// Dates and weekdays repeat after this long, and a POSIX rule with them.
constexpr chrono::years gregorian_cycle{400};

// Transitions are kept between these, which is wider than any search goes and keeps sums in range.
constexpr sys_seconds first_kept = chrono::sys_days{-1y / 1 / 1};
constexpr sys_seconds last_kept = chrono::sys_days{10'001y / 1 / 1};

} // namespace

zone_rules::zone_rules(local_time_type type)
    : begins_{sys_seconds::min()},
      entries_{{.type = std::move(type), .first_new_reading = local_seconds::min()}} {
  BOOST_ASSERT(chrono::abs(entries_.front().type.offset) < offset_limit);
}

zone_rules::zone_rules(local_time_type initial, std::span<const zone_transition> listed,
                       const posix_tz& future)
    : zone_rules(std::move(initial)) {
  BOOST_ASSERT(std::ranges::is_sorted(listed, {}, &zone_transition::instant));
  for (const auto& [instant, type] : listed)
    append(std::clamp(instant, first_kept, last_kept), type);
  if (future.daylight)
    append_cycle(future.standard, *future.daylight);
}

void zone_rules::append(sys_seconds begin, const local_time_type& type) {
  BOOST_ASSERT(chrono::abs(type.offset) < offset_limit);
  // This leaves no empty period. A rule for daylight saving all year ends it as it starts again.
  while (begins_.back() >= begin) {
    begins_.pop_back();
    entries_.pop_back();
  }
  const entry& previous = entries_.back();
  const local_seconds reached{begin.time_since_epoch() + previous.type.offset};
  entries_.push_back(
      {.type = type, .first_new_reading = std::max(reached, previous.first_new_reading)});
  begins_.push_back(begin);
}

void zone_rules::append_cycle(const local_time_type& standard,
                              const posix_tz::daylight_saving& daylight) {
  const sys_seconds last_listed = std::max(begins_.back(), first_kept);
  const chrono::year year_listed =
      chrono::year_month_day{chrono::floor<chrono::days>(last_listed)}.year();
  // A change may fall just outside its year, so there is a margin at both ends of the cycle.
  const chrono::years margin{3};
  const chrono::year end_year = year_listed + margin + gregorian_cycle;
  cycle_end_ = chrono::sys_days{end_year / 1 / 1};

  for (chrono::year year = year_listed - margin; year < end_year + margin; ++year) {
    const auto transition = [year](const yearly_change& change, const local_time_type& from,
                                   const local_time_type& to) {
      return zone_transition{sys_seconds{change.in(year).time_since_epoch() - from.offset}, to};
    };
    std::array changes{transition(daylight.start, standard, daylight.type),
                       transition(daylight.end, daylight.type, standard)};
    if (changes[1].instant < changes[0].instant)
      std::swap(changes[0], changes[1]);
    for (const auto& [instant, type] : changes) {
      if (instant > last_listed)
        append(instant, type);
    }
  }
}

zone_period zone_rules::period_at(sys_seconds instant) const {
  instant = std::min(instant, sys_seconds{chrono::seconds::max() / 2});
  const chrono::seconds shift =
      instant < cycle_end_ ? 0s : ((instant - cycle_end_) / gregorian_cycle + 1) * gregorian_cycle;
  const auto next = std::ranges::upper_bound(begins_, instant - shift);
  const auto index = static_cast<std::size_t>(next - begins_.begin()) - 1;
  const auto& [type, first_new_reading] = entries_[index];
  return {.begin = begins_[index] + shift,
          .end = next != begins_.end() ? *next + shift : sys_seconds::max(),
          .offset = type.offset,
          .first_new_reading = first_new_reading + shift,
          .abbreviation = type.abbreviation};
}

} // namespace takt::detail
