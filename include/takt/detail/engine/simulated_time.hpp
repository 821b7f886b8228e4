#pragma once

#include <takt/detail/exec/handoffs.hpp>
#include <takt/detail/support/time_math.hpp>

#include <algorithm>
#include <atomic>
#include <chrono>
#include <cstdint>
#include <map>
#include <memory>
#include <mutex>
#include <utility>

namespace takt::detail {

class engine;

/// What a `virtual_time` shares with its schedulers: the clocks, and an index of their engines by
/// earliest deadline, so that a step of the clock visits only those that it concerns. Thread-safe.
/// Its lock may be taken under an engine's, and never the other way round.
class simulated_time {
public:
  /// A time that no deadline of the engine is before, and then the order of creation.
  using key_type = std::pair<time_point, std::uint64_t>;

  /// An engine's entry in the index, which the engine owns.
  class member {
  public:
    explicit member(std::shared_ptr<simulated_time> shared) : time(std::move(shared)) {
      const std::lock_guard lock{time->mutex_};
      position_ = time->engines_.try_emplace({never, ++time->last_serial_}).first;
    }
    member(const member&) = delete;

    ~member() {
      const std::lock_guard lock{time->mutex_};
      time->engines_.erase(position_);
    }

    void set_engine(std::weak_ptr<engine> eng) noexcept {
      const std::lock_guard lock{time->mutex_};
      position_->second = std::move(eng);
    }

    /// Call it under the engine's lock, so that it agrees with the engine's deadlines.
    void set_earliest(time_point bound) noexcept {
      const std::lock_guard lock{time->mutex_};
      auto node = time->engines_.extract(position_);
      node.key().first = bound;
      position_ = time->engines_.insert(std::move(node)).position;
    }

    const std::shared_ptr<simulated_time> time;

  private:
    std::map<key_type, std::weak_ptr<engine>>::iterator position_;
  };

  /// The first engine whose time is before `before`, and that sorts after `key`. Null if none.
  std::pair<key_type, std::shared_ptr<engine>> find(time_point before,
                                                    key_type key = {(time_point::min)(), 0}) {
    const std::lock_guard lock{mutex_};
    for (auto next = engines_.upper_bound(key);
         next != engines_.end() && next->first.first < before; ++next)
      if (auto eng = next->second.lock())
        return {next->first, std::move(eng)};
    return {};
  }

  /// Moves both clocks forward, until the steady one shows `time`. It stops short of `never`.
  void move_to(time_point time) noexcept {
    const std::lock_guard lock{mutex_};
    const duration step = time_until((std::min)(time, never - duration{1}), now.load());
    wall_now = saturating_add(wall_now.load(), step);
    now = now.load() + step;
  }

  void set_wall_time(wall_time_point time) noexcept {
    const std::lock_guard lock{mutex_};
    wall_now = time;
  }

  /// A year in, so that a test can name a time in the past.
  std::atomic<time_point> now{time_point{std::chrono::days{365}}};
  /// 2000-01-01T00:00:00Z.
  std::atomic<wall_time_point> wall_now{wall_time_point{std::chrono::seconds{946'684'800}}};
  /// The end of the `advance` in progress.
  std::atomic<time_point> end{never};
  const std::shared_ptr<handoffs> elsewhere = std::make_shared<handoffs>();

private:
  std::mutex mutex_;
  std::uint64_t last_serial_ = 0;
  std::map<key_type, std::weak_ptr<engine>> engines_;
};

} // namespace takt::detail
