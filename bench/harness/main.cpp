// Runs one cell of the benchmark with one implementation, so that each starts from a fresh heap.
// A cell is a workload and a size, such as churn/1M. run.py runs them all and compares.

#include "harness/harness.hpp"

#include <charconv>
#include <cstdlib>
#include <exception>
#include <iostream>
#include <map>
#include <stdexcept>
#include <string>
#include <thread>

namespace bench {

namespace {

using words = std::vector<std::string_view>;

/// One table. The others are compared with its first implementation.
struct group {
  std::string_view name;
  std::string_view implementations;
  words cells;
};

/// Sizes that are not listed here can be run too.
std::vector<group> catalogue() {
  return {
      {"headline",
       "takt,asio,jdk,netty,libevent,libuv,libev",
       {"churn/1k", "churn/1M", "reset/1k", "reset/1M", "fire/10k", "fire/1M", "periodic/1k",
        "periodic/100k", "memory/1M", "late/0", "late/1M"}},
      {"watchdog",
       "watchdog,asio,jdk,netty,libevent,libev",
       {"churn/1k", "churn/1M", "reset/1k", "reset/1M", "fire/10k", "fire/1M", "memory/1M"}},
      {"timer",
       "timer,steady_timer",
       {"churn/100", "churn/1k", "churn/1M", "reset/100", "reset/1k", "reset/1M", "fire/100",
        "fire/10k", "fire/1M", "periodic/100", "periodic/1k", "periodic/100k", "memory/1M",
        "churn-spread/100k", "churn-two-threads/10k", "churn-scope/10k", "periodic-scope/10k"}},
      {"slack", "slack,libevent", {"fire/10k", "periodic/1k"}},
      {"lateness", "takt,slack,watchdog,timer,asio,libevent,libev", {"fire-lateness/10k"}},
      {"mixes",
       "watchdog,takt,asio",
       {"churn-distant/1k", "reset-distant/1k", "churn-spread/100k", "reset-either-way/100k",
        "reset-mixed/10k", "churn-two-threads/10k", "reset-two-threads/1k", "churn-scope/10k",
        "reset-scope/10k", "reset-scope/300k", "fire-scope/100k", "idle/10k"}},
      {"echo", "watchdog,takt,asio,deadline", {"echo/10k", "echo-pipelined/10k"}},
      {"sizes",
       "takt,asio",
       {"churn/1", "churn/100", "reset/1", "reset/100", "fire/1", "fire/100", "periodic/1",
        "periodic/100", "churn-distant/10M", "fire/10M", "memory/10M"}},
      {"deadlines",
       "takt,asio",
       {"churn-identical/100k", "churn-descending/100k", "fire-crowded/100k", "fire-identical/100k",
        "fire-descending/100k"}},
      {"bodies",
       "takt,asio",
       {"churn-64-bytes/10k", "churn-256-bytes/10k", "memory-64-bytes/100k",
        "memory-256-bytes/100k", "churn-result/10k", "fire-result/100k", "fire-hooks/100k",
        "fire-coroutine/100k", "periodic-coroutine/10k"}},
      {"threads",
       "takt,asio",
       {"churn-pool/10k", "fire-pool/100k", "submit/1", "submit/1k", "submit-two-threads/1",
        "submit-two-threads/1k"}},
      {"servers",
       "takt,asio",
       {"periodic-scope/10k", "fire-sleep/100k", "periodic-sleep/10k", "cancel-after/1k"}},
      {"memory", "takt,asio", {"memory-churn/100k", "memory-bursts/100k"}},
      {"calendar", "takt", {"cron-everyday/1k", "cron-rarest/1k", "cron-tasks/100k"}},
  };
}

/// By workload, then by implementation.
auto& registry() {
  static std::map<std::string_view, std::map<std::string_view, workload>> known;
  return known;
}

std::string_view workload_of(std::string_view cell) {
  return cell.substr(0, cell.find('/'));
}

std::size_t size_of(std::string_view cell) {
  const std::string_view text = cell.substr(cell.find('/') + 1);
  std::uint32_t count = 0;
  const auto [rest, error] = std::from_chars(text.data(), text.data() + text.size(), count);
  const std::string_view suffix{rest, text.data() + text.size()};
  if (error != std::errc{} || !(suffix.empty() || suffix == "k" || suffix == "M"))
    throw std::invalid_argument("a cell ends in a size, such as /100, /10k or /1M");
  if (count == 0 && workload_of(cell) != "late")
    throw std::invalid_argument("the size must be positive");
  return count * std::size_t{suffix == "M" ? 1'000'000U : suffix == "k" ? 1'000U : 1U};
}

void list() {
  for (const auto& [name, implementations, cells] : catalogue())
    for (const std::string_view cell : cells) {
      std::cout << name << ' ' << cell << ' ' << implementations;
      for (const auto& offer : registry()[workload_of(cell)])
        std::cout << ' ' << offer.first;
      std::cout << '\n';
    }
}

void run(std::string_view cell, std::string_view name, bool quick) {
  const workload measure = registry()[workload_of(cell)][name];
  if (!measure)
    throw std::invalid_argument("no such workload for this implementation; see --list");
  const std::size_t n = size_of(cell);

  // The C library skips atomic instructions until a process has had a second thread.
  std::thread{[] {}}.join();
  measure({.n = quick ? std::min<std::size_t>(n, 200) : n, .quick = quick});
}

} // namespace

implementation::implementation(
    std::string_view name, std::initializer_list<std::pair<std::string_view, workload>> workloads) {
  for (const auto& [title, measure] : workloads)
    registry()[title][name] = measure;
}

} // namespace bench

int main(int argc, char** argv) try {
  bench::words arguments(argv + 1, argv + argc);
  const bool quick = std::erase(arguments, "--quick") > 0;
  if (arguments == bench::words{"--list"}) {
    bench::list();
    return 0;
  }
  if (arguments.size() != 2) {
    std::cerr << "usage: takt_bench WORKLOAD/SIZE IMPLEMENTATION [--quick]\n"
                 "       takt_bench --list\n";
    return 2;
  }
  bench::run(arguments[0], arguments[1], quick);
  std::_Exit(0); // The threads of a leaked pool are still running.
} catch (const std::exception& error) {
  std::cerr << "takt_bench: " << error.what() << '\n';
  std::_Exit(1);
}
