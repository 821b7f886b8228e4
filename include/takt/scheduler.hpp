#pragma once

#include <takt/cancel_after.hpp>
#include <takt/detail/engine/engine_alarm.hpp>
#include <takt/detail/ops/shutdown_op.hpp>
#include <takt/detail/ops/sleep_op.hpp>
#include <takt/detail/pool/thread_pool.hpp>
#include <takt/options.hpp>
#include <takt/scheduling_interface.hpp>
#include <takt/stats.hpp>
#include <takt/threads.hpp>
#include <takt/virtual_time.hpp>

#include <algorithm>
#include <concepts>
#include <memory>
#include <utility>
#include <vector>

namespace takt {

/// Runs tasks after a delay, at a time or periodically. The scheduling calls are in
/// `scheduling_interface`. Every member is thread-safe, and may be called from a task.
class scheduler : public scheduling_interface<scheduler> {
  using done_signature = void(boost::system::error_code);

public:
  /// The type of `get_executor()`.
  using executor_type = boost::asio::any_io_executor;

  /// Runs on a borrowed executor, and starts no thread.
  /// @throws std::invalid_argument for an empty executor or a bad option, as do the others.
  explicit scheduler(executor_type executor, scheduler_options options = {})
      : engine_(detail::engine::create(std::move(executor), {}, std::move(options))) {}

  /// Runs on a borrowed context, such as an `io_context` or a `thread_pool`.
  template <std::derived_from<boost::asio::execution_context> Context>
  explicit scheduler(Context& context, scheduler_options options = {})
      : scheduler(executor_type{context.get_executor()}, std::move(options)) {}

  /// Owns an `io_context` and the threads that run it.
  template <class Unused = void> // So that only a program with a pool compiles its executor.
  explicit scheduler(threads plan, scheduler_options options = {})
      : pool_(detail::thread_pool::create<Unused>(plan, std::move(options))),
        engine_(pool_->get_engine()) {}

  /// Runs on the `io_context` of `time`, by its clock.
  explicit scheduler(virtual_time& time, scheduler_options options = {})
      : engine_(time.make_engine(std::move(options))) {}

  scheduler(const scheduler&) = delete;
  scheduler& operator=(const scheduler&) = delete;

  /// On a borrowed executor this is `shutdown_now`, and never blocks. With owned threads, one-shots
  /// that are already due there still run, asked to stop, and then the threads are joined.
  ~scheduler() {
    if (pool_)
      pool_->close();
    detail::hooks_ptr hooks; // Their captures are destroyed after the lock is released.
    auto lock = engine_->lock();
    if (!pool_)
      engine_->shut_down(lock, detail::broadcast_kind::cancel);
    hooks = engine_->take_hooks();
  }

  /// Completes with `void(error_code)` after `delay`, or with `operation_aborted` after any type of
  /// cancellation or `shutdown_now`.
  /// @throws std::invalid_argument for a NaN.
  template <boost::asio::completion_token_for<done_signature> Token =
                boost::asio::default_completion_token_t<executor_type>>
  auto async_sleep(time_span delay, Token&& token = {}) {
    return boost::asio::async_initiate<Token, done_signature>(
        detail::initiate_sleep{{engine_}}, token, detail::or_zero(delay, "delay"));
  }

  /// Adapts `token`, so that its operation gets terminal cancellation after `timeout`, or when the
  /// scheduler stops. That is emitted on the handler's executor, or else the operation's. If
  /// neither names one, it is a compile error.
  /// @throws std::invalid_argument for a NaN.
  template <class Token = boost::asio::default_completion_token_t<executor_type>>
  [[nodiscard]] cancel_after_token<std::decay_t<Token>> cancel_after(time_span timeout,
                                                                     Token&& token = {}) const {
    return detail::access::make<cancel_after_token<std::decay_t<Token>>>(
        engine_, detail::or_zero(timeout, "timeout"), std::forward<Token>(token));
  }

  /// Refuses new tasks, cancels paused ones and applies the two after-shutdown options. It neither
  /// blocks nor interrupts.
  void shutdown() noexcept {
    const detail::engine_ptr engine = pinned();
    auto lock = engine->lock();
    engine->shut_down(lock, detail::broadcast_kind::shutdown);
  }

  /// Also cancels all that waits, aborts sleeps and asks runs to stop. Returns the waiting and
  /// paused tasks that it cancelled, earliest first.
  std::vector<task_info> shutdown_now() {
    const detail::engine_ptr engine = pinned();
    auto lock = engine->lock();
    std::vector<task_info> cancelled = list(true);
    engine->shut_down(lock, detail::broadcast_kind::cancel);
    for (task_info& info : cancelled)
      info.state = task_state::cancelled;
    return by_next_run(std::move(cancelled), lock);
  }

