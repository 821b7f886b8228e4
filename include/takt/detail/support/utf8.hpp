#pragma once

#include <algorithm>
#include <array>
#include <cstddef>
#include <string>
#include <string_view>

namespace takt::detail {

/// The size of the character at the front of `text`, or zero if that is NUL or not UTF-8.
inline std::size_t character_size(std::string_view text) {
  const auto lead = static_cast<unsigned char>(text.front());
  if (lead < 0x80)
    return lead == 0 ? 0 : 1;
  const std::size_t size = lead < 0xe0 ? 2 : lead < 0xf0 ? 3 : 4;
  if (lead < 0xc0 || lead > 0xf4 || text.size() < size)
    return 0;
  char32_t code = lead & (0x7fU >> size);
  for (const char byte : text.substr(1, size - 1)) {
    if ((byte & 0xc0) != 0x80)
      return 0;
    code = code << 6 | (static_cast<unsigned char>(byte) & 0x3fU);
  }
  constexpr std::array<char32_t, 3> least{0x80, 0x800, 0x10000};
  const bool is_surrogate = code >= 0xd800 && code < 0xe000;
  return code < least[size - 2] || code > 0x10ffff || is_surrogate ? 0 : size;
}

/// At most `limit` bytes of `text`, cut between characters, with U+FFFD for each NUL and each byte
/// that is not UTF-8.
inline std::string to_valid_utf8(std::string_view text, std::size_t limit = std::string::npos) {
  std::string result;
  while (!text.empty()) {
    const std::size_t size = character_size(text);
    const std::string_view character = size == 0 ? "\xef\xbf\xbd" : text.substr(0, size);
    if (result.size() + character.size() > limit)
      break;
    result += character;
    text.remove_prefix((std::max<std::size_t>)(size, 1));
  }
  return result;
}

} // namespace takt::detail
