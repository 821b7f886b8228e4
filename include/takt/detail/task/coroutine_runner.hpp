#pragma once

#include <takt/detail/task/task_impl.hpp>

#include <boost/asio/cancellation_signal.hpp>
#include <boost/asio/co_spawn.hpp>

#include <cstdint>
#include <exception>
#include <functional>
#include <optional>
#include <stdexcept>
#include <type_traits>
#include <utility>

namespace takt::detail {

/// The part of a coroutine task that does not depend on its callable. The coroutine is launched on
/// the task's strand, and cancellation is emitted there, so the two never race.
template <class Kind>
class coroutine_runner : public Kind {
protected:
  template <class... Args>
  explicit coroutine_runner(Args&&... args) : Kind(std::forward<Args>(args)...) {}

  /// Awaits the body, and stores its result.
  virtual asio::awaitable<void> await_body(run_context& context) = 0;

  bool enlist(time_point due, duration wait) override {
    if (this->engine_->pool()) // The body can get at the executor.
      this->engine_->pool()->on_executor_exposed();
    return Kind::enlist(due, wait);
  }

  [[nodiscard]] resolved_options::strand_maker strand_maker() const noexcept final {
    return &make_task_strand<asio::any_io_executor>;
  }

  void ask_to_stop(bool by_scope, engine_lock& lock) noexcept final {
    if (!this->is_launched_ || !this->executor() || emission_ == emission::in_progress)
      return Kind::ask_to_stop(by_scope, lock);
    emission_ = was_stopped_by_scope_ ? emission::postponed : emission::wanted;
    if (was_stopped_by_scope_)
      this->follow_up_later();
    else if (is_inside_context(context_of(this->executor())))
      return stop_and_dispatch(by_scope, lock);
    else
      post_emitter();
    Kind::ask_to_stop(by_scope, lock);
  }

  void follow_up_stop() noexcept final {
    if (emission_ == emission::postponed)
      emission_ = emission::wanted;
    if (emission_ == emission::wanted && this->executor())
      post_emitter();
  }

  // The coroutine completes on this strand. If that is inside `co_spawn`, the finisher leaves the
  // end of the run to this function.
  void execute(run& record, engine_lock& lock) noexcept final {
    active_.emplace(*this, std::move(record));
    try {
      asio::awaitable<void> body = await_body(active_->context);
      launching_ = true;
      asio::co_spawn(this->executor(), std::move(body), finisher{*this});
    } catch (...) {
      active_->error = std::current_exception();
    }
    record.ended = this->engine_->clock().now(); // NOLINT(bugprone-use-after-move): a plain field
    if (!std::exchange(launching_, false))       // No finisher is left to end the run.
      return finish(active_->has_completed ? std::move(active_->error) : reason_for_loss(), lock);
    lock.lock();
    this->is_launched_ = true;
    if (this->stop_ != stop_reason::none) { // It may have been asked before it began.
      emission_ = emission::wanted;
      follow_up_stop();
    }
    this->stop_delaying_threads();
  }

private:
  enum class emission : std::uint8_t { none, postponed, wanted, in_progress };

  struct active_run {
    active_run(extended_task& task, run&& started)
        : record(std::move(started)), context(task, record) {}
    run record;
    run_context context;
    std::exception_ptr error; // From the launch.
    bool has_completed = false;
  };

  // The completion handler of `co_spawn`. If its context closes, it is destroyed without a call,
  // after the coroutine's frames.
  class finisher {
  public:
    using cancellation_slot_type = asio::cancellation_slot;

    explicit finisher(coroutine_runner& task) noexcept : task_(&task), slot_(task.signal_.slot()) {}
    finisher(finisher&& other) noexcept
        : task_(std::exchange(other.task_, nullptr)), slot_(other.slot_) {}

    ~finisher() {
      if (task_ && !std::exchange(task_->launching_, false))
        (*this)(task_->reason_for_loss());
    }

    [[nodiscard]] cancellation_slot_type get_cancellation_slot() const noexcept { return slot_; }

