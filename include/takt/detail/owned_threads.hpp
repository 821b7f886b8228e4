#pragma once

#include <takt/detail/engine.hpp>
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
#include <utility>
#include <vector>

#ifdef __linux__
#include <pthread.h>
#endif

namespace takt::detail {

/// An `io_context` and the threads that run it. Guarded by the engine's lock. Each thread shares
/// it, so that one of them can destroy the scheduler.
class owned_threads final : public crew, public std::enable_shared_from_this<owned_threads> {
public:
  owned_threads(threads plan, scheduler_options options)
      : plan_(plan),
        io_(plan.max() == 1 ? 1 : BOOST_ASIO_CONCURRENCY_HINT_DEFAULT),
        engine_(engine::create(io_.get_executor(), {}, std::move(options))) {
    engine_->set_threads(this);
  }

  ~owned_threads() {
    const guard lock = engine_->lock();
    engine_->set_threads(nullptr);
    for (std::thread& thread : threads_)
      if (thread.joinable())
        thread.detach();
    if (retired_.joinable())
      retired_.detach();
  }

  [[nodiscard]] const engine_ptr& get_engine() const noexcept { return engine_; }

  /// The scheduler's destructor. Takes the lock.
  void close() noexcept {
    guard lock = engine_->lock();
    is_closing_ = true;
    engine_->delay_stop();
    engine_->shut_down(lock, sweep::event::threads_closing);
    engine_->allow_stop();
    if (current == this) // The last thread to finish destroys the context.
      return;
    while (std::thread* next = find_joinable()) {
      std::thread thread = std::move(*next);
      lock.unlock();
      thread.join();
      lock.lock();
    }
  }

  void start_all() {
    if (!plan_.keep_alive())
      while (alive_ < plan_.max() && add_thread()) {
      }
    if (alive_ == 0)
      add_thread();
  }

  void work_arrived() override {
    if (alive_ == 0 || (!plan_.keep_alive() && alive_ < plan_.max()))
      add_thread();
  }

  void executor_handed_out() override {
    start_all();
    is_shared_ = true;
    keep_one_free();
  }

  void keep_one_free() noexcept override {
    if (busy_ == alive_ && alive_ != 0 && alive_ < plan_.max() && wants_spare())
      add_thread();
  }

  bool occupy() noexcept override {
    if (current != this || std::exchange(is_busy, true))
      return false;
    ++busy_;
    keep_one_free();
    return true;
  }

  void vacate() noexcept override {
    if (plan_.keep_alive()) {
      const time_point now = std::chrono::steady_clock::now();
      last_needed_[busy_ - 1] = now;
      if (busy_ < alive_ && wants_spare())
        last_needed_[busy_] = now;
    }
    is_busy = false;
    --busy_;
  }

  void stop() noexcept override {
    is_stopped_ = true;
    io_.stop();
  }

  [[nodiscard]] std::size_t size() const noexcept override { return alive_; }
  [[nodiscard]] bool is_elastic() const noexcept override { return plan_.keep_alive().has_value(); }
  [[nodiscard]] bool is_only_this_thread() const noexcept override {
    return current == this && plan_.max() == 1;
  }

private:
  // Enough for a cancelled coroutine to unwind through several operations.
  static constexpr int closing_rounds = 64;

  static inline thread_local const owned_threads* current = nullptr;
  static inline thread_local bool is_busy = false;

  // Once the executor is out, there may be suspended coroutines and sockets to serve too.
  [[nodiscard]] bool wants_spare() const noexcept {
    return is_shared_ || engine_->has_queued_entries();
  }

  std::thread* find_joinable() noexcept {
    for (std::thread& thread : threads_)
      if (thread.joinable())
        return &thread;
    return retired_.joinable() ? &retired_ : nullptr;
  }

