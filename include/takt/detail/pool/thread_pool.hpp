#pragma once

#include <takt/detail/engine/engine.hpp>
#include <takt/threads.hpp>

#include <boost/asio/executor_work_guard.hpp>
#include <boost/asio/io_context.hpp>
#include <boost/asio/post.hpp>

#include <algorithm>
#include <chrono>
#include <cstddef>
#include <memory>
#include <string>
#include <thread>
#include <type_traits>
#include <utility>
#include <vector>

#ifdef __linux__
#include <pthread.h>
#endif

namespace takt::detail {

/// An `io_context` and the threads that run it. Guarded by the engine's lock. Each thread shares
/// it, so that one of them can destroy the scheduler.
class thread_pool final : public pool_interface, public std::enable_shared_from_this<thread_pool> {
public:
  /// `Unused` defers the instantiation of a cached pool's executor.
  template <class Unused>
  static std::shared_ptr<thread_pool> create(threads plan, scheduler_options options) {
#ifndef BOOST_ASIO_HAS_THREADS
    static_assert(!std::is_void_v<Unused>,
                  "takt: a scheduler cannot own threads when Asio's thread "
                  "support is off: give it an executor instead");
#endif
    auto self = make_opaque_shared(new thread_pool(plan, std::move(options)));
    using executor = std::enable_if_t<std::is_void_v<Unused>, elastic_executor>;
    if (plan.keep_alive())
      self->engine_->set_executor(executor{self->io_.get_executor()});
    return self;
  }

  ~thread_pool() {
    const engine_lock lock = engine_->lock();
    engine_->set_pool(nullptr);
    while (std::thread* thread = find_joinable())
      thread->detach();
  }

  [[nodiscard]] const engine_ptr& get_engine() const noexcept { return engine_; }

  /// The scheduler's destructor. Takes the lock.
  void close() noexcept {
    engine_lock lock = engine_->lock();
    is_closing_ = true;
    engine_->add_stop_blocker();
    engine_->shut_down(lock, broadcast_kind::pool_closing);
    engine_->remove_stop_blocker();
    if (is_own_thread() || timeout_thread_.get_id() == std::this_thread::get_id())
      return; // The last thread to finish destroys the context.
    while (std::thread* next = find_joinable()) {
      std::thread thread = std::move(*next);
      const unlock_guard unlocked{lock};
      thread.join();
    }
  }

  void start_all() {
    if (!config_.keep_alive())
      while (alive_ < (config_.max)() && add_thread()) {
      }
    if (alive_ == 0)
      add_thread();
  }

  void ensure_thread() override {
    if (alive_ == 0 || (!config_.keep_alive() && alive_ < (config_.max)()))
      add_thread();
    else
      ensure_idle_thread();
  }

  void on_executor_exposed() override {
    start_all();
    executor_exposed_ = true;
    ensure_idle_thread();
  }

  void ensure_idle_thread() noexcept override {
    if (busy_ == alive_ && alive_ != 0 && alive_ < (config_.max)() && needs_idle_thread())
      add_thread();
  }

  bool enter_blocking() noexcept override {
    thread_state& caller = engine_->this_thread();
    if (caller.pool != this || std::exchange(caller.is_busy, true))
      return false;
    ++busy_;
    BOOST_ASSERT(busy_ <= alive_ || is_stopped_); // `drain_handlers` runs after the count is zero.
    ensure_idle_thread();
    return true;
  }

  void leave_blocking() noexcept override {
    if (config_.keep_alive()) {
      const time_point now = std::chrono::steady_clock::now();
      last_needed_[busy_ - 1] = now;
      if (busy_ < alive_ && needs_idle_thread())
        last_needed_[busy_] = now;
    }
    engine_->this_thread().is_busy = false;
    --busy_;
  }

  bool start_timeout_thread() override {
    if (!has_timeout_thread_ && !is_stopped_) {
      timeout_thread_ = std::thread{[self = shared_from_this()] { self->serve_timeouts(); }};
      has_timeout_thread_ = true;
    }
    return !is_stopped_;
  }

  void stop() noexcept override {
    is_stopped_ = true;
    io_.stop();
    wake_timeout_thread();
  }

  [[nodiscard]] std::size_t size() const noexcept override { return alive_; }
  [[nodiscard]] std::size_t max_size() const noexcept override { return (config_.max)(); }
  [[nodiscard]] bool is_only_this_thread() const noexcept override {
    return (config_.max)() == 1 && is_own_thread();
  }

private:
  // Enough for a cancelled coroutine to unwind through several operations.
  static constexpr int max_drain_rounds = 64;

  // A program may redefine what Asio's usual hints mean, but this context needs its locks.
  static constexpr int hint_for_many = BOOST_ASIO_CONCURRENCY_HINT_SAFE;
  static constexpr int hint_for_one = BOOST_ASIO_CONCURRENCY_HINT_1 == 1 ? 1 : hint_for_many;

  thread_pool(threads plan, scheduler_options options)
      : config_(plan),
        io_((plan.max)() == 1 ? hint_for_one : hint_for_many),
        engine_(engine::create(io_.get_executor(), {}, std::move(options))) {
    io_.owner = engine_.get();
    engine_->set_pool(this);
  }

  [[nodiscard]] bool is_own_thread() const noexcept { return engine_->this_thread().pool == this; }

  // Whether a handler may come: for a deadline, for an operation or, once the executor is out, for
  // anything at all.
  [[nodiscard]] bool needs_idle_thread() const noexcept {
    return executor_exposed_ || engine_->counts.any_operation() || engine_->has_queued_entries();
  }

  std::thread* find_joinable() noexcept {
    for (std::thread& thread : threads_)
      if (thread.joinable())
        return &thread;
    if (timeout_thread_.joinable())
      return &timeout_thread_;
    return retired_.joinable() ? &retired_ : nullptr;
  }

