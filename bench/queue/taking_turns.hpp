#pragma once

// Times the contenders of one row of a table in turns, so that a noisy machine slows them alike.

#include <algorithm>
#include <chrono>
#include <cstddef>
#include <cstdint>
#include <cstdio>
#include <functional>
#include <stdexcept>
#include <string_view>
#include <thread>
#include <vector>

namespace taking_turns {

using seconds = std::chrono::duration<double>;

/// Does so many operations, and returns their cost. Empty for a peer that lacks them.
using contender = std::function<seconds(std::uint64_t count)>;

struct settings {
  std::size_t rounds;
  seconds run_time;
};

inline settings begin_benchmark(int argc, char** argv) {
  const bool quick = argc == 2 && argv[1] == std::string_view{"--quick"};
  if (argc > 1 && !quick)
    throw std::invalid_argument("the only option is --quick");
  std::thread{[] {}}.join(); // The C library skips atomics until a process has had a second thread.
  return quick ? settings{1, seconds{0.001}} : settings{7, seconds{0.03}};
}

/// Ends a row with the median nanoseconds per operation, and each peer's ratio to the first, takt.
inline void print_figures(const std::vector<contender>& row, std::uint64_t least, settings how) {
  // Their speeds differ a hundredfold, so each gets its own count.
  std::vector<std::uint64_t> counts(row.size(), least);
  for (std::size_t i = 0; i < row.size(); ++i)
    while (row[i] && row[i](counts[i]) < how.run_time / 2)
      counts[i] *= 2;

  std::vector<std::vector<double>> samples(row.size());
  for (std::size_t round = 0; round < how.rounds; ++round)
    for (std::size_t i = 0; i < row.size(); ++i)
      if (row[i])
        samples[i].push_back(row[i](counts[i]).count() * 1e9 / static_cast<double>(counts[i]));

  for (std::vector<double>& each : samples) {
    std::ranges::sort(each);
    const std::size_t middle = how.rounds / 2;
    if (each.empty())
      std::printf(" | |");
    else if (&each == samples.data())
      std::printf(" %.1f |", each[middle]);
    else
      std::printf(" %.1f | %.2fx |", each[middle], each[middle] / samples[0][middle]);
  }
  std::puts("");
  std::fflush(stdout);
}

} // namespace taking_turns
