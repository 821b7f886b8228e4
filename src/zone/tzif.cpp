#include "zone/tzif.hpp"

#include "text.hpp"

#include <boost/endian/conversion.hpp>

#include <cstdint>

namespace takt::detail {
namespace {

namespace chrono = std::chrono;

void require_intact(bool condition) {
  if (!condition)
    throw bad_zone_file("is damaged");
}

std::string_view take_bytes(std::string_view& input, std::uint64_t count) {
  require_intact(count <= input.size());
  const std::string_view bytes = input.substr(0, static_cast<std::size_t>(count));
  input.remove_prefix(bytes.size());
  return bytes;
}

template <class Integer>
Integer take(std::string_view& input) {
  return boost::endian::endian_load<Integer, sizeof(Integer), boost::endian::order::big>(
      reinterpret_cast<const unsigned char*>(take_bytes(input, sizeof(Integer)).data()));
}

// A header and the arrays that follow it, still as bytes.
struct data_block {
  char version;
  std::string_view times;
  std::string_view type_indices;
  std::string_view types;
  std::string_view abbreviations;
  std::string_view leap_seconds;
};

data_block take_block(std::string_view& input, std::uint64_t time_size) {
  require_intact(take_bytes(input, tzif_magic.size()) == tzif_magic);
  const char version = take_bytes(input, 16).front();
  const auto count = [&]() -> std::uint64_t { return take<std::uint32_t>(input); };
  const auto ut_indicators = count();
  const auto standard_indicators = count();
  const auto leap_seconds = count();
  const auto transitions = count();
  const auto types = count();
  const auto characters = count();
  const data_block block{.version = version,
                         .times = take_bytes(input, transitions * time_size),
                         .type_indices = take_bytes(input, transitions),
                         .types = take_bytes(input, types * 6),
                         .abbreviations = take_bytes(input, characters),
                         .leap_seconds = take_bytes(input, leap_seconds * (time_size + 4))};
  take_bytes(input, standard_indicators + ut_indicators);
  return block;
}

std::vector<local_time_type> read_types(data_block block) {
  std::vector<local_time_type> types;
  while (!block.types.empty()) {
    const chrono::seconds offset{take<std::int32_t>(block.types)};
    take_bytes(block.types, 1); // whether this is daylight saving time
    std::string_view abbreviation = block.abbreviations;
    take_bytes(abbreviation, take<std::uint8_t>(block.types));
    abbreviation = abbreviation.substr(0, abbreviation.find('\0'));
    require_intact(chrono::abs(offset) < offset_limit && is_abbreviation(abbreviation));
    types.push_back({.offset = offset, .abbreviation = std::string(abbreviation)});
  }
  require_intact(!types.empty());
  return types;
}

std::vector<zone_transition> read_transitions(data_block block,
                                              std::span<const local_time_type> types) {
  std::vector<zone_transition> transitions;
  while (!block.times.empty()) {
    const chrono::sys_seconds instant{chrono::seconds{take<std::int64_t>(block.times)}};
    const std::size_t type = take<std::uint8_t>(block.type_indices);
    require_intact(type < types.size() &&
                   (transitions.empty() || transitions.back().instant < instant));
    transitions.push_back({.instant = instant, .type = types[type]});
  }
  return transitions;
}

posix_tz read_footer(std::string_view footer) {
  const auto lines = text::split(footer, '\n');
  require_intact(lines.size() >= 3 && lines[0].empty());
  if (lines[1].empty())
    throw bad_zone_file("has no rule for the years after those that it lists");
  const auto rule = parse_posix_tz(lines[1]);
  require_intact(rule.has_value());
  return *rule;
}

} // namespace

zone_rules parse_tzif(std::string_view contents) {
  // The first block has 32-bit times. Every later version repeats it with 64-bit ones.
  if (take_block(contents, 4).version == '\0')
    throw bad_zone_file("is in the format of version 1, which has no rule for future years");
  const data_block block = take_block(contents, 8);
  if (!block.leap_seconds.empty())
    throw bad_zone_file("counts leap seconds, which the system clock does not");

  const auto types = read_types(block);
  const auto transitions = read_transitions(block, types);
  const posix_tz future = read_footer(contents);
  if (transitions.empty())
    return {future.standard, {}, future};
  const chrono::seconds last = transitions.back().type.offset;
  require_intact(last == future.standard.offset ||
                 (future.daylight && last == future.daylight->type.offset));
  return {types.front(), transitions, future};
}

} // namespace takt::detail
