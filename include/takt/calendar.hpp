#pragma once

#include <takt/detail/config.hpp>

#include <chrono>
#include <cstddef>
#include <cstdint>
#include <memory>
#include <optional>
#include <string>
#include <string_view>

namespace takt {

/// The scheduler that an expression was written for. They differ in their fields, in how they
/// number weekdays, and in what it means to restrict both day fields.
enum class cron_dialect : std::uint8_t {
  crontab,    ///< Vixie cron and cronie
  kubernetes, ///< CronJob, and Go's robfig/cron
  spring,     ///< `@Scheduled` and `CronExpression`
  quartz,     ///< Quartz Scheduler
  aws,        ///< Amazon EventBridge
};

/// A cron expression in a time zone: a trigger for `scheduler::schedule`. Link `takt::calendar`.
///
/// The value is immutable, so any thread may use it, and copies share one parsed expression.
/// docs/calendar.md has the syntax and the daylight-saving rule.
class cron {
public:
  /// The longest expression, time or zone name that is accepted, in bytes.
  static constexpr std::size_t max_text_size = 1024;

  /// `zone` is an IANA name such as "Europe/Berlin", an offset east of Greenwich such as "UTC+8",
  /// or "local" for the zone of this process.
  ///
  /// Throws `std::invalid_argument` for bad text, for a zone that cannot be loaded, for an
  /// expression that can never fire, and for one whose meaning depends on the dialect.
  cron(std::string_view expression, std::string_view zone);

  /// Reads `expression` as the scheduler named by `dialect` does. Daylight saving still follows
  /// takt's rule. Throws as the other constructor does, but no expression is ambiguous.
  cron(std::string_view expression, std::string_view zone, cron_dialect dialect);

  /// Moving copies, so that no cron is ever empty.
  cron(const cron&) = default;
  /// Likewise. Unlike the other members, it must not race with any other use of this object.
  cron& operator=(const cron&) = default;

  /// The first occurrence strictly later than `after`. Any argument is safe: occurrences lie in
  /// the years 1 to 9999, and past the last one the result is empty.
  [[nodiscard]] std::optional<std::chrono::sys_seconds>
  next_after(std::chrono::sys_seconds after) const;

  /// The expression as it was given, with one space between its fields.
  [[nodiscard]] const std::string& expression() const noexcept;

  /// The zone as the time zone database spells it, an offset such as "UTC+08:00", or "local".
  [[nodiscard]] const std::string& zone() const noexcept;

  /// Names the schedule in a durable job's record: "cron 30 2 * * * Europe/Berlin", and then the
  /// dialect in brackets if one was given. It is the same in every release.
  ///
  /// Throws `std::invalid_argument` for the zone "local", which differs from host to host.
  [[nodiscard]] std::string id() const;

  /// What the schedule means, as one line of English for people to read: "at 12:00 on the first
  /// Monday of each month, Europe/Berlin". The wording may change between versions.
  [[nodiscard]] std::string describe() const;

  /// What clocks in the zone show at `instant`, in a `strftime` format. The default gives text
  /// such as "2030-07-01 20:00:00 CEST".
  [[nodiscard]] std::string format_local(std::chrono::sys_seconds instant,
                                         std::string_view format = "%Y-%m-%d %H:%M:%S %Z") const;

private:
  struct state;
  std::shared_ptr<const state> state_;
};

/// The `cron` that fires once a day, at a local time. It adds no state: store it as a `cron`.
class daily_at : public cron {
public:
  /// `time` is a 24-hour time ("20:00", "7:30:15", "20h30"), a 12-hour time ("8pm", "8.30 a.m."),
  /// "noon" or "midnight".
  ///
  /// Throws `std::invalid_argument` for a bad time, and for a zone that cannot be loaded.
  daily_at(std::string_view time, std::string_view zone);
};

} // namespace takt
