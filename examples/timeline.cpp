// Runs four tasks side by side for three seconds, and draws when each run began and ended.

#include <takt/scheduler.hpp>

#include <algorithm>
#include <chrono>
#include <cstddef>
#include <cstdio>
#include <string>
#include <thread>
#include <vector>

using namespace std::chrono_literals;
using std::chrono::steady_clock;

namespace {

constexpr auto column_width = 50ms;

/// The runs of one task. It needs no lock, because they never overlap.
class row {
public:
  explicit row(steady_clock::time_point origin) : origin_(origin) {}

  void work_for(std::chrono::milliseconds length) {
    const auto start = steady_clock::now() - origin_;
    std::this_thread::sleep_for(length);
    runs_.push_back({start, steady_clock::now() - origin_});
  }

  void draw(const char* title) const {
    std::string bar;
    std::printf("%s\n  starts at", title);
    for (const auto& [start, end] : runs_) {
      std::printf(" %.3f", std::chrono::duration<double>{start}.count());
      bar.resize(column(start), '.');
      bar +=
          '[' + std::string(std::max<std::size_t>(column(end) - column(start), 2) - 2, '#') + ']';
    }
    bar.resize(std::max(bar.size(), column(3s)), '.');
    std::printf("\n  %s\n\n", bar.c_str());
  }

private:
  struct run {
    steady_clock::duration start, end;
  };

  static std::size_t column(steady_clock::duration time) {
    return static_cast<std::size_t>((time + column_width / 2) / column_width);
  }

  steady_clock::time_point origin_;
  std::vector<run> runs_;
};

} // namespace

int main() {
  const auto origin = steady_clock::now();
  row once{origin}, rate{origin}, overrun{origin}, delay{origin};
  takt::scheduler s{takt::threads::fixed(4)};

  const auto result = s.schedule(400ms, [&] {
    once.work_for(600ms);
    return std::string{"success"};
  });
  s.schedule_at_fixed_rate(0ms, 500ms, [&] { rate.work_for(300ms); });
  s.schedule_at_fixed_rate(0ms, 500ms, [&] { overrun.work_for(750ms); });
  s.schedule_with_fixed_delay(0ms, 500ms, [&] { delay.work_for(300ms); });

  const std::string text = result.get();
  const std::chrono::duration<double> waited = steady_clock::now() - origin;
  std::printf("get() returned \"%s\" at %.3f s\n\n", text.c_str(), waited.count());

  std::this_thread::sleep_until(origin + 2900ms);
  s.shutdown(); // No series begins another run.
  s.await_termination(std::chrono::hours::max());

  std::puts("  0 s       0.5       1         1.5       2         2.5       3\n"
            "  |---------|---------|---------|---------|---------|---------|\n");
  once.draw("Once, after 0.4 s; the body takes 0.6 s");
  rate.draw("Fixed rate of 0.5 s; the body takes 0.3 s: starts stay on the grid");
  overrun.draw("Fixed rate of 0.5 s; the body takes 0.75 s: late, but never two at once");
  delay.draw("Fixed delay of 0.5 s; the body takes 0.3 s: the gap stays the same");
}
