#pragma once

// The operation behind `async_sleep`, and behind `async_wait` on a `takt::timer`.

#include <takt/detail/ops/timed_op.hpp>

#include <cstddef>
#include <cstdint>
#include <memory>
#include <tuple>
#include <type_traits>
#include <utility>

namespace takt::detail {

class sleep_op;

/// The waits of one timer.
struct timer_waits {
  /// As in Asio, waits that a pass has found due can no longer be cancelled. Needs the lock.
  void drop_expired(const engine& eng) noexcept;

  list_of<sleep_op> ops; ///< Needs the lock. Only the timer's user touches the rest.
  time_point expiry{};
  std::uint32_t pass = 0; ///< The number of the latest pass when the newest wait started.
  bool may_have_any = false;
  bool needs_post = false; ///< Whether the completion of any wait must be posted.
  bool yields =
      false; ///< Whether it was set to expire at once, as is done to let other handlers run.
};

/// Its second hook is for the list of a timer's waits, and then for `aborted_waits`.
class sleep_op : public timed_op, public list_hook<sleep_op> {
public:
  explicit sleep_op(engine& eng) noexcept : timed_op(eng) {}

  [[nodiscard]] auto take_result() const noexcept { return std::tuple{error()}; }

  /// Takes the lock, and ownership of the operation. `now` may be in the past, and `waits` null.
  void start(time_point deadline, time_point now, timer_waits* waits) {
    launch(op_kind::in_flight, [&] {
      if (engine_->current_mode() == engine::mode::stopped)
        return complete(wait_result::aborted);
      if (waits) {
        waits->drop_expired(*engine_);
        waits->ops.push_back(*this);
        waits->pass = engine_->last_pass().number;
        waits->may_have_any = true;
        waits->needs_post |= !may_complete_in_pass();
        if (waits->yields)
          engine_->yield();
      }
      wait_until(deadline, now);
    });
  }

private:
  friend class aborted_waits;

  [[nodiscard]] bool is_aborted_by_stop() const noexcept final { return true; }

  // Without `inline` here, every file that includes takt would compile the whole class.
  inline void withdraw() noexcept final;
};

/// A wait on a timer that has an executor of its own, for a handler that has none. Sharing that
/// executor is cheaper than the many copies that binding it to the handler would make.
struct sleep_op_on : sleep_op {
  sleep_op_on(engine& eng, std::shared_ptr<const asio::any_io_executor> shared)
      : sleep_op(eng), executor(std::move(shared)) {
    if (&context_of(*executor) != eng.context())
      foreign_work = std::make_unique<outstanding_work>(*executor);
  }

  std::shared_ptr<const asio::any_io_executor> executor;
  std::unique_ptr<outstanding_work> foreign_work;
};

struct initiate_sleep : initiation {
  template <class Handler>
  void operator()(Handler&& handler, duration delay) const {
    const engine_ptr pinned = eng; // The handler may own this object.
    const time_point now = pinned->clock().now();
    handler_operation<sleep_op, std::decay_t<Handler>>::create(std::forward<Handler>(handler),
                                                               pinned->executor(), *pinned)
        .start(saturating_add(now, delay), now, nullptr);
  }
};

/// Completes the waits that timers have cancelled, many in one pass, so that they need no post
/// each. Until then they stay in the wheel, while their neighbours there are loaded into the cache.
/// Members need the lock.
class aborted_waits final : public timer_entry {
public:
  explicit aborted_waits(engine& eng) noexcept : engine_(eng) {}

  static aborted_waits& of(engine& eng) noexcept {
    return static_cast<aborted_waits&>(*eng.aborted_waits);
  }

  /// Aborts up to `most` waits, oldest first, and returns their number.
  std::size_t abort(timer_waits& waits, std::size_t most) noexcept {
    mark_last();
    waits.drop_expired(engine_);
    std::size_t count = 0;
    if (!waits.needs_post && !waits.ops.empty() && &waits.ops.front() == &waits.ops.back()) {
      // The usual case does not touch the operation, so that its cache miss overlaps other work.
      last_ = &waits.ops.front();
      prefetch(last_, 0, sizeof(sleep_op));
      list_algorithms::init_header(waits.ops.end().pointed_node());
      count = 1;
    }
    for (; count < most && !waits.ops.empty(); ++count) {
      if (sleep_op& op = waits.ops.front(); op.may_complete_in_pass())
        mark(op);
      else
        op.complete(wait_result::aborted);
    }
    if (!is_linked() && (last_ || !ops_.empty()))
      engine_.enqueue_soon(*this);
    return count;
  }

  /// Finishes the latest `abort`. Until then, that operation's hook still points to its timer.
  void mark_last() noexcept {
    if (sleep_op* const op = std::exchange(last_, nullptr)) {
      list_algorithms::init(op->list_hook<sleep_op>::this_ptr());
      mark(*op);
    }
  }

  void expire(poll_pass& pass) override {
    mark_last();
    if (ops_.empty())
      return;
    if (&ops_.front() != &ops_.back()) // So that another thread can go on if a handler blocks.
      engine_.enqueue_soon(*this);
    const user_code_region region{engine_, pass, true};
    const sleep_op* const last = &ops_.back();
    for (int left = batch_size; left > 0 && !ops_.empty();) {
      sleep_op& op = ops_.front();
      left = &op == last ? 0 : left - 1;
      op.withdraw();
      op.complete_in_pass(pass);
    }
    if (ops_.empty() && !last_)
      unlink();
  }

private:
  using list_algorithms = list_of<sleep_op>::node_algorithms;
  static constexpr int batch_size = 256; // Between two readings of the clock.

  void mark(sleep_op& op) noexcept {
    op.result_ = wait_result::aborted;
    op.is_waiting_ = false;
    op.prefetch_neighbours();
    op.list_hook<sleep_op>::unlink();
    ops_.push_back(op);
  }

  engine& engine_;
  list_of<sleep_op> ops_;
  sleep_op* last_ = nullptr;
};

inline void timer_waits::drop_expired(const engine& eng) noexcept {
  if (expiry <= eng.last_pass().time && pass != eng.last_pass().number)
    ops.clear();
}

inline void sleep_op::withdraw() noexcept {
  if (engine_->aborted_waits)
    aborted_waits::of(*engine_).mark_last();
  timed_op::withdraw();
  list_hook<sleep_op>::unlink();
}

} // namespace takt::detail