  // Throws only if that leaves no thread at all.
  bool add_thread() {
    if (is_stopped_)
      return false;
    try {
      // While closing, an empty place may belong to a thread that is being joined.
      std::size_t index = is_closing_ ? threads_.size() : 0;
      while (index < threads_.size() && threads_[index].joinable())
        ++index;
      threads_.resize(std::max(threads_.size(), index + 1));
      last_needed_.resize(threads_.size());
      threads_[index] =
          std::thread{[self = shared_from_this(), index, hooks = engine_->hooks()]() mutable {
            current = self.get();
            announce(index, std::exchange(hooks, nullptr));
            self->work(index);
            current = nullptr;
          }};
    } catch (...) {
      if (alive_ == 0)
        throw;
      return false;
    }
    last_needed_[alive_++] = std::chrono::steady_clock::now();
    return true;
  }

  static void announce(std::size_t index, const hooks_ptr& hooks) noexcept {
    if (hooks && hooks->on_thread_start) {
      call_hook("on_thread_start", hooks->on_thread_start, index);
    } else {
#ifdef __linux__
      ::pthread_setname_np(::pthread_self(), ("takt-" + std::to_string(index)).c_str());
#endif
    }
  }

  // When the pool will be a thread too large. Asio wakes its threads in rotation, so this goes by
  // how many were needed at once, not by how long any one has been idle.
  [[nodiscard]] time_point retirement_time() const noexcept {
    const bool in_use = is_shared_ || engine_->is_held();
    const bool needed = alive_ == 1 ? in_use : alive_ == busy_ + 1 && wants_spare();
    if (!plan_.keep_alive() || is_closing_ || needed)
      return never;
    if (alive_ == 1 && engine_->operations != 0) // It may end elsewhere, and wake nobody.
      return saturating_add(time_point{std::chrono::steady_clock::now()},
                            std::max<duration>(*plan_.keep_alive(), std::chrono::milliseconds{50}));
    return saturating_add(last_needed_[alive_ - 1], *plan_.keep_alive());
  }

  void work(std::size_t index) noexcept {
    guard lock = engine_->lock();
    while (!is_stopped_) {
      const time_point until = retirement_time();
      if (until != never && until <= std::chrono::steady_clock::now())
        return retire(index, lock);
      if (io_.stopped()) // By the user, through the executor.
        io_.restart();
      lock.unlock();
      guarded([&] {
        if (!plan_.keep_alive())
          return io_.run();
        return until == never ? io_.run_one() : io_.run_one_until(until);
      });
      lock.lock();
    }
    if (--alive_ == 0)
      settle(lock);
  }

  void retire(std::size_t index, guard& lock) noexcept {
    --alive_;
    std::thread previous = std::exchange(retired_, std::move(threads_[index]));
    lock.unlock();
    if (previous.joinable())
      previous.join();
  }

  // Lets cancelled coroutines and woken waiters finish, as far as they can without waiting.
  void settle(guard& lock) noexcept {
    io_.restart();
    for (int round = 0; round < closing_rounds; ++round) {
      if (engine_->counts.pending() == 0 && engine_->operations == 0)
        return;
      lock.unlock();
      is_round_over_ = false;
      guarded([this] { asio::post(io_, [this] { is_round_over_ = true; }); });
      for (bool progress = true; progress && !is_round_over_;)
        guarded([&] { progress = io_.poll_one() != 0; });
      lock.lock();
    }
  }

  // A handler of the user's may throw, and the thread lives on.
  template <class Step>
  void guarded(Step step) noexcept {
    try {
      step();
    } catch (...) {
      engine_->report({.state = task_state::failed}, std::current_exception());
    }
  }

  const threads plan_;
  asio::io_context io_;
  asio::executor_work_guard<io_executor> work_{io_.get_executor()};
  engine_ptr engine_;
  std::vector<std::thread> threads_;    // By index.
  std::thread retired_;                 // Joined by the next to retire.
  std::vector<time_point> last_needed_; // [n]: when n + 1 threads were last needed at once.
  std::size_t alive_ = 0;
  std::size_t busy_ = 0;
  bool is_shared_ = false;
  bool is_closing_ = false;
  bool is_stopped_ = false;
  bool is_round_over_ = false;
};

} // namespace takt::detail
