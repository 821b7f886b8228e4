#pragma once

#include <takt/detail/exec/emit.hpp>
#include <takt/detail/support/access.hpp>
#include <takt/run_context.hpp>

#include <boost/asio/cancellation_signal.hpp>
#include <boost/asio/co_spawn.hpp>

#include <cstdint>
#include <exception>
#include <optional>
#include <stdexcept>
#include <utility>

namespace takt::detail {

/// Runs a task's coroutine. It is launched on the task's strand, and cancellation is emitted there,
/// so the two never race. This is a template so that only programs with coroutines compile it.
template <class Task = extended_task>
class coroutine_runner final : public async_runner {
public:
  using make_coroutine = asio::awaitable<void> (*)(Task&, run_context&);

  explicit coroutine_runner(Task& task) noexcept : task_(task) {}

  /// The run ends here if the coroutine ends inside `co_spawn`, and otherwise in its handler.
  void execute(make_coroutine make, run_record& record, engine_lock& lock) noexcept {
    if (std::optional<run_result> result = launch(make, record, lock))
      return task_.end_run(record, *result, lock);
    is_suspended_ = true;
    if (task_.fsm().blocks_pool_stop())
      task_.get_engine().remove_stop_blocker();
    if (task_.template apply<&task_fsm::on_suspend>() == action::request_stop)
      post_emitter(); // It was asked before it was suspended.
  }

  [[nodiscard]] bool is_suspended() const noexcept override { return is_suspended_; }

  void request_stop(bool by_scope, engine_lock& lock) noexcept override {
    if (emission_ == emission::in_progress)
      is_detached_ |= by_scope;
    else if (!is_detached_ && task_.executor() && is_inside_context(context_of(task_.executor())))
      return stop_and_dispatch(by_scope, lock);
    else if (!is_detached_)
      post_emitter();
    task_.signal_stop_token(lock);
  }

  void follow_up_stop() noexcept override {
    if (emission_ == emission::wanted)
      post_emitter();
  }

private:
  enum class emission : std::uint8_t { none, wanted, in_progress, made };

  struct active_run {
    active_run(Task& task, run_record& started)
        : record(std::exchange(started, run_record{{}})),
          context(access::make<run_context>(task, record)) {}
    run_record record;
    run_context context;
    std::exception_ptr error;
    bool has_completed = false;
  };

  // If its context is shut down, it is destroyed without a call, after the coroutine's frames.
  class completion_handler {
  public:
    using cancellation_slot_type = asio::cancellation_slot;

    explicit completion_handler(coroutine_runner& runner) noexcept
        : runner_(&runner), slot_(runner.signal_.slot()) {}
    completion_handler(completion_handler&& other) noexcept
        : runner_(std::exchange(other.runner_, nullptr)), slot_(other.slot_) {}

    ~completion_handler() {
      if (runner_)
        runner_->on_coroutine_end();
    }

    [[nodiscard]] cancellation_slot_type get_cancellation_slot() const noexcept { return slot_; }

    void operator()(std::exception_ptr error) noexcept {
      runner_->active_->error = std::move(error);
      runner_->active_->has_completed = true;
      std::exchange(runner_, nullptr)->on_coroutine_end();
    }

  private:
    coroutine_runner* runner_;
    asio::cancellation_slot slot_;
  };

  struct emitter {
    void operator()() const { runner->emit_cancellation(); }

    coroutine_runner* runner;
    task_ptr pinned;
    handoff counted{pinned->options()->get_handoffs()};
  };

  // Returns nothing if the coroutine has been suspended.
  std::optional<run_result> launch(make_coroutine make, run_record& record,
                                   engine_lock& lock) noexcept {
    if (const auto work = task_.options()->get_handoffs()) [[unlikely]]
      work->begin_coroutine(this, task_.executor());
    const unlock_guard unlocked{lock};
    task_.before_body(record);
    active_.emplace(task_, record);
    try {
      asio::awaitable<void> body = make(task_, active_->context);
      is_launching_ = true;
      asio::co_spawn(task_.executor(), std::move(body), completion_handler{*this});
    } catch (...) {
      active_->error = std::current_exception();
    }
    if (!std::exchange(is_launching_, false)) // `co_spawn` threw, or completed inline.
      return review(record);
    record.ended = task_.get_engine().clock().now();
    return std::nullopt;
  }

