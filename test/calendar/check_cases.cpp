// Checks takt::cron against two tab-separated tables, each with a header line.
//
//   CASES    expression, zone, an instant, the instants that follow it (with commas between), ...
//   INVALID  an expression that must be refused, ...
//
// Instants are written as 2030-01-31T12:00:00Z.

#include "instants.hpp"

#include <fstream>
#include <iostream>
#include <vector>

namespace {

using row = std::vector<std::string>;

constexpr const char* iso_format = "%Y-%m-%dT%H:%M:%SZ";

row split(const std::string& text, char separator) {
  row parts;
  std::istringstream input{text + separator};
  for (std::string part; std::getline(input, part, separator);)
    parts.push_back(part);
  return parts;
}

void check_case(const row& columns) {
  if (columns.size() < 4)
    throw std::runtime_error("expected at least four columns");
  const takt::cron trigger{columns[0], columns[1]};
  auto after = takt::test::utc(columns[2], iso_format);
  for (const std::string& expected : split(columns[3], ',')) {
    const auto next = trigger.next_after(after);
    if (next != takt::test::utc(expected, iso_format)) {
      throw std::runtime_error("expected " + expected + ", got " +
                               (next ? trigger.format_local(*next, "%FT%T%z") : "nothing"));
    }
    after = *next;
  }
}

void check_invalid(const row& columns) {
  try {
    const takt::cron trigger{columns[0], "UTC"};
  } catch (const std::invalid_argument&) {
    return;
  }
  throw std::runtime_error("the expression was accepted");
}

bool check_table(const char* path, void (*check)(const row&)) {
  std::ifstream file{path};
  std::string line;
  if (!std::getline(file, line)) {
    std::cerr << path << ": cannot read a header line\n";
    return false;
  }
  int rows = 0;
  int right = 0;
  while (std::getline(file, line)) {
    ++rows;
    try {
      check(split(line, '\t'));
      ++right;
    } catch (const std::exception& error) {
      std::cerr << path << ':' << rows + 1 << ": " << error.what() << '\n';
    }
  }
  std::cout << path << ": " << right << " of " << rows << " rows right\n";
  return rows > 0 && right == rows;
}

} // namespace

int main(int argc, char** argv) {
  if (argc != 3) {
    std::cerr << "usage: check_cases CASES.tsv INVALID.tsv\n";
    return 2;
  }
  const bool cases_right = check_table(argv[1], check_case);
  const bool invalid_right = check_table(argv[2], check_invalid);
  return cases_right && invalid_right ? 0 : 1;
}
