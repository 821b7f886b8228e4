#pragma once

#include <chrono>
#include <cstdint>
#include <string>
#include <vector>

namespace takt::test {

/// What a zone file says. `bytes` writes it as `zic -b slim` would.
struct zone_file {
  struct period {
    std::chrono::sys_seconds begin; // not used for the first
    std::chrono::seconds offset;
    std::string abbreviation;
    bool daylight_saving = false;
  };

  std::vector<period> periods;
  std::string rule;
  char version = '2';
  std::size_t leap_seconds = 0;

  [[nodiscard]] std::string bytes() const {
    std::string times;
    std::string indices;
    std::string types;
    std::string names;
    for (std::size_t i = 0; i < periods.size(); ++i) {
      if (i > 0) {
        times += big_endian(periods[i].begin.time_since_epoch().count(), 8);
        indices += big_endian(i, 1);
      }
      types += big_endian(periods[i].offset.count(), 4) +
               big_endian(periods[i].daylight_saving, 1) + big_endian(names.size(), 1);
      names += periods[i].abbreviation + '\0';
    }
    return header(0, 0, 1, 1) + std::string(7, '\0') +
           header(leap_seconds, indices.size(), periods.size(), names.size()) + times + indices +
           types + names + std::string(12 * leap_seconds, '\0') + '\n' + rule + '\n';
  }

private:
  static std::string big_endian(auto value, int size) {
    std::string result;
    while (size-- > 0)
      result += static_cast<char>(static_cast<std::uint64_t>(value) >> (8 * size));
    return result;
  }

  [[nodiscard]] std::string header(std::size_t leaps, std::size_t times, std::size_t types,
                                   std::size_t characters) const {
    return std::string("TZif") + version + std::string(23, '\0') + big_endian(leaps, 4) +
           big_endian(times, 4) + big_endian(types, 4) + big_endian(characters, 4);
  }
};

} // namespace takt::test
