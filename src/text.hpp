#pragma once

#include <algorithm>
#include <cstdint>
#include <initializer_list>
#include <optional>
#include <span>
#include <string>
#include <string_view>
#include <vector>

// Reading text that a person typed, and writing text for one. Nothing here depends on the locale.
namespace takt::detail::text {

/// Throws `std::invalid_argument`: `takt: bad <subject> "<input>": <reason>`.
[[noreturn]] void refuse(std::string_view subject, std::string_view input, std::string_view reason);

/// Refuses input longer than `cron::max_text_size`, without repeating it in the message.
void check_size(std::string_view subject, std::string_view input);

/// `input` in double quotes. Bytes outside printable ASCII are escaped, which keeps a log line
/// whole and exposes look-alikes such as an en dash.
std::string quote(std::string_view input);

/// `input` without white space at its ends, and with one plain space for each run inside.
std::string squeeze(std::string_view input);

/// The parts between separators, empty ones included; so there is always at least one.
std::vector<std::string_view> split(std::string_view input, char separator);

constexpr bool is_digit(char c) {
  return c >= '0' && c <= '9';
}

constexpr bool is_letter(char c) {
  return (c >= 'a' && c <= 'z') || (c >= 'A' && c <= 'Z');
}

std::string to_lower(std::string_view input);

bool equals_ignoring_case(std::string_view a, std::string_view b);

/// Whether `input` is, in any letter case, one of `words`, which has commas between them.
bool is_one_of(std::string_view input, std::string_view words);

/// Removes and returns the characters at the front of `input` that satisfy `predicate`.
std::string_view take_while(std::string_view& input, auto predicate) {
  const std::string_view front{input.begin(), std::ranges::find_if_not(input, predicate)};
  input.remove_prefix(front.size());
  return front;
}

/// Removes `prefix`, in any letter case, if `input` starts with it.
bool remove_prefix(std::string_view& input, std::string_view prefix);

/// Removes the first of `prefixes` that `input` starts with.
bool remove_any_prefix(std::string_view& input, std::initializer_list<std::string_view> prefixes);

/// Removes `suffix`, in any letter case, if `input` ends with it.
bool remove_suffix(std::string_view& input, std::string_view suffix);

/// The value of `input`, if it is only digits and lies in [min, max].
std::optional<unsigned> to_number(std::string_view input, unsigned min, unsigned max);

/// A value from 0 to 99, as on a clock.
std::string two_digits(std::int64_t value);

/// "a, b and c", if `conjunction` is "and".
std::string join(std::span<const std::string> items, std::string_view conjunction);

} // namespace takt::detail::text