  // Takes the lock.
  void on_coroutine_end() noexcept {
    if (std::exchange(is_launching_, false))
      return;
    const engine_ptr eng{&task_.get_engine()};
    const handoff counted{task_.options()->get_handoffs()};
    const task_frame frame{task_, *eng};
    run_record record{{}};
    run_result result;
    engine_lock lock = eng->lock();
    is_suspended_ = is_detached_ = false;
    emission_ = emission::none;
    {
      const unlock_guard unlocked{lock};
      result = review(record);
    }
    task_.end_run(record, result, lock);
  }

  // Moves the run's record to `record`. Runs user code.
  run_result review(run_record& record) noexcept {
    std::exception_ptr error = active_->has_completed || active_->error
                                   ? std::exchange(active_->error, nullptr)
                                   : abandonment_error();
    signal_.slot().clear();
    if (const auto work = task_.options()->get_handoffs()) [[unlikely]]
      work->end_coroutine(this);
    record = std::move(active_->record);
    active_.reset();
    return task_.review_run(record, std::move(error));
  }

  // Why the coroutine was destroyed before it completed. Takes the lock.
  std::exception_ptr abandonment_error() noexcept {
    const engine_lock lock = task_.get_engine().lock();
    if (!task_.executor()) // Its context is being shut down.
      task_.template apply<&task_fsm::on_cancel>();
    if (task_.fsm().stop() == stop_reason::cancel)
      return capture_error([] { return cancelled_error{}; });
    return capture_error(
        [] { return std::runtime_error("takt: the coroutine was destroyed while suspended"); });
  }

  // On the strand. Takes the lock.
  void emit_cancellation() noexcept {
    engine_lock lock = task_.get_engine().lock();
    if (emission_ != emission::wanted || is_detached_)
      return;
    emission_ = emission::in_progress;
    const task_info info = task_.info_for_hook(task_state::running);
    {
      const unlock_guard unlocked{lock};
      try {
        emit_on(signal_);
      } catch (...) {
        task_.get_engine().report(info, std::current_exception());
      }
    }
    if (emission_ == emission::in_progress)
      emission_ = emission::made;
  }

  void post_emitter() noexcept try {
    emission_ = emission::wanted;
    if (task_.executor())
      post_to(task_.executor(), emitter{this, &task_});
  } catch (...) {
    retry_emission();
  }

  // Out of memory: the next pass tries again.
  void retry_emission() noexcept {
    const time_point now = task_.get_engine().clock().now();
    task_.carry_out(action::enqueue, now, now);
  }

  // Emits before it returns if this thread is in the strand, or can enter it. The lock must be
  // released for that, which is safe because a context is not shut down under its own handler.
  void stop_and_dispatch(bool by_scope, engine_lock& lock) noexcept {
    task_ptr pinned{&task_};
    const asio::any_io_executor strand = task_.executor();
    task_.signal_stop_token(lock);
    // The run may have ended meanwhile, and another begun.
    if (is_suspended_ && task_.fsm().stop() != stop_reason::none &&
        emission_ != emission::in_progress)
      emission_ = emission::wanted;
    try {
      const unlock_guard unlocked{lock};
      asio::prefer(strand, asio::execution::blocking.possibly).execute(emitter{this, pinned});
    } catch (...) {
      if (emission_ == emission::wanted)
        retry_emission();
    }
    is_detached_ |= by_scope && emission_ >= emission::in_progress;
    const unlock_guard unlocked{lock};
    pinned.reset();
  }

  Task& task_;
  asio::cancellation_signal signal_;
  std::optional<active_run> active_;
  bool is_launching_ = false;
  bool is_suspended_ = false;
  emission emission_ = emission::none;
  // Set once a scope has delivered its cancellation. Its user may then destroy the I/O object that
  // the cancellation slot still refers to, so this run gets no further emission.
  bool is_detached_ = false;
};

} // namespace takt::detail
