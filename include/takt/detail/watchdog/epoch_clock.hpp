#pragma once

// Deadlines that are never early, without a reading of the clock for each.
//
// While restarts are very frequent, time is cut into epochs. A restart records only its timeout and
// the epoch that is open. The clock is read after that epoch has been closed, so no restart that
// saw it began later than that reading, however long the process stalled. The deadline is that
// reading plus the timeout. An epoch lasts at most 1/160 of the shortest timeout that may use it.

#include <takt/detail/engine/engine.hpp>

#include <algorithm>
#include <array>
#include <atomic>
#include <bit>
#include <chrono>
#include <cstdint>

namespace takt::detail {

/// A deadline and its timeout in one word. 0 and 1 are left for other uses.
///
///  - With bit 63 set, the rest is a time. Its low 6 bits are the timeout's scale, or logarithm.
///  - Otherwise bits 62 to 20 are the start of an epoch, in units of about 33 us, and bits 19 to 0
///    are the timeout, as the top of a `float`, rounded up.
using packed_deadline = std::uint64_t;

/// As a `timer_entry`, it closes the last epoch when restarts have stopped doing so.
class epoch_clock final : public timer_entry {
public:
  struct estimate {
    packed_deadline packed;
    time_point earliest; ///< The deadline will not turn out to be before this.
  };

  explicit epoch_clock(engine& eng) noexcept : engine_(eng) {}

  /// For simulated time, which needs every nanosecond and no scale. These three need no lock.
  static estimate exact(time_point deadline) noexcept {
    return {time_bit | count_of(deadline), deadline};
  }

  static estimate by_clock(time_point now, duration timeout) noexcept {
    const time_point deadline = saturating_add(now, timeout);
    const std::uint64_t time = (std::min)(count_of(deadline) + scale_mask, count_of(never));
    return {time_bit | (time & ~scale_mask) | scale_of(timeout), deadline};
  }

  /// The real time `timeout` from now, or up to 0.8% of `timeout` later. May take the lock.
  BOOST_FORCEINLINE estimate after(duration timeout) noexcept {
    static thread_local restart_rate rate; // Only advice, so each shared library may have its own.
    if (++rate.calls % calls_per_sample == 0) [[unlikely]]
      sample(rate, timeout);
    const std::uint64_t epoch = epoch_.load();
    if (timeout.count() >> (epoch & scale_mask) == 0 || timeout >= longest_timeout)
      return by_clock(std::chrono::steady_clock::now(), timeout);
    const auto bits = std::bit_cast<std::uint32_t>(static_cast<float>(timeout.count()));
    return {(epoch & ~scale_mask) | ((bits >> dropped_bits) + 1), start_of(epoch) + timeout};
  }

  /// Whether it was made by reading the clock.
  static bool is_time(packed_deadline packed) noexcept { return (packed & time_bit) != 0; }

  /// For a time, it is rounded down to a power of two.
  static duration timeout_of(packed_deadline packed) noexcept {
    if (is_time(packed))
      return duration{std::int64_t{1} << (packed & scale_mask)};
    const auto bits = static_cast<std::uint32_t>(packed % (1U << timeout_bits)) << dropped_bits;
    return duration{static_cast<duration::rep>(std::bit_cast<float>(bits))};
  }

  // The rest needs the lock.

  /// If the result is after `now`, it may still be too early, and must be asked for again then.
  time_point unpack(packed_deadline packed, time_point now) noexcept {
    if (is_time(packed))
      return time_point{duration{static_cast<duration::rep>(packed & ~time_bit)}};
    const duration timeout = timeout_of(packed);
    if (is_linked() && start_of(packed) == start_of(epoch_)) {
      if (start_of(packed) + timeout > now)
        return start_of(packed) + timeout;
      close();
    }
    return end_of(packed >> timeout_bits) + timeout;
  }

  void close() noexcept {
    unlink();
    replace(closed);
  }

  void expire(poll_pass& /*pass*/) override { close(); }

private:
  static constexpr unsigned unit_bits = 15;
  static constexpr unsigned timeout_bits = 20;
  static constexpr unsigned dropped_bits = 31 - timeout_bits;
  static constexpr std::uint64_t time_bit = std::uint64_t{1} << 63;
  static constexpr std::uint64_t scale_mask = 63;
  static constexpr std::uint64_t closed = 63; // A scale that no timeout reaches.

  static constexpr duration shortest_timeout{std::int64_t{1} << 24};       // 17 ms.
  static constexpr duration longest_timeout{std::int64_t{1} << 48};        // 78 hours.
  static constexpr time_point last_start{duration{std::int64_t{1} << 58}}; // 9 years of uptime.

