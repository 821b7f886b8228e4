#pragma once

#include <takt/calendar.hpp>

#include <chrono>
#include <iomanip>
#include <sstream>
#include <stdexcept>
#include <string>

namespace takt::test {

/// Reads a time in UTC, written in `format`.
inline std::chrono::sys_seconds utc(const std::string& text,
                                    const char* format = "%Y-%m-%d %H:%M:%S") {
  std::tm fields{};
  std::istringstream input{text};
  if (!(input >> std::get_time(&fields, format)))
    throw std::runtime_error("not a time: " + text);
  using namespace std::chrono;
  return sys_days{year{1900 + fields.tm_year} / (1 + fields.tm_mon) / fields.tm_mday} +
         hours{fields.tm_hour} + minutes{fields.tm_min} + seconds{fields.tm_sec};
}

/// The next `count` occurrences, as the zone's clocks show them, separated by commas.
inline std::string upcoming(const cron& trigger, std::chrono::sys_seconds after, int count,
                            std::string_view format) {
  std::string result;
  for (int i = 0; i < count; ++i) {
    const auto next = trigger.next_after(after);
    result += (i == 0 ? "" : ", ") + (next ? trigger.format_local(*next, format) : "never");
    after = next.value_or(after);
  }
  return result;
}

/// The runs from just before Monday 1 January 2029 on, to tell whether two schedules are the same.
inline std::string first_runs(const cron& trigger, int count = 30,
                              std::string_view format = "%F %T") {
  return upcoming(trigger, utc("2028-12-31 23:59:59"), count, format);
}

} // namespace takt::test
