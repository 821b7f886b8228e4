#pragma once

#include <takt/detail/task_base.hpp>
#include <takt/detail/task_setup.hpp>

#include <cstdint>
#include <optional>
#include <stop_token>
#include <utility>

namespace takt::detail {

/// A task with options, a scope, a stop token or a strand. While it runs, its place in the
/// deadline queue stands for its timeout.
class job : public task_base, public scope_member {
public:
  /// Takes the lock. Only a run that asks for a token pays for one.
  std::stop_token stop_token() {
    const guard lock = engine_->lock();
    if (!stop_source_.stop_possible()) {
      stop_source_ = std::stop_source{};
      if (stop_ != stop_reason::none)
        stop_source_.request_stop(); // It has no callbacks yet.
    }
    return stop_source_.get_token();
  }

  [[nodiscard]] const asio::any_io_executor& executor() const noexcept override {
    return setup_->context ? setup_->executor : engine_->executor();
  }

  // A scope's strand is usually allocated just before it.
  void prefetch_parts() const noexcept final {
    prefetch(setup_.get(), is_periodic() ? 16 : -112, 112);
  }

  void expire(turn& current) override {
    if (phase_ != phase::queued && phase_ != phase::running)
      return;
    engine_->prefetch_upcoming();
    engine_->cover(current, is_periodic());
    if (phase_ == phase::running) {
      engine& owner = *engine_; // The task may end while it is being asked to.
      owner.park(*this);
      const busy_scope busy{owner.threads()}; // Stop callbacks are user code.
      if (stop_ == stop_reason::none)
        stop_ = stop_reason::timeout;
      ask_to_stop(current.lock);
      current.now = owner.clock().now();
    } else if (!setup_->context) {
      begin(current.now, current.lock);
    } else {
      hand_over(current);
    }
  }

protected:
  explicit job(setup_ptr setup) noexcept
      : task_base(setup->get_engine()),
        setup_(std::move(setup)),
        has_jitter_(setup_->jitter() != duration{}) {}

  /// Null unless the task needs a strand.
  [[nodiscard]] virtual task_setup::strand_maker strand_maker() const noexcept { return nullptr; }
  /// Returns false if the task is not due after all, and has been dealt with.
  virtual bool confirm_due(time_point /*now*/, guard& /*lock*/) noexcept { return true; }
  [[nodiscard]] virtual bool is_extra_run_wanted() const noexcept { return false; }
  /// Fills in what is particular to this kind of task. Returns when the run should have begun.
  virtual time_point open_run(run& record) noexcept {
    record.scheduled = std::min(due_, deadline());
    return deadline();
  }
  /// Passes a request to stop on to a coroutine. Returns false if that must be tried again.
  virtual bool interrupt() noexcept { return true; }

  /// Makes the next regular run due at `due`.
  virtual void set_due(time_point due, duration wait, time_point now) noexcept {
    due_ = due;
    if (is_between_runs(phase_))
      place(with_jitter(due), wait, now);
  }

  [[nodiscard]] std::string_view name() const noexcept override { return setup_->name(); }
  [[nodiscard]] std::uint64_t runs() const noexcept override { return runs_; }

  [[nodiscard]] const asio::execution_context* context() const noexcept override {
    return setup_->context ? setup_->context : engine_->context();
  }

  [[nodiscard]] bool is_blocked_by_this_thread() const noexcept override {
    if (!is_between_runs(phase_) && phase_ != phase::running)
      return false;
    return (setup_->is_on_strand && is_inside_strand(setup_->executor)) ||
           (context() == engine_->context() && engine_->threads() &&
            engine_->threads()->is_only_this_thread());
  }

  bool enlist(time_point due, duration wait) override {
    engine_->prepare_timer();
    if (!setup_->attach(strand_maker()))
      return false;
    setup_->add_task(*this);
    if (task_setup* scope = setup_->scope())
      scope->members.push_back(*this);
    due_ = due;
    return task_base::enlist(with_jitter(due), wait);
  }

  void refuse() noexcept final { setup_->drop_unattached_executor(); }

  const void* retire() noexcept override {
    setup_->remove_task(*this);
    scope_member::unlink();
    const task_setup* const scope = setup_->scope();
    return scope && scope->members.empty() ? scope : nullptr;
  }

  bool move_to(time_point due, duration wait, time_point now) noexcept override {
    if (!is_between_runs(phase_))
      return false;
    set_due(due, wait, now);
    return true;
  }

