// This file must not compile. Each `error:` comment gives a phrase of the one error that the next
// line must cause, and no other line may cause any.

#include <takt/takt.hpp>

#include <boost/asio/io_context.hpp>
#include <boost/asio/use_awaitable.hpp>

#include <coroutine>
#include <memory>

namespace asio = boost::asio;
using namespace std::chrono_literals;

asio::awaitable<void, asio::io_context::executor_type> on_another_executor();

void wrong_shapes(takt::scheduler& scheduler, takt::scope& tasks) {
  // error: task_body
  scheduler.submit([](int) {});
  // error: task_body
  scheduler.schedule(1s, 42);
  // error: takt: a body takes no error_code
  scheduler.submit([](const boost::system::error_code&) {});
  // error: takt: a body takes no error_code
  scheduler.schedule_at_fixed_rate(1s, 1s, [](boost::system::error_code) {});
  // error: task_body
  tasks.retry({}, [](takt::run_context&, int) {});
  // error: takt: a body takes no error_code
  const takt::watchdog idle{tasks, [](boost::system::error_code) {}};
  // error: takt: a coroutine body must return asio::awaitable<R> with the default executor
  scheduler.submit(&on_another_executor);
}

struct lazy_task {
  std::suspend_always operator co_await() &&;
};
asio::awaitable<asio::awaitable<void>> forgets_to_await();

void lazy_results(takt::scheduler& scheduler) {
  // error: takt: cannot await what the body returns
  scheduler.schedule_at_fixed_rate(1s, 1s, [] { return lazy_task{}; });
  // error: takt: the body's result is itself lazy
  scheduler.submit(&forgets_to_await);
}

void awaitables(takt::scheduler& scheduler, asio::awaitable<int> work) {
  // error: takt: an awaitable can run only once
  scheduler.retry({}, std::move(work));
  // error: pass it with std::move
  scheduler.submit(work);
}

void no_executor(takt::scheduler& scheduler) {
  auto token = scheduler.cancel_after(1s, [] {});
  // error: asio::bind_executor
  asio::async_initiate<decltype(token), void()>([](auto) {}, token);
}

void wrong_results(takt::task<std::unique_ptr<int>> move_only) {
  // error: use take() for a move-only one
  move_only.get();
}

asio::awaitable<void> temporary_handle(takt::scheduler& scheduler) {
  // error with GCC 12: takt: name the task before calling async_wait on it
  co_await scheduler.submit([] {}).async_wait(asio::use_awaitable);

  const auto named = scheduler.submit([] {});
  co_await named.async_wait(asio::use_awaitable);
}
