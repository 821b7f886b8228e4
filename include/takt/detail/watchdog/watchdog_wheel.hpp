#pragma once

// The watchdogs of one engine, in a timer wheel of their own.
//
// `restart` and `stop` write only `wanted`, without the lock, and the node stays where it is until
// its old deadline comes. Each side writes its own word and then reads the other's, all
// sequentially consistent, so one of them always sees the other:
//
//  - `restart` writes `wanted`, and reads the node's deadline. It takes the lock if that is too
//    late. The wheel writes the deadline, and reads `wanted` again.
//  - `stop` writes `wanted`, and reads `witness`. The wheel writes `witness`, and reads `wanted`.
//
// The witness is any one armed node. While there is one, the wheel counts as outstanding work, so
// no count of armed watchdogs is needed. When it stops, the search for another unlinks each stopped
// node that it meets.

#include <takt/detail/watchdog/epoch_clock.hpp>

#include <algorithm>
#include <atomic>
#include <bit>
#include <cstdint>

namespace takt::detail {

/// What the wheel knows of a watchdog. Outside the wheel, its deadline is `never`. `expire`
/// starts a run, and `on_broadcast` stops it.
class watchdog_node : public timer_entry {
public:
  static constexpr packed_deadline stopped = 0;
  static constexpr packed_deadline expired = 1; ///< Still armed, until its callback begins.

  /// How late it may fire, if that is `wait` from now.
  [[nodiscard]] virtual duration tolerance(duration wait) const noexcept = 0;

  /// What never changes. The next members fill the padding of the base.
  struct {
    bool has_options : 1;
    bool has_own_tolerance : 1;
    bool is_foreign : 1;
  } traits{};
  bool has_run : 1 = false; ///< Whether a task has its callback. These three need the lock.
  bool has_foreign_work : 1 = false;
  std::uint32_t index_in_scope = 0;
  std::atomic<packed_deadline> wanted{stopped};
};

/// One entry of the engine's wheel stands for them all. Members need the lock.
class watchdog_wheel final : public timer_entry {
public:
  explicit watchdog_wheel(engine& owner) noexcept : clock(owner), engine_(owner) {
    park();
    // Asio allocates for the first wait on a context, which `restart` must not.
    owner.work_started();
    owner.arm_next_wakeup(owner.clock().now());
    owner.work_finished();
  }

  /// Needs no lock.
  [[nodiscard]] bool is_witness(const watchdog_node& item) const noexcept {
    return witness_.load() == &item;
  }

  /// Puts a node that has no run where `wanted` says, or at `at_latest`.
  void relink(watchdog_node& item, time_point now, time_point at_latest = never) noexcept {
    link(item, now, at_latest);
    find_witness();
  }

  /// Stops a node at once. During a broadcast, nothing else may end, so the next pass sees to that.
  void stop(watchdog_node& item, bool is_in_broadcast) noexcept {
    item.store_deadline(never);
    item.wanted = watchdog_node::stopped;
    if (!item.has_run)
      item.unlink();
    if (!is_witness(item))
      return;
    witness_ = nullptr;
    find_witness(is_in_broadcast ? 0 : batch_size);
  }

  void expire(poll_pass& pass) override {
    park();
    if (engine_.current_mode() == engine::mode::stopped)
      return stop_all();
    for (int step = 0; step < batch_size; ++step) {
      if (timer_node* const due = wheel_.pop(pass.now))
        visit(static_cast<watchdog_node&>(*due), pass);
      else if (!wheel_.advance(pass.now))
        break;
    }
    find_witness();
    if (is_work_)
      wake_by(std::max(wheel_.next_expiry().wake, pass.now), pass.now);
    const unlock_guard unlocked{pass.lock}; // So that other threads get the lock between batches.
    pass.now = engine_.clock().now();
  }

  void on_broadcast(broadcast& event) noexcept override {
    if (engine_.is_stopped_by(event))
      defer(event);
  }

