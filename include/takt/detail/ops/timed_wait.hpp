#pragma once

#include <takt/detail/engine/engine.hpp>

#include <cstdint>
#include <utility>

namespace takt::detail {

/// An operation's reference to its engine, and its place in the engine's counts. It is kept until
/// the handler has returned, as that may begin the next operation. Destroy it without the lock.
class op_guard {
public:
  /// Takes over a reference. `eng` may be null.
  op_guard(engine* eng, op_kind kind, bool is_outstanding_work, handoff counted) noexcept
      : counted_(std::move(counted)),
        engine_(eng, false),
        kind_(kind),
        is_outstanding_work_(is_outstanding_work) {}
  op_guard(const op_guard&) = delete;

  ~op_guard() {
    if (engine_)
      engine_->operation_ended(kind_, is_outstanding_work_);
  }

private:
  handoff counted_;
  engine_ptr engine_;
  op_kind kind_;
  bool is_outstanding_work_;
};

enum class wait_result : std::uint8_t { success, aborted, timed_out };

/// How any asynchronous operation waits in an engine. `async_sleep`, `takt::timer` and
/// `cancel_after` differ only in what they do at the deadline. Members need the lock.
class timed_wait : public timer_entry {
public:
  /// Like `take_upcall_guard`, it needs no lock.
  ~timed_wait() override { const op_guard unused = take_upcall_guard(); }

  /// The engine must not be used through this object afterwards.
  [[nodiscard]] op_guard take_upcall_guard(bool is_outstanding_work = false) noexcept {
    if (!std::exchange(is_attached_, false))
      return {nullptr, kind_, false, {}};
    return {engine_, kind_, is_outstanding_work, {get_handoffs(), this}};
  }

  void count_as(op_kind kind) noexcept {
    BOOST_ASSERT(is_attached_);
    engine_->counts.began(kind);
    engine_->counts.ended(std::exchange(kind_, kind));
  }

protected:
  /// Until `attach`, the caller keeps the engine alive.
  explicit timed_wait(engine& eng) noexcept : engine_(&eng) {}

  /// Null unless virtual time must wait for its handler.
  [[nodiscard]] std::shared_ptr<handoffs> get_handoffs() const noexcept {
    return engine_->clock().handoffs_if(is_foreign_);
  }

  void attach(op_kind kind) noexcept {
    engine_->add_ref_from_reserve();
    engine_->counts.began(kind_ = kind);
    is_attached_ = true;
  }

  /// With `is_timeout`, the deadline is met even while bodies hold every owned thread.
  void wait_until(time_point deadline, time_point now, bool is_timeout = false) noexcept {
    set_deadline(deadline, engine_->slack_for(time_until(deadline, now)));
    if (is_timeout)
      engine_->enqueue_timeout(*this, now);
    else
      engine_->enqueue(*this, now);
  }

  /// For an executor that has run out of memory: the next pass calls `expire`.
  void retry_soon() noexcept {
    const time_point now = engine_->clock().now();
    unlink();
    wait_until(now, now);
  }

  // The small members fill the padding of the base.
  wait_result result_ = wait_result::success;
  bool is_waiting_ = true;  ///< Whether the result is still open.
  bool is_foreign_ = false; ///< Whether it completes on another context than the engine's.
  bool is_attached_ = false;
  op_kind kind_{};
  engine* const engine_;
};

} // namespace takt::detail
