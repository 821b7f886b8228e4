#pragma once

#include "zone/rules.hpp"

#include <filesystem>
#include <memory>
#include <string>
#include <string_view>
#include <vector>

// The system's time zone database: a tree of zone files, named after their zones.
namespace takt::detail {

/// The value of an environment variable, if it is set.
std::optional<std::string> environment(const char* variable);

/// `TZDIR`, or the usual place. Windows has no such place, so there it may be empty.
std::filesystem::path database_directory();

/// The zone in the file at `path`, which is absolute or relative to the database, or null if no
/// zone file is there. Each file is read once per process. Throws `bad_zone_file`.
std::shared_ptr<const zone_rules> read_zone(const std::filesystem::path& path);

/// `name` with each part in the letter case that it has in the database.
std::string respell_zone(std::string_view name);

/// The name of every zone in the database, sorted.
std::vector<std::string> zone_names();

} // namespace takt::detail
