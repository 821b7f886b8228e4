#pragma once

// What every workload needs: a place in the catalogue, instruments, and a way to report.

#include <algorithm>
#include <array>
#include <atomic>
#include <chrono>
#include <cstddef>
#include <cstdint>
#include <initializer_list>
#include <string_view>
#include <utility>
#include <vector>

namespace bench {

using namespace std::chrono_literals;
using clock = std::chrono::steady_clock;
using duration = clock::duration;
using time_point = clock::time_point;

/// One run of one cell.
struct run_config {
  std::size_t n = 0;  ///< The size in the cell's name: mostly, the number of tasks.
  bool quick = false; ///< Only checks that the cell works.

  [[nodiscard]] duration scaled(duration full) const { return quick ? full / 40 : full; }
};

using workload = void (*)(run_config);

/// A static object of this type makes an implementation's workloads known to `main`. So a peer
/// that is not installed is left out by not linking its file.
struct implementation {
  implementation(std::string_view name,
                 std::initializer_list<std::pair<std::string_view, workload>> workloads);
};

/// Prints one figure. For every figure, less is better.
void report(std::string_view figure, std::string_view unit, double value);

/// Reports the sample below which `fraction` of them lie.
void report_percentile(std::string_view figure, std::vector<duration> samples, double fraction);

/// Throws unless the workload did what it claims to measure.
void require(bool holds, const char* expectation);

/// CPU time of the whole process, in user space and in the kernel.
duration cpu_time();

/// How often the process has gone to sleep.
long sleeps();

class stopwatch {
public:
  void report_cpu(std::uint64_t operations, std::string_view figure = "CPU") const;

  /// For several threads, where waiting for one another takes time but no CPU.
  void report_cpu_and_elapsed(std::uint64_t operations) const;

private:
  duration cpu_ = cpu_time();
  time_point start_ = clock::now();
};

/// Measures the growth of resident memory since its construction.
class memory_gauge {
public:
  [[nodiscard]] double bytes() const { return resident_bytes() - start_; }
  void report_per(std::size_t objects, std::string_view figure = "memory") const;

private:
  static double resident_bytes();

  double start_ = resident_bytes();
};

/// Makes an object that is never destroyed: tearing down millions of timers would take longer than
/// measuring them, and the process ends with the cell.
template <class T, class... Args>
T& leak(Args&&... args) {
  return *new T(std::forward<Args>(args)...);
}

/// A linear congruential generator, cheap enough not to show in the figures.
class rng {
public:
  explicit rng(std::uint64_t seed = 1) : state_(seed) {}

  std::size_t below(std::size_t limit) { return (next() * limit) >> 32U; }

  duration between(duration low, duration high) {
    const double fraction = static_cast<double>(next()) * 0x1p-32;
    return low + std::chrono::duration_cast<duration>((high - low) * fraction);
  }

private:
  std::uint32_t next() {
    state_ = state_ * 6364136223846793005U + 1442695040888963407U;
    return static_cast<std::uint32_t>(state_ >> 32U);
  }

  std::uint64_t state_;
};

/// How many bodies have run.
inline std::atomic<std::uint64_t> runs{0};

/// If set, each body notes here when it began.
inline std::vector<time_point>* run_log = nullptr;

/// The usual body, with 8 bytes of captures.
struct count_run {
  std::atomic<std::uint64_t>* counter = &runs;

  void operator()() const {
    counter->fetch_add(1, std::memory_order_relaxed);
    if (run_log) [[unlikely]]
      run_log->push_back(clock::now());
  }
};

template <std::size_t Bytes>
struct count_run_with_captures : count_run {
  std::array<std::byte, Bytes - sizeof(count_run)> padding{};
};

struct count_run_with_result : count_run {
  int operator()() const {
    count_run::operator()();
    return 1;
  }
};

/// The grid of a 1 kHz series, and how far from it each run began.
class lateness_probe {
public:
  static constexpr duration period = 1ms;

  lateness_probe(time_point first, duration length)
      : due_(first), run_count_(static_cast<std::size_t>(length / period)) {
    errors_.reserve(run_count_);
  }

  [[nodiscard]] time_point due() const { return due_; }
  [[nodiscard]] duration remaining() const { return std::max(due_ - clock::now(), duration{}); }
  [[nodiscard]] const std::vector<duration>& errors() const { return errors_; }

  /// Notes a run that was due at `deadline`, and returns whether another is wanted. A peer with a
  /// coarse clock may be early, which counts the same as late.
  bool record_run(time_point deadline) {
    errors_.push_back(std::chrono::abs(clock::now() - deadline));
    due_ += period;
    return errors_.size() < run_count_;
  }

  bool record_run() { return record_run(due_); }

private:
  time_point due_;
  std::size_t run_count_;
  std::vector<duration> errors_;
};

} // namespace bench