  // Throws only if that leaves no thread at all.
  bool add_thread() {
    if (is_stopped_)
      return false;
    try {
      // While closing, an empty element may belong to a thread that is being joined.
      std::size_t index = is_closing_ ? threads_.size() : 0;
      while (index < threads_.size() && threads_[index].joinable())
        ++index;
      threads_.resize((std::max)(threads_.size(), index + 1));
      last_needed_.resize(threads_.size());
      threads_[index] =
          std::thread{[self = shared_from_this(), index, hooks = engine_->hooks()]() mutable {
            thread_state& state = self->engine_->this_thread();
            state.pool = self.get();
            on_thread_start(index, std::exchange(hooks, nullptr));
            self->work(index);
            state.pool = nullptr;
          }};
    } catch (...) {
      if (alive_ == 0)
        throw;
      return false;
    }
    last_needed_[alive_++] = std::chrono::steady_clock::now();
    return true;
  }

  static void on_thread_start(std::size_t index, const hooks_ptr& hooks) noexcept {
    if (hooks && hooks->on_thread_start)
      call_hook("on_thread_start", hooks->on_thread_start, index);
    else
      name_this_thread(("takt-" + std::to_string(index)).c_str());
  }

  static void name_this_thread([[maybe_unused]] const char* name) noexcept {
#ifdef __linux__
    ::pthread_setname_np(::pthread_self(), name);
#endif
  }

  // It lasts as long as the pool has any other thread.
  void serve_timeouts() noexcept {
    name_this_thread("takt-timeouts");
    engine_lock lock = engine_->lock();
    while (!is_stopped_ && alive_ != 0)
      engine_->timeouts()->serve_once(lock);
    has_timeout_thread_ = false;
    if (!is_closing_)
      leave_for_joining(timeout_thread_, lock);
  }

  void wake_timeout_thread() noexcept {
    if (has_timeout_thread_)
      engine_->timeouts()->interrupt();
  }

  // When to retire a thread. Asio wakes its threads in rotation, so this goes by how many were
  // needed at once, not by how long any one has been idle.
  [[nodiscard]] time_point retirement_time() const noexcept {
    const bool in_use = executor_exposed_ || engine_->has_live_entries() || engine_->is_draining();
    const bool needed = alive_ == 1 ? in_use : alive_ == busy_ + 1 && needs_idle_thread();
    if (!config_.keep_alive() || is_closing_ || needed)
      return never;
    // The last operation may finish on another context, which wakes nobody here, so look again.
    if (alive_ == 1 && engine_->counts.any_operation())
      return saturating_add(
          time_point{std::chrono::steady_clock::now()},
          std::max<duration>(*config_.keep_alive(), std::chrono::milliseconds{50}));
    return saturating_add(last_needed_[alive_ - 1], *config_.keep_alive());
  }

  void work(std::size_t index) noexcept {
    engine_lock lock = engine_->lock();
    while (!is_stopped_) {
      const time_point until = retirement_time();
      if (until != never && until <= std::chrono::steady_clock::now())
        return retire(index, lock);
      if (io_.stopped()) // By the user, through the executor.
        io_.restart();
      const unlock_guard unlocked{lock};
      run_catching([&] {
        if (!config_.keep_alive())
          return io_.run();
        return until == never ? io_.run_one() : io_.run_one_until(until);
      });
    }
    if (--alive_ == 0)
      drain_handlers(lock);
  }

  void retire(std::size_t index, engine_lock& lock) noexcept {
    if (--alive_ == 0)
      wake_timeout_thread();
    else // A thread that was needed when it began to wait has no time to retire at yet.
      post_nothing(io_.get_executor());
    leave_for_joining(threads_[index], lock);
  }

  // Each thread that ends joins the one before.
  void leave_for_joining(std::thread& self, engine_lock& lock) noexcept {
    std::thread previous = std::exchange(retired_, std::move(self));
    const unlock_guard unlocked{lock};
    if (previous.joinable())
      previous.join();
  }

  // Lets cancelled coroutines and woken waiters finish, as far as they can without waiting.
  void drain_handlers(engine_lock& lock) noexcept {
    io_.restart();
    for (int round = 0; round < max_drain_rounds; ++round) {
      if (engine_->counts.pending() == 0 && !engine_->counts.any_operation())
        return;
      const unlock_guard unlocked{lock};
      is_round_over_ = false;
      run_catching([this] { asio::post(io_, [this] { is_round_over_ = true; }); });
      for (bool progress = true; progress && !is_round_over_;)
        run_catching([&] { progress = io_.poll_one() != 0; });
    }
  }

  // A handler of the user's may throw, and the thread lives on.
  template <class Step>
  void run_catching(Step step) noexcept {
    try {
      step();
    } catch (...) {
      auto report = [this, error = std::current_exception()] {
        engine_->report({.state = task_state::failed}, error);
      };
      engine_->run_as_busy(report);
    }
  }

  const threads config_;
  owned_context<timer_driver> io_;
  asio::executor_work_guard<io_executor> work_{io_.get_executor()};
  engine_ptr engine_;
  std::vector<std::thread> threads_; // By index.
  std::thread timeout_thread_;
  std::thread retired_;                 // Joined by the next to retire.
  std::vector<time_point> last_needed_; // [n]: when n + 1 threads were last needed at once.
  std::size_t alive_ = 0;
  std::size_t busy_ = 0;
  bool has_timeout_thread_ = false;
  bool executor_exposed_ = false;
  bool is_closing_ = false;
  bool is_stopped_ = false;
  bool is_round_over_ = false;
};

} // namespace takt::detail
