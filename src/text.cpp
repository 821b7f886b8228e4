#include "text.hpp"

#include <takt/calendar.hpp>

#include <boost/assert.hpp>

#include <algorithm>
#include <charconv>
#include <stdexcept>

namespace takt::detail::text {
namespace {

// The size in bytes of the white space character that starts `input`, or zero. Unicode's spaces
// count, because they come along with text pasted from a web page or typed with an input method.
std::size_t space_size(std::string_view input) {
  for (const std::string_view space :
       {" ",      "\t",     "\n",     "\v",     "\f",     "\r",     "\u0085", "\u00a0", "\u1680",
        "\u2000", "\u2001", "\u2002", "\u2003", "\u2004", "\u2005", "\u2006", "\u2007", "\u2008",
        "\u2009", "\u200a", "\u2028", "\u2029", "\u202f", "\u205f", "\u3000"}) {
    if (input.front() == space.front() && input.starts_with(space))
      return space.size();
  }
  return 0;
}

char lower_case(char c) {
  return c >= 'A' && c <= 'Z' ? static_cast<char>(c - 'A' + 'a') : c;
}

} // namespace

void refuse(std::string_view subject, std::string_view input, std::string_view reason) {
  throw std::invalid_argument("takt: bad " + std::string(subject) + ' ' + quote(input) + ": " +
                              std::string(reason));
}

void check_size(std::string_view subject, std::string_view input) {
  if (input.size() > cron::max_text_size) {
    refuse(subject, std::string(input.substr(0, 20)) + "...",
           "it is " + std::to_string(input.size()) + " bytes long; the limit is " +
               std::to_string(cron::max_text_size));
  }
}

std::string quote(std::string_view input) {
  constexpr std::string_view hex = "0123456789abcdef";
  std::string result = "\"";
  for (const char c : input) {
    const auto byte = static_cast<unsigned char>(c);
    if (c == '"' || c == '\\')
      result += {'\\', c};
    else if (byte < ' ' || byte > '~')
      result += {'\\', 'x', hex[byte / 16U], hex[byte % 16U]};
    else
      result += c;
  }
  return result + '"';
}

std::string squeeze(std::string_view input) {
  std::string result;
  while (!input.empty()) {
    const std::size_t space = space_size(input);
    if (space == 0)
      result += input.front();
    else if (!result.empty() && result.back() != ' ')
      result += ' ';
    input.remove_prefix(std::max<std::size_t>(space, 1));
  }
  if (result.ends_with(' '))
    result.pop_back();
  return result;
}

std::vector<std::string_view> split(std::string_view input, char separator) {
  std::vector<std::string_view> parts;
  for (;;) {
    const std::size_t end = input.find(separator);
    parts.push_back(input.substr(0, end));
    if (end == std::string_view::npos)
      return parts;
    input.remove_prefix(end + 1);
  }
}

std::string to_lower(std::string_view input) {
  std::string result{input};
  std::ranges::transform(result, result.begin(), lower_case);
  return result;
}

bool equals_ignoring_case(std::string_view a, std::string_view b) {
  return std::ranges::equal(a, b, {}, lower_case, lower_case);
}

bool is_one_of(std::string_view input, std::string_view words) {
  return std::ranges::any_of(split(words, ','), [input](std::string_view word) {
    return equals_ignoring_case(input, word);
  });
}

bool remove_prefix(std::string_view& input, std::string_view prefix) {
  if (!equals_ignoring_case(input.substr(0, prefix.size()), prefix))
    return false;
  input.remove_prefix(prefix.size());
  return true;
}

bool remove_any_prefix(std::string_view& input, std::initializer_list<std::string_view> prefixes) {
  return std::ranges::any_of(prefixes,
                             [&](std::string_view prefix) { return remove_prefix(input, prefix); });
}

bool remove_suffix(std::string_view& input, std::string_view suffix) {
  if (input.size() < suffix.size() ||
      !equals_ignoring_case(input.substr(input.size() - suffix.size()), suffix))
    return false;
  input.remove_suffix(suffix.size());
  return true;
}

std::optional<unsigned> to_number(std::string_view input, unsigned min, unsigned max) {
  unsigned value = 0;
  const char* const last = input.data() + input.size();
  const auto [end, error] = std::from_chars(input.data(), input.data() + input.size(), value);
  if (error != std::errc{} || end != last || value < min || value > max)
    return std::nullopt;
  return value;
}

std::string two_digits(std::int64_t value) {
  BOOST_ASSERT(value >= 0 && value < 100);
  return {static_cast<char>('0' + value / 10), static_cast<char>('0' + value % 10)};
}

std::string join(std::span<const std::string> items, std::string_view conjunction) {
  std::string result;
  for (std::size_t i = 0; i < items.size(); ++i) {
    if (i > 0)
      result += i + 1 < items.size() ? ", " : ' ' + std::string(conjunction) + ' ';
    result += items[i];
  }
  return result;
}

} // namespace takt::detail::text
