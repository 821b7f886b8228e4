// The rate limiter and the batches, beside the plain Asio code that they replace.

#include "waiters.hpp"

#include <cstdio>
#include <exception>

int main(int argc, char** argv) try {
  const taking_turns::settings how = taking_turns::begin_benchmark(argc, argv);
  std::printf("CPU nanoseconds, median of %zu. A gain above 1 is in takt's favour.\n\n",
              how.rounds);
  print_limiters(how);
  std::puts("");
  print_batches(how);
  return 0;
} catch (const std::exception& error) {
  std::fprintf(stderr, "waiters: %s\n", error.what());
  return 1;
}
