#include "harness/harness.hpp"

#include <sys/resource.h>
#include <unistd.h>

#include <ctime>
#include <fstream>
#include <iostream>
#include <stdexcept>
#include <string>

namespace bench {

namespace {

double nanoseconds_each(duration total, std::uint64_t operations) {
  require(operations > 0, "something was measured");
  return static_cast<double>(total / 1ns) / static_cast<double>(operations);
}

} // namespace

void report(std::string_view figure, std::string_view unit, double value) {
  std::cout << figure << '\t' << unit << '\t' << value << '\n' << std::flush;
}

void report_percentile(std::string_view figure, std::vector<duration> samples, double fraction) {
  require(!samples.empty(), "there are samples");
  std::ranges::sort(samples);
  const auto rank = static_cast<std::size_t>(fraction * static_cast<double>(samples.size() - 1));
  report(figure, "us", std::chrono::duration<double, std::micro>{samples[rank]}.count());
}

void require(bool holds, const char* expectation) {
  if (!holds)
    throw std::runtime_error(std::string("expected that ") + expectation);
}

duration cpu_time() {
  timespec used{};
  clock_gettime(CLOCK_PROCESS_CPUTIME_ID, &used);
  return std::chrono::seconds{used.tv_sec} + std::chrono::nanoseconds{used.tv_nsec};
}

long sleeps() {
  rusage usage{};
  getrusage(RUSAGE_SELF, &usage);
  return usage.ru_nvcsw;
}

void stopwatch::report_cpu(std::uint64_t operations, std::string_view figure) const {
  report(figure, "ns", nanoseconds_each(cpu_time() - cpu_, operations));
}

void stopwatch::report_cpu_and_elapsed(std::uint64_t operations) const {
  const duration elapsed = clock::now() - start_;
  report_cpu(operations);
  report("elapsed", "ns", nanoseconds_each(elapsed, operations));
}

void memory_gauge::report_per(std::size_t objects, std::string_view figure) const {
  report(figure, "bytes", bytes() / static_cast<double>(objects));
}

double memory_gauge::resident_bytes() {
  std::ifstream pages{"/proc/self/statm"};
  double mapped = 0;
  double resident = 0;
  double from_files = 0; // Code that is paged in belongs to no task.
  require(static_cast<bool>(pages >> mapped >> resident >> from_files),
          "/proc/self/statm can be read");
  return (resident - from_files) * static_cast<double>(sysconf(_SC_PAGESIZE));
}

} // namespace bench
