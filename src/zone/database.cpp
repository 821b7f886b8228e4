#include "zone/database.hpp"

#include "text.hpp"
#include "zone/tzif.hpp"

#include <algorithm>
#include <cstdlib>
#include <fstream>
#include <map>
#include <mutex>

namespace takt::detail {
namespace {

namespace fs = std::filesystem;

// Zone files have a few kilobytes, but TZ may name any file.
constexpr std::size_t max_file_size = 100'000;

// The first `limit` bytes of a file, or nothing if it is not a regular file that can be read.
std::string read_file(const fs::path& path, std::size_t limit) {
  if (std::error_code missing; !fs::is_regular_file(path, missing))
    return {};
  std::string contents(limit, '\0');
  std::ifstream file{path, std::ios::binary};
  file.read(contents.data(), std::ssize(contents));
  contents.resize(static_cast<std::size_t>(file.gcount()));
  return contents;
}

// These files lie among the zones, but are no place's time. "Factory" would act as UTC.
bool is_placeholder(const fs::path& name) {
  return name.filename() == "Factory" || name == "localtime" || name == "posixrules";
}

struct zone_cache {
  std::mutex mutex;
  std::map<fs::path, std::shared_ptr<const zone_rules>> zones;
};

} // namespace

std::optional<std::string> environment(const char* variable) {
  // NOLINTNEXTLINE(concurrency-mt-unsafe): takt never writes to the environment
  const char* const value = std::getenv(variable);
  return value != nullptr ? std::optional<std::string>{value} : std::nullopt;
}

fs::path database_directory() {
#ifdef _WIN32
  // The narrow environment is in a code page, which may be unable to spell the path.
  const wchar_t* const directory = ::_wgetenv(L"TZDIR");
  return directory != nullptr ? directory : L"";
#else
  const std::string directory = environment("TZDIR").value_or("");
  return directory.empty() ? "/usr/share/zoneinfo" : directory;
#endif
}

std::shared_ptr<const zone_rules> read_zone(const fs::path& path) {
  const fs::path directory = database_directory();
  if (is_placeholder(path) || (directory.empty() && path.is_relative()))
    return nullptr;
  const fs::path file = directory / path;

  // Never destroyed, because a pool's thread may make a cron while the program exits.
  static zone_cache& cache = *new zone_cache;
  const std::scoped_lock lock{cache.mutex};
  if (const auto found = cache.zones.find(file); found != cache.zones.end())
    return found->second;
  const std::string contents = read_file(file, max_file_size);
  if (!contents.starts_with(tzif_magic))
    return nullptr;
  // Windows and macOS open a file in any letter case, but a zone's name must not vary with the
  // host: durable jobs store it.
  if (path.is_relative() && path != respell_zone(path.generic_string()))
    return nullptr;
  auto zone = std::make_shared<const zone_rules>(parse_tzif(contents));
  cache.zones.emplace(file, zone);
  return zone;
}

std::string respell_zone(std::string_view name) {
  fs::path result;
  for (const std::string_view part : text::split(name, '/')) {
    fs::path spelling = part;
    std::error_code unreadable; // leaves the part as it is
    for (const auto& entry : fs::directory_iterator{database_directory() / result, unreadable}) {
      if (text::equals_ignoring_case(entry.path().filename().string(), part)) {
        spelling = entry.path().filename();
        if (spelling == part)
          break;
      }
    }
    result /= spelling;
  }
  return result.generic_string();
}

std::vector<std::string> zone_names() {
  const fs::path root = database_directory();
  std::vector<std::string> names;
  std::error_code unreadable; // ends the list
  for (fs::recursive_directory_iterator entry{root, unreadable}, end; entry != end;
       entry.increment(unreadable)) {
    const fs::path name = entry->path().lexically_relative(root);
    if (name == "posix" || name == "right") // copies of the whole tree
      entry.disable_recursion_pending();
    else if (!is_placeholder(name) && read_file(entry->path(), tzif_magic.size()) == tzif_magic)
      names.push_back(name.generic_string());
  }
  std::ranges::sort(names);
  return names;
}

} // namespace takt::detail
