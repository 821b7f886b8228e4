#pragma once

#include <takt/calendar.hpp>

#include <array>
#include <cstdint>
#include <string>
#include <string_view>

// All that differs between the dialects. Syntax that a scheduler lacks but that can have only one
// meaning, such as L in Kubernetes, is accepted in every dialect and does not appear here.
namespace takt::detail {

enum class presence : std::uint8_t { never, optional, always };

/// Which days match when both day fields say something.
enum class day_rule : std::uint8_t {
  either_unless_starred,      // both, if a field starts with * or is ?
  either_unless_unrestricted, // both, if a field has * or ? with no step
  both,
  only_one_field, // the other must be unrestricted
};

struct weekday_numbers {
  unsigned min; // Sunday
  unsigned max; // Saturday, or Sunday again
  /// `*` starts at Monday, and SUN is 7 except at the start of a range.
  bool monday_first = false;
};

/// Where a step may be larger than its field, and so leave only the first value.
enum class long_step : std::uint8_t { refused, after_range, anywhere };

struct item_syntax {
  long_step long_steps = long_step::refused;
  bool zero_steps = false;             // 5/0 and 5-9/0 are 5, and */0 is *
  bool wrapping_steps = false;         // 22-2/2 is 22, 0 and 2
  bool bare_steps = false;             // /5 is */5
  bool steps_after_names = true;       // JAN/3
  bool lone_l_is_saturday = false;     // in the weekday field
  bool question_mark_anywhere = false; // and not only as a whole day field
};

struct dialect_rules {
  cron_dialect dialect;
  std::string_view name;
  presence second_field;
  presence year_field = presence::never;
  std::string_view layout; // for messages
  weekday_numbers weekdays;
  day_rule days;
  item_syntax syntax;
  bool workday_skips_final_sunday = false;

  /// What a program passes to choose the dialect.
  [[nodiscard]] std::string argument() const { return "takt::cron_dialect::" + std::string(name); }
};

inline constexpr std::string_view crontab_layout =
    "5 fields (minute, hour, day of month, month, weekday), or 6 with the second first";

inline constexpr dialect_rules crontab_rules{.dialect = cron_dialect::crontab,
                                             .name = "crontab",
                                             .second_field = presence::optional,
                                             .layout = crontab_layout,
                                             .weekdays = {.min = 0, .max = 7},
                                             .days = day_rule::either_unless_starred,
                                             .syntax = {.long_steps = long_step::anywhere}};

inline constexpr dialect_rules kubernetes_rules{
    .dialect = cron_dialect::kubernetes,
    .name = "kubernetes",
    .second_field = presence::optional,
    .layout = crontab_layout,
    .weekdays = {.min = 0, .max = 6},
    .days = day_rule::either_unless_unrestricted,
    .syntax = {.long_steps = long_step::anywhere, .question_mark_anywhere = true}};

inline constexpr dialect_rules spring_rules{
    .dialect = cron_dialect::spring,
    .name = "spring",
    .second_field = presence::always,
    .layout = "6 fields (second, minute, hour, day of month, month, weekday)",
    .weekdays = {.min = 0, .max = 7, .monday_first = true},
    .days = day_rule::both,
    .syntax = {.long_steps = long_step::anywhere},
    .workday_skips_final_sunday = true};

inline constexpr item_syntax quartz_syntax{.long_steps = long_step::after_range,
                                           .zero_steps = true,
                                           .wrapping_steps = true,
                                           .bare_steps = true,
                                           .steps_after_names = false,
                                           .lone_l_is_saturday = true};

inline constexpr dialect_rules quartz_rules{
    .dialect = cron_dialect::quartz,
    .name = "quartz",
    .second_field = presence::always,
    .year_field = presence::optional,
    .layout = "6 fields (second, minute, hour, day of month, month, weekday), or 7 with a year",
    .weekdays = {.min = 1, .max = 7},
    .days = day_rule::only_one_field,
    .syntax = quartz_syntax};

inline constexpr dialect_rules aws_rules{
    .dialect = cron_dialect::aws,
    .name = "aws",
    .second_field = presence::never,
    .year_field = presence::always,
    .layout = "6 fields (minute, hour, day of month, month, weekday, year)",
    .weekdays = {.min = 1, .max = 7},
    .days = day_rule::only_one_field,
    .syntax = quartz_syntax};

inline constexpr std::array dialects{crontab_rules, kubernetes_rules, spring_rules, quartz_rules,
                                     aws_rules};

} // namespace takt::detail