  [[nodiscard]] time_point with_jitter(time_point due) const noexcept {
    return has_jitter_ ? saturating_add(due, engine_->random.up_to(setup_->jitter())) : due;
  }

  void pass_on_stop() noexcept {
    if (!interrupt()) { // Out of memory: a timeout that is due at once tries again.
      const time_point now = engine_->clock().now();
      set_alarm(now, {}, now);
    }
  }

  /// Readies a task that will run again. Each run has a stop token of its own.
  void clear_stop() noexcept {
    stop_source_ = std::stop_source{std::nostopstate};
    stop_ = stop_reason::none;
  }

  [[nodiscard]] bool has_lost_owner() const noexcept {
    return setup_->has_owner && setup_->owner.expired();
  }

  setup_ptr setup_;
  time_point due_; ///< Without jitter.

private:
  // A dispatch in progress on this thread. It pins the task in case the executor throws.
  struct handover {
    task_ptr pinned;
    time_point& now;
    bool arrived = false;
  };

  struct arrival {
    void operator()() {
      job& self = static_cast<job&>(*task);
      const bool direct = dispatching && dispatching->pinned == task;
      handover* const origin = direct ? std::exchange(dispatching, nullptr) : nullptr;
      const engine_ptr keep = direct ? nullptr : self.engine_;
      time_point now = direct ? origin->now : self.engine_->clock().now();
      guard lock = self.engine_->lock();
      if (self.phase_ != phase::handed_over)
        return;
      task.reset(); // The engine's reference is enough now, and the last handle should be the last.
      if (origin)
        origin->pinned.reset();
      self.leave();
      self.begin(now, lock);
      if (origin) {
        origin->now = now;
        origin->arrived = true;
      }
    }

    task_ptr task;
  };

  static inline thread_local handover* dispatching = nullptr;

  void hand_over(turn& current) noexcept {
    repark(phase::handed_over);
    try {
      if (!setup_->may_run_inline)
        return post_to(setup_->executor, arrival{this});
    } catch (...) {
      return requeue(deadline(), {}, current.now);
    }
    if (setup_->is_io_strand)
      dispatch(*setup_->executor.target<io_strand>(), current);
    else
      dispatch(setup_->executor, current);
  }

  // Takes a copy of the executor, because the task may be gone before `execute` returns.
  template <class Executor>
  void dispatch(const Executor& executor, turn& current) noexcept {
    engine& owner = *engine_;
    handover here{this, current.now};
    handover* const outer = std::exchange(dispatching, &here);
    try {
      const Executor target = executor; // NOLINT(performance-unnecessary-copy-initialization)
      current.lock.unlock();
      target.execute(arrival{here.pinned});
    } catch (...) {
      if (!current.lock)
        current.lock.lock();
      if (here.pinned && phase_ == phase::handed_over)
        requeue(deadline(), {}, current.now);
      current.lock.unlock();
    }
    dispatching = outer;
    here.pinned.reset();
    if (!here.arrived)
      current.now = owner.clock().now();
    current.lock.lock();
  }

  void begin(time_point& now, guard& lock) noexcept {
    // A handler that read the clock before it got the lock may find a later deadline due.
    now = std::max(now, deadline());
    if (engine_->clock().is_past_end())
      return requeue(deadline(), {}, now);
    if (!confirm_due(now, lock))
      return;
    run record{now};
    if (setup_->has_owner) {
      record.owner = setup_->owner.lock();
      if (record.owner.use_count() == 0)
        return cancel_between_runs(lock);
    }
    record.index = runs_++;
    const time_point due = open_run(record);
    if (const duration timeout = setup_->timeout(); timeout != duration{}) {
      now = engine_->clock().now(); // The last reading predates the previous task's destructors.
      set_alarm(saturating_add(now, timeout), timeout, now);
    } else {
      engine_->park(*this);
    }
    perform(record, due, now, lock);
  }

  void ask_to_stop(guard& lock) noexcept final {
    pass_on_stop();
    if (!stop_source_.stop_possible())
      return;
    std::stop_source source = stop_source_;
    lock.unlock();
    source.request_stop();
    lock.lock();
  }

  std::stop_source stop_source_{std::nostopstate};
  std::uint64_t runs_ : 63 = 0;
  std::uint64_t has_jitter_ : 1; // Saves `reschedule` a cache miss.
};

} // namespace takt::detail