  void finish_broadcast(const broadcast& /*event*/, engine_lock& /*lock*/) noexcept override {
    park();
    stop_all();
  }

  epoch_clock clock;

private:
  static constexpr int batch_size = 256;

  // Unlinks a node that is stopped. The caller must then `find_witness`.
  void link(watchdog_node& item, time_point now, time_point at_latest = never) noexcept {
    BOOST_ASSERT(!item.has_run);
    item.unlink();
    item.store_deadline(never);
    const packed_deadline first = item.wanted;
    if (first == watchdog_node::stopped) {
      if (is_witness(item))
        witness_ = nullptr;
      return;
    }
    for (time_point time = std::min(unpack(first, now), at_latest);
         round_up(item, time, now) < item.deadline(); time = unpack(item.wanted, now))
      item.store_deadline(round_up(item, time, now));
    if (!std::exchange(is_work_, true)) {
      engine_.work_started();
      engine_.counts.began(op_kind::in_flight);
    }
    wake_by(wheel_.insert(item, now), now);
  }

  time_point unpack(packed_deadline wanted, time_point now) noexcept {
    if (wanted == watchdog_node::stopped || wanted == watchdog_node::expired)
      return wanted == watchdog_node::stopped ? never : now;
    return clock.unpack(wanted, now);
  }

  // To a grid, so that deadlines which are close share a wake-up.
  static time_point round_up(const watchdog_node& item, time_point time, time_point now) noexcept {
    const auto most = static_cast<std::uint64_t>(item.tolerance(time_until(time, now)).count() / 8);
    const auto mask = static_cast<duration::rep>(std::bit_floor(most | 1) - 1);
    return time <= now ? time : time_point{duration{time.time_since_epoch().count() | mask}};
  }

  void visit(watchdog_node& item, poll_pass& pass) noexcept {
    packed_deadline wanted = item.wanted;
    const time_point time = unpack(wanted, pass.now);
    if (time > pass.now || !item.wanted.compare_exchange_strong(wanted, watchdog_node::expired))
      return link(item, pass.now);
    item.store_deadline(std::max(time, item.deadline()));
    if (is_witness(item))
      witness_ = nullptr;
    running_.push_back(item);
    item.expire(pass);
  }

  void find_witness(int budget = batch_size) noexcept {
    for (; is_work_ && !witness_.load(); --budget) {
      if (budget == 0)
        return engine_.enqueue_soon(*this);
      auto* const item = static_cast<watchdog_node*>(wheel_.any());
      if (!item)
        return finish_work();
      witness_ = item;
      if (item->wanted == watchdog_node::stopped) {
        witness_ = nullptr;
        link(*item, engine_.clock().now());
      }
    }
  }

  void stop_all() noexcept {
    broadcast event{broadcast_kind::cancel, {}};
    for (timer_node& item : running_)
      static_cast<watchdog_node&>(item).on_broadcast(event);
    while (timer_node* const item = wheel_.any())
      static_cast<watchdog_node*>(item)->on_broadcast(event);
    find_witness();
  }

  void finish_work() noexcept {
    is_work_ = false;
    clock.close();
    park();
    engine_.counts.ended(op_kind::in_flight);
    engine_.note_progress();
    engine_.work_finished();
  }

  void wake_by(time_point time, time_point now) noexcept {
    if (time >= deadline() && deadline() != never)
      return;
    unlink();
    set_deadline(time);
    engine_.enqueue(*this, now);
  }

  // Where a broadcast finds it.
  void park() noexcept {
    engine_.park(*this);
    set_deadline(never);
  }

  alignas(64) std::atomic<const watchdog_node*> witness_{nullptr};
  alignas(64) engine& engine_;
  bool is_work_ = false; // While it is, there is a witness, or a pass is about to look for one.
  node_list running_;    // The nodes that have a run.
  timer_wheel wheel_;
};

} // namespace takt::detail
