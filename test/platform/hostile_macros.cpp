// Every public header, and a use of each kind of template, among the macros of Qt and windows.h.
// It is compiled without RTTI.

// Qt's come before Boost, as they would in a program.
#define emit
#define signals public
#define slots
#define foreach(variable, container) for (variable : container) // NOLINT(*-macro-parentheses)
#define forever for (;;)

// Only Microsoft's library is written to survive the rest, so takt's dependencies come first.
#include <dependencies.hpp>

#ifndef _WIN32 // There, Asio has included the real ones.
#define near
#define far
#define interface struct
#endif
#undef small
#define small char
#define min(a, b) (((a) < (b)) ? (a) : (b))
#define max(a, b) (((a) > (b)) ? (a) : (b))

#include <public_headers.hpp>

#if !defined(emit) || !defined(signals) || !defined(slots) || !defined(min) || !defined(max)
#error "takt must leave a program's macros as it found them"
#endif

namespace {

namespace asio = boost::asio;
using namespace std::chrono_literals;
using job = std::function<int()>;

template <class Queue>
int through(Queue queue, auto... delay) {
  queue.put(1, delay...);
  queue.async_put(2, delay..., [](boost::system::error_code) {});
  queue.async_take([](boost::system::error_code, int) {});
  queue.put(3, delay...);
  const int taken = queue.take();
  queue.async_take_batch(2, 1s, [](boost::system::error_code, const std::vector<int>&) {});
  return taken;
}

asio::awaitable<int> sleep_then_answer(takt::scheduler& s) {
  co_await s.async_sleep(1ms, s.cancel_after(1h, asio::use_awaitable));
  takt::timer timer{s, 1ms};
  co_await timer.async_wait(asio::use_awaitable);
  takt::rate_limiter limiter{s, {.rate = 1}};
  co_await limiter.async_acquire(asio::use_awaitable);
  co_return 1;
}

} // namespace

int main() {
  const job one = [] { return 1; };
  const auto ignore = [](boost::system::error_code) {};
  takt::scheduler s{takt::threads::cached()};

  takt::scope group{s};
  group.schedule_at_fixed_rate(1h, 1h, one, {.timeout = 1h, .jitter = 1s});
  group.schedule_with_fixed_delay(1h, 1h, one);
  group.schedule(takt::every{1h}, one);
  group.async_join(ignore);
  takt::watchdog dog{s, one};
  dog.restart(1h);

  takt::durable_scheduler jobs{s, takt::memory_store{}, "macros"};
  jobs.schedule("job", takt::every{1h}, takt::delivery::at_least_once, [] {});
  jobs.async_pause("job", ignore);

  const int sum = s.submit(one).get() + s.retry({}, one).get() +
                  s.submit([&s] { return sleep_then_answer(s); }).get() +
                  takt::invoke_all(s, std::vector{one}).front().get() +
                  takt::invoke_any(s, std::vector{one}) +
                  (through(takt::blocking_queue<int>{s.get_executor()}) > 0 ? 1 : 0) +
                  (through(takt::delay_queue<int>{s.get_executor()}, 0s) > 0 ? 1 : 0);
  s.async_shutdown(0s, ignore);
  return sum == 7 ? 0 : 1;
}
