#include "text.hpp"

#include <takt/durable_error.hpp>

#include <boost/assert.hpp>

#include <algorithm>
#include <array>
#include <stdexcept>

namespace takt {

std::string_view to_string(durable_errc reason) noexcept {
  constexpr std::array<std::string_view, 16> descriptions{
      "unknown error",
      "there is no such job",
      "the store cannot be reached",
      "the store did not answer in time",
      "the store denied access",
      "the store is read-only",
      "the store is full",
      "the store is corrupt",
      "the store failed",
      "the stored format is newer than this release of takt",
      "the lease was lost",
      "the run was interrupted",
      "the run was skipped",
      "the schedules conflict",
      "the scheduler refused the run",
      "the trigger failed"};
  const auto index = static_cast<std::size_t>(reason);
  return descriptions[index < descriptions.size() ? index : 0];
}

namespace detail::durable {
namespace {

// Each zero stands for a digit.
constexpr std::string_view time_layout = "0000-00-00 00:00:00.000000";
constexpr std::size_t size_without_fraction = 19;

} // namespace

bool is_storable(std::string_view text, std::size_t limit) {
  return !text.empty() && to_valid_utf8(text, limit) == text;
}

void check_storable(std::string_view subject, std::string_view text, std::size_t limit) {
  if (is_storable(text, limit))
    return;
  const std::string problem = text.empty() ? "is empty"
                              : text.size() > limit
                                  ? "is longer than " + std::to_string(limit) + " bytes"
                                  : "has a NUL or a byte that is not UTF-8";
  throw std::invalid_argument("takt: " + std::string{subject} + ' ' + problem);
}

std::string format_time(store_time time) {
  BOOST_ASSERT(time >= store_time{} && time < end_of_time);
  const auto day = std::chrono::floor<std::chrono::days>(time);
  const std::chrono::year_month_day date{day};
  const std::chrono::hh_mm_ss clock{time - day};
  std::string text{time_layout};
  const auto put = [&](std::size_t end, std::int64_t value) {
    for (; value != 0; value /= 10)
      text[--end] = static_cast<char>('0' + value % 10);
  };
  put(4, static_cast<int>(date.year()));
  put(7, static_cast<unsigned>(date.month()));
  put(10, static_cast<unsigned>(date.day()));
  put(13, clock.hours().count());
  put(16, clock.minutes().count());
  put(19, clock.seconds().count());
  put(26, clock.subseconds().count());
  if (clock.subseconds().count() == 0)
    text.resize(size_without_fraction);
  return text;
}

std::optional<store_time> parse_time(std::string_view text) {
  if (text.ends_with('Z'))
    text.remove_suffix(1);
  const auto fits = [](char given, char wanted) {
    return wanted == '0' ? given >= '0' && given <= '9'
                         : given == wanted || (wanted == ' ' && given == 'T');
  };
  if (text.size() < size_without_fraction || text.size() > time_layout.size() ||
      !std::equal(text.begin(), text.end(), time_layout.begin(), fits))
    return std::nullopt;
  const auto number = [&](std::size_t first, std::size_t end) {
    int value = 0;
    for (std::size_t i = first; i < end; ++i)
      value = value * 10 + (i < text.size() ? text[i] - '0' : 0);
    return value;
  };
  const auto date = std::chrono::year{number(0, 4)} / number(5, 7) / number(8, 10);
  if (!date.ok() || number(0, 4) < 1970 || number(11, 13) > 23 || number(14, 16) > 59 ||
      number(17, 19) > 59)
    return std::nullopt;
  return std::chrono::sys_days{date} + std::chrono::hours{number(11, 13)} +
         std::chrono::minutes{number(14, 16)} + std::chrono::seconds{number(17, 19)} +
         std::chrono::microseconds{number(20, 26)};
}

} // namespace detail::durable
} // namespace takt