  /// Drains the scheduler. Series go on, and new tasks are accepted, for as long as work is in
  /// flight: a one-shot, a sleep, a wait of a timer or limiter, a `cancel_after` or an armed
  /// watchdog. Then it shuts down, and completes with `void(error_code)`. If `grace` runs out first
  /// it calls `shutdown_now`, and completes at termination with `timed_out`. Any type of
  /// cancellation drops the grace, but not the drain.
  /// @throws std::invalid_argument for a NaN.
  template <boost::asio::completion_token_for<done_signature> Token =
                boost::asio::default_completion_token_t<executor_type>>
  auto async_shutdown(time_span grace, Token&& token = {}) {
    return boost::asio::async_initiate<Token, done_signature>(
        detail::initiate<detail::shutdown_op>{{engine_}}, token, detail::or_zero(grace, "grace"));
  }

  /// Whether it refuses new tasks.
  [[nodiscard]] bool is_shutdown() const noexcept {
    const auto lock = engine_->lock();
    return engine_->current_mode() != detail::engine::mode::open;
  }

  /// Whether it is shut down and every task is done.
  [[nodiscard]] bool is_terminated() const noexcept {
    const auto lock = engine_->lock();
    return engine_->has_terminated() || engine_->is_terminated();
  }

  /// Blocks for at most `timeout` of real time, until it is shut down and nothing is running or
  /// waiting to run. Returns whether that is so.
  /// @throws boost::system::system_error `resource_deadlock_would_occur` from a task.
  bool await_termination(time_span timeout) const { // NOLINT(modernize-use-nodiscard)
    const time_point end = detail::real_deadline(timeout);
    const detail::engine_ptr engine = pinned();
    auto lock = engine->lock();
    if (detail::is_inside_task(nullptr, *engine) || engine->blocking_stalls_a_task())
      detail::throw_deadlock("takt: the scheduler cannot terminate while this thread waits for it");
    return detail::block_on(*engine, engine.get(), lock, end,
                            [&] { return engine->is_terminated(); });
  }

  /// Starts all threads of a fixed pool, or the first of a cached one, without waiting for tasks.
  /// @throws std::system_error if it has no thread, and none can be started.
  void start_threads() {
    const auto lock = engine_->lock();
    if (pool_)
      pool_->start_all();
  }

  /// Whether it was made from a `virtual_time`.
  [[nodiscard]] bool is_virtual() const noexcept { return engine_->clock().is_simulated(); }
  /// Its steady clock, real or virtual.
  [[nodiscard]] time_point now() const noexcept { return engine_->clock().now(); }
  /// Its wall clock, real or virtual.
  [[nodiscard]] wall_time_point wall_now() const noexcept { return engine_->clock().wall_now(); }

  /// Like any executor, it must be destroyed before its context: for owned threads, the scheduler.
  [[nodiscard]] executor_type get_executor() const {
    const auto lock = engine_->lock();
    engine_->expose_executor();
    return engine_->executor();
  }

  /// A consistent snapshot. Subtract an earlier one for the figures of the time between.
  [[nodiscard]] scheduler_stats stats() const noexcept {
    const auto lock = engine_->lock();
    return engine_->counts.snapshot(pool_ ? pool_->size() : 0);
  }

  /// The unfinished tasks, earliest first. It holds the scheduler's lock while it visits them all.
  [[nodiscard]] std::vector<task_info> tasks() const {
    auto lock = engine_->lock();
    return by_next_run(list(false), lock);
  }

private:
  friend detail::access;
  friend scheduling_interface;

  [[nodiscard]] detail::engine& get_engine() const noexcept { return *engine_; }
  [[nodiscard]] static std::nullptr_t get_scope() noexcept { return nullptr; }

  // For a queue.
  template <class Alarm = detail::engine_alarm> // So that only a program with a queue compiles it.
  [[nodiscard]] std::unique_ptr<detail::scheduler_alarm> make_alarm() const {
    return std::make_unique<Alarm>(*engine_);
  }

  // A capture's destructor may destroy the scheduler.
  [[nodiscard]] detail::engine_ptr pinned() const noexcept { return engine_; }

  [[nodiscard]] std::vector<task_info> list(bool only_pending) const {
    std::vector<task_info> found;
    found.reserve(engine_->counts.pending());
    engine_->for_each_entry(
        [&](detail::timer_entry& item) { item.collect_info(found, only_pending); });
    return found;
  }

  static std::vector<task_info> by_next_run(std::vector<task_info> tasks,
                                            detail::engine_lock& lock) {
    const detail::unlock_guard unlocked{lock};
    std::sort(tasks.begin(), tasks.end(),
              [](const task_info& a, const task_info& b) { return a.next_run < b.next_run; });
    return tasks;
  }

  std::shared_ptr<detail::thread_pool> pool_;
  detail::engine_ptr engine_;
};

} // namespace takt
