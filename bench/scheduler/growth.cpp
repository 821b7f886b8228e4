// How cost grows with the size of a job: the CPU time of each at N and at 10 N. A ratio near 10 is
// linear, and one near 100 quadratic. Then the memory that is kept after a burst.
//
// `growth WORD` runs only the jobs whose name has WORD in it.

#include "harness/harness.hpp"

#include <takt/blocking_queue.hpp>
#include <takt/delay_queue.hpp>
#include <takt/takt.hpp>

#include <boost/asio/bind_cancellation_slot.hpp>
#include <boost/asio/bind_executor.hpp>
#include <boost/asio/cancellation_signal.hpp>

#include <cstdio>
#include <deque>
#include <exception>
#include <functional>
#include <numeric>
#include <optional>
#include <random>

#ifdef __GLIBC__
#include <malloc.h>
#endif

namespace bench {
namespace {

namespace asio = boost::asio;
using body = std::function<void()>; // One type, so that takt's templates are compiled once.
using queue = takt::blocking_queue<std::size_t>;

struct ignore_result {
  void operator()(boost::system::error_code /*error*/, std::size_t /*element*/) const {}
};

std::vector<std::size_t> shuffled(std::size_t n) {
  std::vector<std::size_t> numbers(n);
  std::iota(numbers.begin(), numbers.end(), 0);
  std::ranges::shuffle(numbers, std::mt19937{1});
  return numbers;
}

// Each of n jobs that are behind schedules its next run from its last deadline, three times.
void catch_up(asio::io_context& io, takt::scheduler& s, std::size_t n, duration grain) {
  std::size_t left = 4 * n;
  rng random;
  const std::function<void(time_point, int)> schedule = [&](time_point due, int repeats) {
    s.schedule_at(due, body{[&, due, repeats] {
                    --left;
                    if (repeats != 0)
                      schedule(due +
                                   random.between(0s, repeats % 2 == 0 ? 1s : 1ms) / grain * grain,
                               repeats - 1);
                  }});
  };
  const time_point start = s.now() - 10s;
  for (std::size_t i = 0; i < n; ++i)
    schedule(start + random.between(0s, 1s) / grain * grain, 3);
  io.poll();
  require(left == 0, "every overdue task ran");
}

void overdue(std::size_t n) {
  asio::io_context io;
  takt::scheduler s{io.get_executor()};
  catch_up(io, s, n, 1ns);
}

void overdue_with_ties(std::size_t n) {
  asio::io_context io;
  takt::virtual_time time{io};
  takt::scheduler s{time};
  s.schedule(1h, body{count_run{}});
  catch_up(io, s, n, 100us);
}

void batches(std::size_t n) {
  takt::scheduler s{takt::threads::single(), {.on_error = [](const auto&, const auto&) {}}};
  std::vector<body> bodies(n, count_run{});
  takt::invoke_all(s, bodies);
  std::fill(bodies.begin(), bodies.end() - 1, body{[] { throw std::exception{}; }});
  takt::invoke_any(s, bodies);
}

void virtual_schedulers(std::size_t n) {
  asio::io_context io;
  takt::virtual_time time{io};
  std::deque<takt::scheduler> schedulers;
  const std::uint64_t before = runs;
  for (const std::size_t delay : shuffled(n))
    schedulers.emplace_back(time).schedule(1ms * delay, body{count_run{}});
  time.advance(1ms * n);
  require(runs == before + n, "every scheduler ran its task");
}

template <class Object>
void replace_each(std::size_t n) {
  asio::io_context io;
  std::deque<Object> objects;
  for (std::size_t i = 0; i < 4 * n; ++i) {
    if (i >= n)
      objects.pop_front();
    objects.emplace_back(io.get_executor());
  }
}

void scheduler_on_contexts(std::size_t n) {
  asio::io_context io;
  takt::scheduler s{io.get_executor()};
  std::deque<asio::io_context> others(n);
  for (asio::io_context& other : others)
    s.schedule(1h, body{count_run{}}, {.executor = other.get_executor()});
  others.clear();
  require(s.stats().cancelled == n, "each context took its task with it");
}

void queue_on_contexts(std::size_t n) {
  asio::io_context io;
  queue elements{io.get_executor()};
  std::deque<asio::io_context> others(n);
  for (asio::io_context& other : others)
    elements.async_take(asio::bind_executor(other, ignore_result{}));
}

// The first half of the takes are cancelled, and the rest go with their context.
void undelivered_takes(std::size_t n) {
  std::deque<asio::cancellation_signal> signals(n);
  std::optional<asio::io_context> io{std::in_place};
  queue elements{io->get_executor()};
  for (asio::cancellation_signal& signal : signals) {
    elements.put(elements.size());
    elements.async_take(asio::bind_cancellation_slot(signal.slot(), ignore_result{}));
  }
  for (const std::size_t i : shuffled(n / 2))
    signals[i].emit(asio::cancellation_type::terminal);
  io.reset();
  require(elements.size() == n, "every element came back");
}

void erase_in_due_order(std::size_t n) {
  takt::delay_queue<std::size_t> elements;
  for (const std::size_t i : shuffled(n))
    elements.put(i, 1min * i);
  for (std::size_t i = 0; i < n; ++i)
    require(elements.erase(i), "the element was there");
}

struct job {
  const char* name;
  void (*run)(std::size_t);
  std::size_t n;
};

constexpr std::array jobs{
    job{"Overdue tasks that schedule more, out of order", overdue, 5000},
    job{"Likewise with ties and a distant task, in virtual time", overdue_with_ties, 5000},
    job{"`invoke_all`, and `invoke_any` with all but the last failing", batches, 10'000},
    job{"Schedulers on one `virtual_time`, each with its own deadline", virtual_schedulers, 200},
    job{"Schedulers on one context, replaced in turn", replace_each<takt::scheduler>, 400},
    job{"Queues on one context, replaced in turn", replace_each<queue>, 3270},
    job{"Contexts that close, each with a task of one scheduler", scheduler_on_contexts, 1000},
    job{"Contexts that close, each with a take from one queue", queue_on_contexts, 1000},
    job{"Undelivered takes that give their elements back", undelivered_takes, 5000},
    job{"`erase` from a delay queue, in due order", erase_in_due_order, 2000}};

// Free memory that the C library holds is not takt's, and would spare only a small job its page
// faults.
void trim_heap() {
#ifdef __GLIBC__
  malloc_trim(0);
#endif
}

double median_milliseconds(const job& measured, std::size_t n) {
  std::array<duration, 5> samples{};
  for (duration& sample : samples) {
    trim_heap();
    const duration start = cpu_time();
    measured.run(n);
    sample = cpu_time() - start;
  }
  std::ranges::sort(samples);
  return std::chrono::duration<double, std::milli>{samples[samples.size() / 2]}.count();
}

void print_growth(std::string_view word) {
  std::puts("| Job | N | CPU at N, ms | At 10 N | Ratio |\n|---|--:|--:|--:|--:|");
  for (const job& measured : jobs) {
    if (std::string_view{measured.name}.find(word) == std::string_view::npos)
      continue;
    const double small = median_milliseconds(measured, measured.n);
    const double large = median_milliseconds(measured, 10 * measured.n);
    std::printf("| %s | %zu | %.2f | %.1f | %.0f |\n", measured.name, measured.n, small, large,
                large / small);
  }
}

void print_survivors() {
  constexpr std::size_t burst = 1'000'000;
  std::puts("\n| Tasks left of a million | Resident, MiB |\n|--:|--:|");
  for (const std::size_t stride : {10U, 1000U, 100'000U}) {
    trim_heap();
    const memory_gauge gauge;
    asio::io_context io;
    takt::scheduler s{io.get_executor()};
    {
      std::vector<takt::task<>> tasks(burst);
      for (takt::task<>& task : tasks)
        task = s.schedule(1h, count_run{});
      for (const std::size_t i : shuffled(burst))
        if (i % stride != 0)
          tasks[i].cancel();
    }
    trim_heap();
    std::printf("| %zu | %.1f |\n", s.stats().pending, gauge.bytes() / (1 << 20));
  }
}

} // namespace
} // namespace bench

int main(int argc, char** argv) try {
  bench::print_growth(argc > 1 ? argv[1] : "");
  if (argc == 1)
    bench::print_survivors();
} catch (const std::exception& error) {
  std::fprintf(stderr, "growth: %s\n", error.what());
  return 1;
}
