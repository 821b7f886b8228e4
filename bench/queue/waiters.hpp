#pragma once

#include "taking_turns.hpp"

#include <ctime>

/// The whole process's CPU time for `work`, which may also sleep.
taking_turns::seconds cpu_time_of(auto work) {
  const std::clock_t start = std::clock();
  work();
  return taking_turns::seconds{static_cast<double>(std::clock() - start) / CLOCKS_PER_SEC};
}

void print_limiters(taking_turns::settings how);
void print_batches(taking_turns::settings how);