  // An epoch costs a wake-up, and a stall of the scheduler prolongs it. So one is opened only while
  // a thread has long been restarting often enough to save more than that.
  static constexpr unsigned calls_per_sample = 256;
  static constexpr unsigned busy_samples_needed = 64;
  static constexpr unsigned samples_per_scale = 256;

  struct restart_rate {
    unsigned calls = 0;
    unsigned busy_samples = 0;
    time_point last_sample{};
    std::uint64_t scale = closed; // Of the shortest timeout that has been sampled lately.
  };

  // The last epoch that started in a span of time. It may have lasted much longer than the others.
  struct bucket {
    std::uint64_t start;
    std::uint64_t end;
    std::uint64_t previous_end;
  };

  static constexpr std::uint64_t bucket_count = 256;
  static constexpr unsigned level_count = 27;

  static std::uint64_t count_of(time_point time) noexcept {
    return static_cast<std::uint64_t>(time.time_since_epoch().count());
  }
  static std::uint64_t scale_of(duration timeout) noexcept {
    return static_cast<std::uint64_t>(
        std::bit_width(static_cast<std::uint64_t>(timeout.count()) / 2));
  }
  static time_point start_of(std::uint64_t word) noexcept {
    return time_point{duration{static_cast<duration::rep>(word >> timeout_bits << unit_bits)}};
  }
  static duration longest_epoch(std::uint64_t word) noexcept {
    return duration{(std::int64_t{1} << (word & scale_mask)) / 160};
  }

  BOOST_NOINLINE void sample(restart_rate& rate, duration timeout) noexcept {
    if (timeout < shortest_timeout || timeout >= longest_timeout)
      return;
    const time_point now = std::chrono::steady_clock::now();
    const std::uint64_t scale = scale_of(timeout);
    const bool is_busy = now - std::exchange(rate.last_sample, now) < longest_epoch(scale) / 4;
    // One slow sample, as after a system call or a preemption, does not undo the rest.
    rate.busy_samples = is_busy ? (std::min)(rate.busy_samples + 1, 4 * busy_samples_needed)
                                : rate.busy_samples / 2;
    if (!is_busy || rate.busy_samples < busy_samples_needed || now >= last_start)
      return;
    const bool forgets = rate.calls % (calls_per_sample * samples_per_scale) == 0;
    rate.scale = forgets ? scale : (std::min)(rate.scale, scale);
    const std::uint64_t epoch = epoch_.load();
    if ((epoch & scale_mask) > rate.scale || now - start_of(epoch) >= longest_epoch(epoch) / 4)
      open(rate.scale);
  }

  // Takes the lock.
  void open(std::uint64_t scale) noexcept {
    const engine_lock lock = engine_.lock();
    const time_point now = std::chrono::steady_clock::now();
    const std::uint64_t start = count_of(now) >> unit_bits;
    if (start == last_closed_ || start == epoch_ >> timeout_bits) // Its start must identify it.
      return;
    replace(start << timeout_bits | scale);
    unlink();
    set_deadline(now + longest_epoch(scale));
    engine_.enqueue(*this, now, false);
  }

  void replace(std::uint64_t next) noexcept {
    const std::uint64_t previous = epoch_.exchange(next);
    if (previous == closed)
      return;
    const time_point now = std::chrono::steady_clock::now();
    last_closed_ = previous >> timeout_bits;
    const bucket latest{last_closed_, count_of(now), std::exchange(last_end_, count_of(now))};
    for (unsigned level = 0; level < level_count; ++level)
      history_[level][(last_closed_ >> level) % bucket_count] = latest;
  }

  // For a closed epoch: its end or, if that is forgotten, a time 1/127 of its age after its start.
  [[nodiscard]] time_point end_of(std::uint64_t start) const noexcept {
    BOOST_ASSERT(start <= last_closed_);
    const auto level =
        static_cast<unsigned>(std::bit_width((last_closed_ - start) / (bucket_count - 1)));
    std::uint64_t end = last_end_;
    if (level < level_count) {
      const bucket& found = history_[level][(start >> level) % bucket_count];
      end = found.start == start ? found.end : found.previous_end;
    }
    return time_point{duration{static_cast<duration::rep>(end)}};
  }

  engine& engine_;
  std::uint64_t last_closed_ = 0; // The start of the latest epoch to be closed.
  std::uint64_t last_end_ = 0;
  // The start of the open epoch, and the scale of the shortest timeout that may use it.
  alignas(64) std::atomic<std::uint64_t> epoch_{closed};
  // Ring buffers, each with buckets twice as wide as the one before. Each is written before it is
  // read.
  alignas(64) std::array<std::array<bucket, bucket_count>, level_count> history_;
};

} // namespace takt::detail
