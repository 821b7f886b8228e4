// libFuzzer target for the parsers of expressions (in every dialect, and in none), times of day,
// offsets and zone files, and for the search and the description of whatever they accept.

#include "cron/description.hpp"
#include "cron/inference.hpp"
#include "cron/parser.hpp"
#include "cron/search.hpp"
#include "cron/time_of_day.hpp"
#include "zone/tzif.hpp"
#include "zone/utc_offset.hpp"
#include "zone_file.hpp"
#include "zoned_search.hpp"

#include <algorithm>
#include <cstdlib>
#include <stdexcept>

namespace {

using namespace std::chrono_literals;
using namespace takt::detail;

void require(bool condition) {
  if (!condition)
    std::abort();
}

void require_printable(std::string_view text) {
  require(!text.empty() && std::ranges::all_of(text, [](char c) { return c >= ' ' && c <= '~'; }));
}

// The result of `parse`, or nothing if it refused with a message that is safe to print.
template <class Error = std::invalid_argument>
auto attempt(auto parse) -> std::optional<decltype(parse())> {
  try {
    return parse();
  } catch (const Error& error) {
    require_printable(error.what());
    return std::nullopt;
  }
}

// An accepted pattern fires, and a search that starts on a match stays there.
void check_pattern(const cron_pattern& pattern) {
  const std::chrono::year year = pattern.years.empty() ? 2096y : 1968y;
  const std::chrono::local_seconds from = std::chrono::local_days{year / 2 / 29} + 12h + 30min;
  const auto match = first_match(pattern, from);
  require(match && *match >= from);
  require(first_match(pattern, *match) == match);
  const auto next = first_match(pattern, *match + 1s);
  require(next ? next > match : !pattern.years.empty());
  require_printable(describe(pattern));
}

void fuzz_expression(std::string_view text) {
  const auto expression = attempt([&] { return cron_expression{text}; });
  if (!expression)
    return;
  bool has_a_dialect = false;
  for (const dialect_rules& dialect : dialects) {
    if (const auto pattern = attempt([&] { return parse_cron(*expression, dialect); })) {
      check_pattern(*pattern);
      has_a_dialect = true;
    }
  }
  require(!attempt([&] { return infer_cron(*expression); }) || has_a_dialect);
}

// A zone that loads has periods that hold their instants, and a daily job moves forward in it.
void fuzz_zone(const std::string& file) {
  const auto zone = attempt<bad_zone_file>([&] { return parse_tzif(file); });
  if (!zone)
    return;
  static const cron_pattern daily = infer_cron(cron_expression{"30 2 * * *"});
  for (const std::chrono::year year : {1y, 1970y, 2030y, 9000y}) {
    const std::chrono::sys_seconds instant = std::chrono::sys_days{year / 1 / 1};
    const zone_period period = zone->period_at(instant);
    require(period.begin <= instant && instant < period.end);
    require(next_occurrence(daily, *zone, instant) > instant);
  }
}

// Chance alone would seldom make a zone file. The input is tried as the rule of a good one, and
// as damage to it: where, and then the bytes to put there.
void fuzz_zone_files(std::string_view text) {
  takt::test::zone_file zone{.periods = {{{}, 0h, "LMT"}, {{}, 1h, "CET"}}, .rule = "CET-1"};
  std::string damaged = zone.bytes();
  if (!text.empty()) {
    const std::size_t position = static_cast<unsigned char>(text.front()) % damaged.size();
    fuzz_zone(damaged.replace(position, text.size() - 1, text.substr(1)));
  }
  zone.rule = text;
  fuzz_zone(zone.bytes());
}

} // namespace

extern "C" int LLVMFuzzerTestOneInput(const std::uint8_t* data, std::size_t size) {
  const std::string_view text{reinterpret_cast<const char*>(data), size};
  // Refusals are slow under the sanitizers, so each parser gets the input that it might accept.
  if (text.starts_with('@') || std::ranges::count(text, ' ') > 2) {
    fuzz_expression(text);
    return 0;
  }
  if (const auto expression = attempt([&] { return daily_expression(text); }))
    check_pattern(infer_cron(cron_expression{*expression}));
  if (const auto offset = parse_offset(text))
    require(parse_offset(offset_name(*offset)) == offset);
  fuzz_zone_files(text);
  return 0;
}