    void operator()(std::exception_ptr error) noexcept {
      coroutine_runner& task = *std::exchange(task_, nullptr);
      if (std::exchange(task.launching_, false)) {
        task.active_->error = std::move(error);
        task.active_->has_completed = true;
        return;
      }
      const engine_ptr owner = task.engine_;
      const task_call_stack frame{static_cast<basic_task*>(&task), *owner};
      engine_lock lock = owner->lock();
      task.is_launched_ = task.was_stopped_by_scope_ = false;
      task.emission_ = emission::none;
      lock.unlock();
      task.finish(std::move(error), lock);
    }

  private:
    coroutine_runner* task_;
    asio::cancellation_slot slot_;
  };

  struct emitter {
    void operator()() const { static_cast<coroutine_runner&>(*task).emit_cancellation(); }

    task_ptr task;
  };

  // On the strand. Takes the lock.
  void emit_cancellation() noexcept {
    engine_lock lock = this->engine_->lock();
    if (emission_ != emission::wanted)
      return;
    emission_ = emission::in_progress;
    const task_info info = this->info_for_hook(task_state::running);
    lock.unlock();
    try {
      signal_.emit(asio::cancellation_type::terminal);
    } catch (...) {
      this->engine_->report(info, std::current_exception());
    }
    lock.lock();
    if (emission_ == emission::in_progress)
      emission_ = emission::none;
  }

  void post_emitter() noexcept try { post_to(this->executor(), emitter{this}); } catch (...) {
    retry_emission();
  }

  // Out of memory: the next turn tries again.
  void retry_emission() noexcept {
    const time_point now = this->engine_->clock().now();
    this->set_alarm(now, {}, now);
  }

  // Emits before it returns if this thread is in the strand, or can enter it. The lock must be
  // released for that, which is safe because the context cannot close under its own handler.
  void stop_and_dispatch(bool by_scope, engine_lock& lock) noexcept {
    task_ptr pinned{this};
    was_stopped_by_scope_ = by_scope;
    try {
      const auto strand = asio::prefer(this->executor(), asio::execution::blocking.possibly);
      Kind::ask_to_stop(by_scope, lock);
      const unlock_guard unlocked{lock};
      strand.execute(emitter{pinned});
    } catch (...) {
      if (emission_ == emission::wanted)
        retry_emission();
      if (this->is_launched_)
        Kind::ask_to_stop(by_scope, lock);
    }
    const unlock_guard unlocked{lock};
    pinned.reset();
  }

  // Why the coroutine was destroyed before it completed.
  std::exception_ptr reason_for_loss() noexcept {
    if (active_->error)
      return active_->error;
    const engine_lock lock = this->engine_->lock();
    if (!this->executor()) // Its context is closing.
      this->mark_cancelled();
    if (this->stop_ == stop_reason::cancel)
      return capture_error([] { return cancelled_error{}; });
    return capture_error(
        [] { return std::runtime_error("takt: the coroutine was destroyed while suspended"); });
  }

  // Called unlocked, and returns locked.
  void finish(std::exception_ptr error, engine_lock& lock) noexcept {
    signal_.slot().clear();
    run record = std::move(active_->record);
    active_.reset();
    Kind::end_run(record, std::move(error), lock);
  }

  asio::cancellation_signal signal_;
  std::optional<active_run> active_;
  bool launching_ = false;
  emission emission_ = emission::none;
  // The scope's user may since have destroyed the I/O object that the cancellation slot refers to.
  // So any further emission waits until the aborted operation has had time to complete.
  bool was_stopped_by_scope_ = false;
};

/// A task whose run lasts until its coroutine completes.
template <class Kind, class R, class F>
class coroutine_task final : public callable_holder<coroutine_runner<Kind>, R, F> {
public:
  using callable_holder<coroutine_runner<Kind>, R, F>::callable_holder;

private:
  void free() noexcept override { this->dispose(this); }

  auto start([[maybe_unused]] run_context& context) {
    if constexpr (takes_context<F>)
      return as_awaitable(std::invoke(this->body_, context));
    else
      return as_awaitable(std::invoke(this->body_));
  }

  asio::awaitable<void> await_body(run_context& context) override {
    if constexpr (std::is_void_v<awaited_result<returned_by<F>>>)
      return start(context);
    else
      return await_result(context);
  }

  asio::awaitable<void> await_result(run_context& context) {
    auto value = co_await start(context);
    this->result_.fill([&]() -> decltype(auto) { return std::move(value); });
  }
};

} // namespace takt::detail
