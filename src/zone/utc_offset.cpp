#include "zone/utc_offset.hpp"

#include "text.hpp"

namespace takt::detail {
namespace {

namespace chrono = std::chrono;
using namespace std::chrono_literals;

// Removes all that comes before the digits, and returns the sign as 1 or -1.
std::optional<int> remove_sign(std::string_view& name) {
  text::remove_any_prefix(name, {"UTC", "GMT", "UT"});
  text::remove_prefix(name, " ");
  if (text::remove_prefix(name, "+"))
    return 1;
  // Web pages write offsets with a minus sign or an en dash.
  if (text::remove_any_prefix(name, {"-", "\u2212", "\u2013"}))
    return -1;
  return std::nullopt;
}

std::string signed_hours(chrono::minutes offset) {
  return (offset < 0min ? '-' : '+') + text::two_digits(chrono::abs(offset) / 1h);
}

std::string minutes_past(chrono::minutes offset) {
  return text::two_digits((chrono::abs(offset) % 1h).count());
}

} // namespace

bool looks_like_offset(std::string_view name) {
  return remove_sign(name) || (!name.empty() && text::is_digit(name.front()));
}

bool has_posix_sign(std::string_view name) {
  return text::remove_any_prefix(name, {"Etc/GMT+", "Etc/GMT-"});
}

std::optional<chrono::minutes> parse_offset(std::string_view name) {
  const auto sign = remove_sign(name);
  text::remove_prefix(name, " ");
  const std::size_t colon = name.find(':');
  const std::string_view hh = name.substr(0, colon != std::string_view::npos ? colon : 2);
  name.remove_prefix(hh.size());
  const std::string_view mm = name.empty() ? "00" : name.substr(name.starts_with(':') ? 1 : 0);

  const auto hours = text::to_number(hh, 0, 18);
  const auto minutes = text::to_number(mm, 0, hours == 18U ? 0 : 59);
  if (!sign || !hours || !minutes || hh.size() > 2 || mm.size() != 2)
    return std::nullopt;
  return *sign * (chrono::hours{*hours} + chrono::minutes{*minutes});
}

std::string offset_name(chrono::minutes offset) {
  return "UTC" + signed_hours(offset) + ':' + minutes_past(offset);
}

local_time_type offset_type(chrono::minutes offset) {
  return {.offset = offset,
          .abbreviation = signed_hours(offset) + (offset % 1h == 0min ? "" : minutes_past(offset))};
}

} // namespace takt::detail
