#pragma once

#include <optional>
#include <string>
#include <string_view>
#include <vector>

// Reading text that a person typed. Nothing here depends on the locale.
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

bool equals_ignoring_case(std::string_view a, std::string_view b);

/// Removes `suffix`, in any letter case, if `input` ends with it.
bool remove_suffix(std::string_view& input, std::string_view suffix);

/// The value of `input`, if it is only digits and lies in [min, max].
std::optional<unsigned> to_number(std::string_view input, unsigned min, unsigned max);

} // namespace takt::detail::text
