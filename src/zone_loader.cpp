#include "zone_loader.hpp"

#include "text.hpp"

#include <algorithm>
#include <cstdlib>
#include <filesystem>

namespace takt::detail {
namespace {

namespace fs = std::filesystem;

constexpr std::string_view zone_subject = "time zone";

[[noreturn]] void refuse(std::string_view name, const std::string& reason) {
  text::refuse(zone_subject, name,
               reason + "; expected an IANA name such as Europe/Berlin or UTC, or \"local\"");
}

const char* environment(const char* variable) {
  return std::getenv(variable); // NOLINT(concurrency-mt-unsafe): takt never writes to it
}

// Where cctz looks for zones.
fs::path database_directory() {
  const char* const directory = environment("TZDIR");
  return directory != nullptr && *directory != '\0' ? directory : "/usr/share/zoneinfo";
}

// cctz opens any path that it is given. Without dots or a leading slash, a name stays inside the
// database; without colons, it cannot be one of cctz's own prefixes such as "file:".
bool is_well_formed(std::string_view name) {
  constexpr std::string_view allowed =
      "ABCDEFGHIJKLMNOPQRSTUVWXYZabcdefghijklmnopqrstuvwxyz0123456789_+-";
  return std::ranges::all_of(text::split(name, '/'), [&](std::string_view part) {
    return !part.empty() && part.find_first_not_of(allowed) == std::string_view::npos;
  });
}

std::optional<named_zone> try_load(const std::string& name) {
  // These files lie among the zones, but are no place's time. "Factory" would act as UTC.
  if (name.ends_with("Factory") || name == "localtime" || name == "posixrules")
    return std::nullopt;
  named_zone zone{.name = name, .rules = {}};
  if (!cctz::load_time_zone(name, &zone.rules))
    return std::nullopt;
  return zone;
}

// `name` with each part in the letter case that it has in the database.
std::string respell(std::string_view name) {
  fs::path result;
  for (const std::string_view part : text::split(name, '/')) {
    fs::path spelling = part;
    std::error_code unreadable; // leaves the part as it is
    for (const auto& entry : fs::directory_iterator{database_directory() / result, unreadable}) {
      if (text::equals_ignoring_case(entry.path().filename().string(), part))
        spelling = entry.path().filename();
    }
    result /= spelling;
  }
  return result.generic_string();
}

// As for the C library, TZ may start with a colon and may be a path: it is the operator's word.
named_zone load_local() {
  const char* const tz = environment("TZ");
  std::string source = tz != nullptr ? tz : "/etc/localtime";
  if (source.starts_with(':'))
    source.erase(0, 1);
  if (const auto zone = try_load(source))
    return {.name = "local", .rules = zone->rules};
  text::refuse(zone_subject, "local",
               (tz != nullptr ? "TZ is " + text::quote(tz) + ", which is no known zone"
                              : "TZ is not set and /etc/localtime cannot be read") +
                   "; set TZ to an IANA name such as Europe/Berlin, or pass that name");
}

} // namespace

named_zone load_zone(std::string_view name) {
  text::check_size(zone_subject, name);
  const std::string tidy = text::squeeze(name);
  if (tidy.empty())
    refuse(tidy, "it is empty");
  if (text::equals_ignoring_case(tidy, "local"))
    return load_local();
  if (!is_well_formed(tidy))
    refuse(tidy, "it is not a zone name (paths, offsets and spaces are not allowed)");
  if (auto zone = try_load(tidy))
    return *std::move(zone);
  if (auto zone = try_load(respell(tidy)))
    return *std::move(zone);
  refuse(tidy, "there is no such zone in " + text::quote(database_directory().string()));
}

} // namespace takt::detail
