#pragma once

// The watchdogs of one engine, in a timer wheel of their own.
//
// `any_armed_` points to one armed watchdog, and keeps `run()` going, so no count of them is
// needed. When that one stops, the search for another unlinks each stopped watchdog that it meets.
//
// `restart` and `stop` overwrite `wanted` without the lock, and usually leave the node where it is
// until its old deadline comes. Each side writes its own word and then reads the other's, all
// sequentially consistent, so one of them always sees the other:
//
//  - `restart` writes `wanted` and reads the node's deadline. It takes the lock if that is
//    too late. The wheel writes the deadline, and reads `wanted` again.
//  - `stop` writes `wanted` and reads `any_armed_`. It takes the lock if that points to it.
//    The wheel writes `any_armed_`, and reads `wanted`.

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

  /// How late it may fire.
  [[nodiscard]] virtual duration tolerance(duration timeout) const noexcept = 0;

  /// What never changes. The next members fill the padding of the base.
  struct {
    bool has_options : 1;
    bool has_own_tolerance : 1;
    bool is_foreign : 1;
  } traits{};
  bool callback_in_task : 1 = false; ///< These three need the lock.
  bool has_foreign_work : 1 = false;
  std::uint32_t index_in_scope = 0;
  std::atomic<packed_deadline> wanted{stopped};
};

/// One entry of the engine's wheel stands for them all. Members need the lock.
class watchdog_wheel final : public timer_entry {
public:
  explicit watchdog_wheel(engine& eng) noexcept : clock(eng), engine_(eng) {
    park();
    // Asio allocates for the first wait on a context, which `restart` must not.
    eng.work_started();
    eng.arm_next_wakeup(eng.clock().now());
    eng.work_finished();
  }

  /// Whether stopping `item` may end the work. Needs no lock.
  [[nodiscard]] bool depends_on(const watchdog_node& item) const noexcept {
    return any_armed_.load() == &item;
  }

  /// Puts a node whose callback is not in a task where `wanted` says, or at `at_latest`.
  void relink(watchdog_node& item, time_point now, time_point at_latest = never) noexcept {
    link(item, now, at_latest);
    find_armed();
  }

  /// Stops a node at once. A broadcast must not move other entries, so during one, the search for
  /// another armed watchdog is left to the next pass.
  void stop(watchdog_node& item, bool is_in_broadcast) noexcept {
    item.store_deadline(never);
    item.wanted = watchdog_node::stopped;
    if (!item.callback_in_task)
      item.unlink();
    if (!depends_on(item))
      return;
    any_armed_ = nullptr;
    find_armed(is_in_broadcast ? 0 : batch_size);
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
    find_armed();
    if (is_work_)
      wake_by((std::max)(wheel_.next_expiry().wake, pass.now), pass.now);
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

  // Unlinks a node that is stopped. The caller must then `find_armed`.
  void link(watchdog_node& item, time_point now, time_point at_latest,
            bool is_in_pass = false) noexcept {
    BOOST_ASSERT(!item.callback_in_task);
    item.unlink();
    item.store_deadline(never);
    const packed_deadline first = item.wanted;
    if (first == watchdog_node::stopped) {
      if (depends_on(item))
        any_armed_ = nullptr;
      return;
    }
    for (time_point time = time_to_visit(item, first, now, at_latest); time < item.deadline();
         time = time_to_visit(item, item.wanted, now, never))
      item.store_deadline(time);
    if (!std::exchange(is_work_, true)) {
      engine_.work_started();
      engine_.counts.began(op_kind::in_flight);
    }
    wake_by(wheel_.insert(item, now, is_in_pass), now);
  }

  time_point unpack(packed_deadline wanted, time_point now) noexcept {
    if (wanted == watchdog_node::stopped || wanted == watchdog_node::expired)
      return wanted == watchdog_node::stopped ? never : now;
    return clock.unpack(wanted, now);
  }

  // Deadlines go on a grid, so that close ones share a wake-up. A short timeout needs a fine grid,
  // so its node first goes on an earlier point of a coarse one: most have been restarted by then.
  time_point time_to_visit(const watchdog_node& item, packed_deadline wanted, time_point now,
                           time_point at_latest) noexcept {
    const time_point time = unpack(wanted, now);
    if (time <= now || time == never || engine_.clock().is_simulated())
      return time;
    const duration timeout = epoch_clock::timeout_of(wanted);
    // An epoch may already have used most of the tolerance.
    const duration fine = item.tolerance(timeout) / (epoch_clock::is_time(wanted) ? 2 : 8);
    const duration coarse = std::min<duration>(timeout / 4, std::chrono::milliseconds{5});
    const time_point early = last_point_by((std::min)(time, at_latest), (std::max)(coarse, fine));
    if (early > now && (coarse > fine || at_latest < time))
      return early;
    return last_point_by(saturating_add(time, fine), fine);
  }

  // On a grid whose step is a power of two, and at most `step`.
  static time_point last_point_by(time_point time, duration step) noexcept {
    const auto power = std::bit_floor(static_cast<std::uint64_t>(step.count()) | 1);
    return time_point{
        duration{time.time_since_epoch().count() & -static_cast<duration::rep>(power)}};
  }

  void visit(watchdog_node& item, poll_pass& pass) noexcept {
    packed_deadline wanted = item.wanted;
    const time_point time = unpack(wanted, pass.now);
    if (time > pass.now || !item.wanted.compare_exchange_strong(wanted, watchdog_node::expired))
      return link(item, pass.now, never, true);
    item.store_deadline((std::max)(time, item.deadline()));
    if (depends_on(item))
      any_armed_ = nullptr;
    running_.push_back(item);
    item.expire(pass);
  }

  void find_armed(int budget = batch_size) noexcept {
    for (; is_work_ && !any_armed_.load(); --budget) {
      if (budget == 0)
        return wake_by(engine_.last_pass().time, engine_.last_pass().time);
      auto* const item = static_cast<watchdog_node*>(wheel_.any());
      if (!item)
        return finish_work();
      any_armed_ = item;
      if (item->wanted == watchdog_node::stopped) {
        any_armed_ = nullptr;
        link(*item, engine_.clock().now(), never);
      }
    }
  }

  void stop_all() noexcept {
    broadcast event{broadcast_kind::cancel, {}};
    for (timer_node& item : running_)
      static_cast<watchdog_node&>(item).on_broadcast(event);
    while (timer_node* const item = wheel_.any())
      static_cast<watchdog_node*>(item)->on_broadcast(event);
    find_armed();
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
    // Once the engine has stopped, this must stay in the broadcast that is about to stop them all.
    if ((time >= deadline() && deadline() != never) ||
        engine_.current_mode() == engine::mode::stopped)
      return;
    unlink();
    set_deadline(time);
    engine_.enqueue(*this, now, false);
  }

  // Where a broadcast finds it.
  void park() noexcept {
    engine_.park(*this);
    set_deadline(never);
  }

  alignas(64) std::atomic<const watchdog_node*> any_armed_{nullptr};
  alignas(64) engine& engine_;
  bool is_work_ = false; // While it is, `any_armed_` is set, or a pass is about to set it.
  node_list running_;    // The nodes whose callback is in a task.
  timer_wheel wheel_;
};

} // namespace takt::detail
