#include "cron/time_of_day.hpp"

#include "text.hpp"

namespace takt::detail {
namespace {

constexpr std::string_view time_subject = "time of day";

// Removes a trailing "am" or "pm", and returns the hour at which that half of the day starts.
std::optional<unsigned> remove_half_day(std::string_view& time) {
  for (const std::string_view suffix : {"am", "a.m.", "a.m", "pm", "p.m.", "p.m"}) {
    if (text::remove_suffix(time, suffix)) {
      text::remove_suffix(time, " ");
      return suffix.starts_with('a') ? 0 : 12;
    }
  }
  return std::nullopt;
}

// Chinese and Japanese input methods type a full-width colon.
std::string with_plain_colons(std::string time) {
  constexpr std::string_view wide = "\uff1a";
  for (auto at = time.find(wide); at != std::string::npos; at = time.find(wide))
    time.replace(at, wide.size(), ":");
  return time;
}

std::string_view expand_word(std::string_view time) {
  if (text::is_one_of(time, "noon,midday,12 noon,12:00 noon"))
    return "12:00";
  if (text::is_one_of(time, "midnight,12 midnight,12:00 midnight"))
    return "0:00";
  return time;
}

// The hour, and the minute and second if they are there. One time has one kind of separator, so
// that the 30 of "20:00.30" is not taken for seconds.
std::vector<std::string_view> split_time(std::string_view time) {
  std::string_view rest = time;
  const std::string_view hour = text::take_while(rest, text::is_digit);
  if (text::remove_any_prefix(rest, {"h ", "h", " h ", " h"}))
    return {hour, rest.empty() ? "00" : rest};
  if (text::remove_suffix(time, "h")) // as in "20:00 h"
    text::remove_suffix(time, " ");
  return text::split(time, time.find(':') != std::string_view::npos ? ':' : '.');
}

} // namespace

std::string daily_expression(std::string_view time) {
  text::check_size(time_subject, time);
  const std::string tidy = text::squeeze(time);
  const std::string plain = with_plain_colons(tidy);
  std::string_view digits = expand_word(plain);
  const auto half_day = remove_half_day(digits);
  const auto parts = split_time(digits);
  const auto is_number = [](auto part) { return std::ranges::all_of(part, text::is_digit); };
  // A lone "8" could be morning or evening.
  if (parts.size() > 3 || (parts.size() == 1 && !half_day) ||
      !std::ranges::all_of(parts, is_number))
    text::refuse(time_subject, tidy,
                 "expected a time such as 20:00, 20:00:30, 8pm, 8:30 am or noon, and nothing else "
                 "(the zone is an argument of its own)");

  const auto hour = half_day ? text::to_number(parts[0], 1, 12) : text::to_number(parts[0], 0, 23);
  if (!hour) {
    text::refuse(time_subject, tidy,
                 text::quote(parts[0]) + " is not a valid hour; expected " +
                     (half_day ? "1-12 with am or pm" : "0-23 (midnight is 0:00)"));
  }
  const auto sixtieths = [&](std::size_t index, const std::string& name) {
    if (index >= parts.size())
      return 0U;
    const auto value = text::to_number(parts[index], 0, 59);
    // "8:3" is as likely a slip for 8:30 as for 8:03.
    if (!value || parts[index].size() < 2) {
      text::refuse(time_subject, tidy,
                   text::quote(parts[index]) + " is not a valid " + name + "; expected 00-59");
    }
    return *value;
  };
  const unsigned minute = sixtieths(1, "minute");
  const unsigned second = sixtieths(2, "second");

  const std::string fields = std::to_string(minute) + ' ' +
                             std::to_string(half_day ? *half_day + *hour % 12 : *hour) + " * * *";
  return second == 0 ? fields : std::to_string(second) + ' ' + fields;
}

} // namespace takt::detail
