// libFuzzer target for the two parsers, and for the search on whatever they accept.

#include "cron/parser.hpp"
#include "cron/search.hpp"
#include "cron/time_of_day.hpp"

#include <algorithm>
#include <cstdlib>
#include <stdexcept>

namespace {

using namespace std::chrono_literals;
namespace detail = takt::detail;

void require(bool condition) {
  if (!condition)
    std::abort();
}

// The result of `parse`, or nothing if it refused with a message that is safe to print.
template <class Result>
std::optional<Result> attempt(Result (*parse)(std::string_view), std::string_view text) {
  try {
    return parse(text);
  } catch (const std::invalid_argument& error) {
    require(std::ranges::all_of(std::string_view{error.what()},
                                [](char c) { return c >= ' ' && c <= '~'; }));
    return std::nullopt;
  }
}

// An accepted pattern fires, and a search that starts on a match stays there.
void check_fires(const detail::cron_pattern& pattern) {
  const std::chrono::local_seconds from = std::chrono::local_days{2096y / 2 / 29} + 12h + 30min;
  const auto match = detail::first_match(pattern, from);
  require(match && *match >= from);
  require(detail::first_match(pattern, *match) == match);
  require(detail::first_match(pattern, *match + 1s) > match);
}

} // namespace

extern "C" int LLVMFuzzerTestOneInput(const std::uint8_t* data, std::size_t size) {
  const std::string_view text{reinterpret_cast<const char*>(data), size};
  if (const auto pattern = attempt(detail::parse_cron, text))
    check_fires(*pattern);
  if (const auto expression = attempt(detail::daily_expression, text))
    check_fires(detail::parse_cron(*expression));
  return 0;
}
