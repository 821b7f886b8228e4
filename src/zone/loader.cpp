#include "zone/loader.hpp"

#include "text.hpp"
#include "zone/advice.hpp"
#include "zone/database.hpp"
#include "zone/tzif.hpp"
#include "zone/utc_offset.hpp"
#include "zone/windows_zone.hpp"

#include <algorithm>

namespace takt::detail {
namespace {

constexpr std::string_view zone_subject = "time zone";
constexpr std::string_view local_zone = "local";
constexpr const char* any_zone =
    "; expected an IANA name such as Europe/Berlin or UTC, an offset such as UTC+8, or \"local\"";
constexpr const char* set_tz = "; set TZ to an IANA name such as Europe/Berlin, or pass that name";

[[noreturn]] void refuse(std::string_view name, const std::string& reason) {
  text::refuse(zone_subject, name, reason);
}

named_zone fixed_zone(std::string_view name, local_time_type type) {
  return {.name = std::string(name), .rules = std::make_shared<const zone_rules>(std::move(type))};
}

// UTC must work where there is no database, as in many containers.
std::optional<named_zone> built_in_zone(std::string_view name) {
  for (const std::string_view known :
       {"UTC", "Etc/UTC", "GMT", "Etc/GMT", "GMT0", "GMT+0", "GMT-0"}) {
    if (text::equals_ignoring_case(name, known))
      return fixed_zone(known,
                        {.offset = {}, .abbreviation = known.ends_with("UTC") ? "UTC" : "GMT"});
  }
  return std::nullopt;
}

// `typed` is what the caller wrote to mean the file at `path`.
std::optional<named_zone> zone_file(const std::string& path, std::string_view typed) try {
  if (auto rules = read_zone(path))
    return named_zone{.name = path, .rules = std::move(rules)};
  return std::nullopt;
} catch (const bad_zone_file& fault) {
  refuse(typed, "the file " + text::quote((database_directory() / path).string()) + ' ' +
                    fault.what() + "; use an ordinary zone file, as the tzdata package has them");
}

// Without dots or a leading slash, a name stays inside the database.
bool is_well_formed(std::string_view name) {
  return std::ranges::all_of(text::split(name, '/'), [](std::string_view part) {
    return !part.empty() && std::ranges::all_of(part, [](char c) {
      return text::is_letter(c) || text::is_digit(c) || c == '_' || c == '+' || c == '-';
    });
  });
}

std::string missing_database() {
  const auto directory = database_directory();
#ifdef _WIN32
  const std::string remedy = "install the IANA one (the tzdata package of MSYS2, conda or pip) and "
                             "set TZDIR to its zoneinfo folder";
#else
  const std::string remedy = "install tzdata or set TZDIR";
#endif
  return "there is no time zone database" +
         (directory.empty() ? "" : " in " + text::quote(directory.string())) + "; " + remedy;
}

[[noreturn]] void refuse_unknown(std::string_view typed, bool well_formed) {
  const auto names = zone_names();
  const std::string directory = text::quote(database_directory().string());
  if (well_formed && names.empty())
    refuse(typed, missing_database() + ", or use UTC or an offset such as UTC+8");
  auto nearest = nearest_zones(typed, names);
  std::ranges::transform(nearest, nearest.begin(), text::quote);
  const bool is_path = typed.starts_with('/') || typed.find("./") != std::string_view::npos;
  refuse(typed,
         (well_formed ? "there is no such zone in " + directory
          : is_path   ? "it is not a zone name (paths are not allowed)"
                      : "it is not a zone name") +
             (nearest.empty() ? any_zone : "; try the IANA name " + text::join(nearest, "or")));
}

named_zone load_named(std::string_view typed) {
  std::string name{typed};
  std::ranges::replace(name, ' ', '_');
  const bool well_formed = is_well_formed(name);
  if (well_formed) {
    if (auto zone = zone_file(name, typed))
      return *std::move(zone);
    if (auto zone = zone_file(respell_zone(name), typed))
      return *std::move(zone);
  }
  refuse_unknown(typed, well_formed);
}

named_zone load_offset(std::string_view typed) {
  if (const auto offset = parse_offset(typed))
    return fixed_zone(offset_name(*offset), offset_type(*offset));
  refuse(typed, "it is not a valid offset; expected a sign and hours, with or without minutes, "
                "up to 18:00, such as UTC+8 or UTC-03:30");
}

// TZ means what it means to the C library: it may start with a colon, it may be a path, and an
// offset in it counts westwards.
std::optional<named_zone> process_zone(std::string_view tz) {
  text::remove_prefix(tz, ":");
  if (auto zone = built_in_zone(tz))
    return zone;
  if (auto zone = zone_file(std::string(tz), local_zone))
    return zone;
  if (const auto rule = parse_posix_tz(tz); rule && !rule->daylight)
    return fixed_zone(tz, rule->standard);
  return std::nullopt;
}

std::shared_ptr<const zone_rules> system_zone() {
#ifdef _WIN32
  if (auto rules = windows_zone())
    return rules;
  const std::string fault = "the zone that Windows is set to cannot be read";
#else
  if (const auto zone = zone_file("/etc/localtime", local_zone))
    return zone->rules;
  const std::string fault = "/etc/localtime cannot be read";
#endif
  refuse(local_zone, "TZ is not set and " + fault + set_tz);
}

named_zone load_local() {
  const auto tz = environment("TZ");
  if (!tz)
    return {.name = std::string(local_zone), .rules = system_zone()};
  if (const auto zone = process_zone(*tz))
    return {.name = std::string(local_zone), .rules = zone->rules};
  refuse(local_zone, "TZ is " + text::quote(*tz) +
                         (zone_names().empty() ? ", and " + missing_database()
                                               : std::string(", which is no known zone") + set_tz));
}

} // namespace

named_zone load_zone(std::string_view name) {
  text::check_size(zone_subject, name);
  const std::string tidy = text::squeeze(name);
  if (tidy.empty())
    refuse(tidy, std::string("it is empty") + any_zone);
  if (text::equals_ignoring_case(tidy, local_zone))
    return load_local();
  if (auto zone = built_in_zone(text::equals_ignoring_case(tidy, "Z") ? "UTC" : tidy))
    return *std::move(zone);
  if (looks_like_offset(tidy))
    return load_offset(tidy);
  // This comes before the database, whose "EST" and "MST" have no summer time.
  if (const auto zones = zones_for_abbreviation(tidy)) {
    refuse(tidy, "it does not say which place is meant, or whether to follow its daylight saving; "
                 "write the IANA name " +
                     *zones);
  }
  return load_named(tidy);
}

std::string describe(const named_zone& zone) {
  if (zone.name == local_zone)
    return "local time";
  if (!has_posix_sign(zone.name))
    return zone.name;
  const auto offset = std::chrono::floor<std::chrono::minutes>(zone.rules->period_at({}).offset);
  return zone.name + " (" + offset_name(offset) + ')';
}

} // namespace takt::detail
