#pragma once

#include "zone/posix_tz.hpp"

#include <chrono>
#include <span>
#include <string_view>
#include <vector>

namespace takt::detail {

struct zone_transition {
  std::chrono::sys_seconds instant;
  local_time_type type;
};

/// The time from one transition of a zone to the next.
struct zone_period {
  std::chrono::sys_seconds begin;
  std::chrono::sys_seconds end;
  std::chrono::seconds offset;
  /// The clocks had shown or skipped every reading before this one when the period began.
  std::chrono::local_seconds first_new_reading;
  std::string_view abbreviation;

  [[nodiscard]] std::chrono::local_seconds reading_at(std::chrono::sys_seconds instant) const {
    return std::chrono::local_seconds{instant.time_since_epoch() + offset};
  }

  [[nodiscard]] std::chrono::sys_seconds instant_of(std::chrono::local_seconds reading) const {
    return std::chrono::sys_seconds{reading.time_since_epoch() - offset};
  }
};

/// A zone's offset at every instant. Immutable.
class zone_rules {
public:
  /// A zone whose clocks never change.
  explicit zone_rules(local_time_type type);

  /// `initial` holds until the first of `listed`, which must be in order. `future` gives the
  /// transitions after the last.
  zone_rules(local_time_type initial, std::span<const zone_transition> listed,
             const posix_tz& future);

  /// Any instant is safe. The result refers to this object.
  [[nodiscard]] zone_period period_at(std::chrono::sys_seconds instant) const;

private:
  struct entry {
    local_time_type type;
    std::chrono::local_seconds first_new_reading;
  };

  void append(std::chrono::sys_seconds begin, const local_time_type& type);
  void append_cycle(const local_time_type& standard, const posix_tz::daylight_saving& daylight);

  // One element for each period. The instants are kept apart, to make searching them quick.
  std::vector<std::chrono::sys_seconds> begins_;
  std::vector<entry> entries_;
  // From here on, each period repeats the one that came 400 years earlier.
  std::chrono::sys_seconds cycle_end_ = std::chrono::sys_seconds::max();
};

} // namespace takt::detail
