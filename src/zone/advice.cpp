#include "zone/advice.hpp"

#include "text.hpp"
#include "zone/utc_offset.hpp"

#include <algorithm>
#include <array>
#include <numeric>

namespace takt::detail {
namespace {

using std::string_view;

struct abbreviated_zone {
  string_view spellings; // with commas between
  string_view zone;
  string_view offset;
};

// "CET", "EET", "WET" and "HST" are absent: the database has them, with their regions' own rules.
constexpr auto abbreviated_zones = std::to_array<abbreviated_zone>({
    {"EST,ET,Eastern,Eastern Time,Eastern Standard Time", "America/New_York", "UTC-5"},
    {"EDT,Eastern Daylight Time", "America/New_York", "UTC-4"},
    {"CST,CT,Central,Central Time,Central Standard Time", "America/Chicago", "UTC-6"},
    {"CDT,Central Daylight Time", "America/Chicago", "UTC-5"},
    {"MST,MT,Mountain,Mountain Time,Mountain Standard Time", "America/Denver", "UTC-7"},
    {"MST", "America/Phoenix", "UTC-7"},
    {"MDT,Mountain Daylight Time", "America/Denver", "UTC-6"},
    {"PST,PT,Pacific,Pacific Time,Pacific Standard Time", "America/Los_Angeles", "UTC-8"},
    {"PDT,Pacific Daylight Time", "America/Los_Angeles", "UTC-7"},
    {"AKST", "America/Anchorage", "UTC-9"},
    {"AST", "America/Halifax", "UTC-4"},
    {"AST", "Asia/Riyadh", "UTC+3"},
    {"BRT", "America/Sao_Paulo", "UTC-3"},
    {"GMT Standard Time", "Europe/London", "UTC+0"},
    {"BST,British Summer Time", "Europe/London", "UTC+1"},
    {"MEZ,Central European Time,W. Europe Standard Time", "Europe/Berlin", "UTC+1"},
    {"CEST,MESZ", "Europe/Berlin", "UTC+2"},
    {"EEST", "Europe/Athens", "UTC+3"},
    {"MSK", "Europe/Moscow", "UTC+3"},
    {"SAST", "Africa/Johannesburg", "UTC+2"},
    {"IST,India Standard Time", "Asia/Kolkata", "UTC+5:30"},
    {"IST", "Asia/Jerusalem", "UTC+2"},
    {"IST", "Europe/Dublin", "UTC+1"},
    {"CST,China Standard Time", "Asia/Shanghai", "UTC+8"},
    {"HKT", "Asia/Hong_Kong", "UTC+8"},
    {"SGT", "Asia/Singapore", "UTC+8"},
    {"JST,Tokyo Standard Time", "Asia/Tokyo", "UTC+9"},
    {"KST", "Asia/Seoul", "UTC+9"},
    {"AEST", "Australia/Sydney", "UTC+10"},
    {"AEDT", "Australia/Sydney", "UTC+11"},
    {"NZST", "Pacific/Auckland", "UTC+12"},
    {"NZDT", "Pacific/Auckland", "UTC+13"},
});

// Places that people expect to have a zone of their own.
constexpr auto other_places = std::to_array<std::pair<string_view, string_view>>({
    {"beijing", "Asia/Shanghai"},
    {"china", "Asia/Shanghai"},
    {"delhi", "Asia/Kolkata"},
    {"newdelhi", "Asia/Kolkata"},
    {"mumbai", "Asia/Kolkata"},
    {"india", "Asia/Kolkata"},
    {"sanfrancisco", "America/Los_Angeles"},
    {"seattle", "America/Los_Angeles"},
    {"washington", "America/New_York"},
});

// Leaves out the differences that say nothing of which zone is meant.
std::string fold(string_view name) {
  std::string result = text::to_lower(name);
  std::erase_if(result, [](char c) { return c == ' ' || c == '_'; });
  std::ranges::replace(result, '\\', '/');
  return result;
}

string_view city_of(string_view name) {
  return text::split(name, '/').back();
}

// How many letters must be inserted, removed, replaced or swapped with a neighbour.
std::size_t edit_distance(string_view a, string_view b) {
  std::vector<std::size_t> row(b.size() + 1);
  std::iota(row.begin(), row.end(), std::size_t{0});
  auto above = row;
  auto two_above = row;
  for (std::size_t i = 1; i <= a.size(); ++i) {
    two_above.swap(above);
    above.swap(row);
    row[0] = i;
    for (std::size_t j = 1; j <= b.size(); ++j) {
      const std::size_t replaced = above[j - 1] + (a[i - 1] == b[j - 1] ? 0 : 1);
      row[j] = std::min({above[j] + 1, row[j - 1] + 1, replaced});
      if (i > 1 && j > 1 && a[i - 1] == b[j - 2] && a[i - 2] == b[j - 1])
        row[j] = std::min(row[j], two_above[j - 2] + 1);
    }
  }
  return row.back();
}

} // namespace

std::optional<std::string> zones_for_abbreviation(string_view name) {
  std::string advice;
  for (const auto& [spellings, zone, offset] : abbreviated_zones) {
    if (text::is_one_of(name, spellings)) {
      advice.append(advice.empty() ? "" : ", or ").append(zone);
      advice.append(" (or the fixed offset ").append(offset).append(")");
    }
  }
  return advice.empty() ? std::nullopt : std::optional{advice};
}

std::vector<std::string> nearest_zones(string_view typed, std::span<const std::string> names) {
  const std::string wanted = fold(typed);
  const string_view city = city_of(wanted);
  for (const auto& [place, zone] : other_places) {
    if (place == city)
      return {std::string(zone)};
  }

  // The city counts most, because the region is often left out, or is the wrong one.
  using distance = std::pair<std::size_t, std::size_t>;
  const std::size_t tolerance = std::min<std::size_t>(city.size() / 3, 3);
  std::vector<std::pair<distance, std::string>> close;
  for (const std::string& name : names) {
    const std::string folded = fold(name);
    const std::size_t edits = edit_distance(city, city_of(folded));
    if (edits <= tolerance && !zones_for_abbreviation(name) && !has_posix_sign(name))
      close.emplace_back(distance{edits, edit_distance(wanted, folded)}, name);
  }
  std::ranges::sort(close);

  std::vector<std::string> nearest;
  for (const auto& [how_far, name] : close) {
    if (nearest.size() < 3 && how_far.first == close.front().first.first)
      nearest.push_back(name);
  }
  return nearest;
}

} // namespace takt::detail
