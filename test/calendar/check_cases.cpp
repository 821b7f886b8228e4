// Checks takt::cron against tab-separated tables, each with a header line.
//
//   CASES    expression, zone, an instant, the instants that follow it (with commas between), ...
//   INVALID  an expression that must be refused, ...
//   REAL     expression, dialect, zone, an instant, the instants that follow it, ...
//
// Instants are written as 2030-01-31T12:00:00Z.

#include "dialects.hpp"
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

void require_columns(const row& columns, std::size_t count) {
  if (columns.size() < count)
    throw std::runtime_error("expected at least " + std::to_string(count) + " columns");
}

void check_runs(const takt::cron& trigger, const std::string& start, const std::string& runs) {
  auto after = takt::test::utc(start, iso_format);
  for (const std::string& expected : split(runs, ',')) {
    const auto next = trigger.next_after(after);
    if (next != takt::test::utc(expected, iso_format)) {
      throw std::runtime_error("expected " + expected + ", got " +
                               (next ? trigger.format_local(*next, "%FT%T%z") : "nothing"));
    }
    after = *next;
  }
}

void check_case(const row& columns) {
  require_columns(columns, 4);
  check_runs({columns[0], columns[1]}, columns[2], columns[3]);
}

void check_real(const row& columns) {
  require_columns(columns, 5);
  for (const auto& [name, dialect] : takt::test::dialects) {
    if (name == columns[1])
      return check_runs({columns[0], columns[2], dialect}, columns[3], columns[4]);
  }
  throw std::runtime_error("no dialect is named " + columns[1]);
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
  if (argc != 3 && argc != 4) {
    std::cerr << "usage: check_cases CASES.tsv INVALID.tsv [REAL.tsv]\n";
    return 2;
  }
  const bool cases_right = check_table(argv[1], check_case);
  const bool invalid_right = check_table(argv[2], check_invalid);
  const bool real_right = argc < 4 || check_table(argv[3], check_real);
  return cases_right && invalid_right && real_right ? 0 : 1;
}
