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

/// A time, or an epoch and a timeout. It is never less than 2.
using packed_deadline = std::uint64_t;

/// As a `timer_entry`, it closes the last epoch when restarts have stopped doing so.
class epoch_clock final : public timer_entry {
public:
  struct estimate {
    packed_deadline packed;
    time_point earliest; ///< The deadline will not turn out to be before this.
  };

  explicit epoch_clock(engine& owner) noexcept : engine_(owner) {}

  /// Needs no lock.
  static estimate exact(time_point deadline) noexcept {
    return {exact_bit | count_of(std::max(deadline, time_point{})), deadline};
  }

  /// The real time `timeout` from now, or up to 0.85% of `timeout` later. May take the lock.
  BOOST_FORCEINLINE estimate after(duration timeout) noexcept {
    static thread_local restart_rate rate; // Only advice, so each shared library may have its own.
    if (++rate.calls % calls_per_sample == 0) [[unlikely]]
      sample(rate, timeout);
    const std::uint64_t epoch = epoch_.load();
    if (timeout.count() >> (epoch & closed) == 0 || timeout >= longest_timeout)
      return exact(saturating_add(time_point{std::chrono::steady_clock::now()}, timeout));
    const auto bits = std::bit_cast<std::uint32_t>(static_cast<float>(timeout.count()));
    return {(epoch & ~closed) | ((bits >> dropped_bits) + 1), start_of(epoch) + timeout};
  }

  // The rest needs the lock.

  /// If the result is after `now`, it may still be too early, and must be asked for again then.
  time_point unpack(packed_deadline packed, time_point now) noexcept {
    if ((packed & exact_bit) != 0)
      return time_point{duration{static_cast<duration::rep>(packed & ~exact_bit)}};
    const auto bits = static_cast<std::uint32_t>(packed % (1U << timeout_bits)) << dropped_bits;
    const duration timeout{static_cast<duration::rep>(std::bit_cast<float>(bits))};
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
  // A word has the start of its epoch, in units of about 33 us, above 20 low bits. In a deadline
  // those are the timeout, as the top of a `float`, rounded up. In `epoch_` they are its scale: the
  // logarithm of the shortest timeout that may use it.
  static constexpr unsigned unit_bits = 15;
  static constexpr unsigned timeout_bits = 20;
  static constexpr unsigned dropped_bits = 31 - timeout_bits;
  static constexpr std::uint64_t exact_bit = std::uint64_t{1} << 63;
  static constexpr std::uint64_t closed = 63;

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

  static constexpr std::uint64_t bucket_count = 1024;
  static constexpr unsigned level_count = 25;

  static std::uint64_t count_of(time_point time) noexcept {
    return static_cast<std::uint64_t>(time.time_since_epoch().count());
  }
  static time_point start_of(std::uint64_t word) noexcept {
    return time_point{duration{static_cast<duration::rep>(word >> timeout_bits << unit_bits)}};
  }
  static duration longest_epoch(std::uint64_t word) noexcept {
    return duration{(std::int64_t{1} << (word & closed)) / 160};
  }

  BOOST_NOINLINE void sample(restart_rate& rate, duration timeout) noexcept {
    if (timeout < shortest_timeout || timeout >= longest_timeout)
      return;
    const time_point now = std::chrono::steady_clock::now();
    const auto scale =
        static_cast<std::uint64_t>(std::bit_width(static_cast<std::uint64_t>(timeout.count()))) - 1;
    const bool is_busy = now - std::exchange(rate.last_sample, now) < longest_epoch(scale) / 4;
    // One slow sample, as after a system call or a preemption, does not undo the rest.
    rate.busy_samples =
        is_busy ? std::min(rate.busy_samples + 1, 4 * busy_samples_needed) : rate.busy_samples / 2;
    if (!is_busy || rate.busy_samples < busy_samples_needed || now >= last_start)
      return;
    const bool forgets = rate.calls % (calls_per_sample * samples_per_scale) == 0;
    rate.scale = forgets ? scale : std::min(rate.scale, scale);
    const std::uint64_t epoch = epoch_.load();
    if ((epoch & closed) > rate.scale || now - start_of(epoch) >= longest_epoch(epoch) / 4)
      open(rate.scale);
  }

  // Takes the lock.
  void open(std::uint64_t scale) noexcept {
    const engine_lock lock = engine_.lock();
    const time_point now = std::chrono::steady_clock::now();
    replace(count_of(now) >> unit_bits << timeout_bits | scale);
    unlink();
    set_deadline(now + longest_epoch(scale));
    engine_.enqueue(*this, now);
  }

  void replace(std::uint64_t next) noexcept {
    const std::uint64_t previous = epoch_.exchange(next);
    if (previous == closed)
      return;
    last_end_ = count_of(std::chrono::steady_clock::now());
    last_closed_ = previous >> timeout_bits;
    for (unsigned level = 0; level < level_count; ++level)
      ends_[level][(last_closed_ >> level) % bucket_count] = last_end_;
  }

  // For a closed epoch. It is too late by at most 1/500 of the epoch's age.
  [[nodiscard]] time_point end_of(std::uint64_t start) const noexcept {
    BOOST_ASSERT(start <= last_closed_);
    const auto level =
        static_cast<unsigned>(std::bit_width((last_closed_ - start) / (bucket_count - 1)));
    const std::uint64_t end =
        level < level_count ? ends_[level][(start >> level) % bucket_count] : last_end_;
    return time_point{duration{static_cast<duration::rep>(end)}};
  }

  engine& engine_;
  std::uint64_t last_closed_ = 0; // The start of the latest epoch to be closed.
  std::uint64_t last_end_ = 0;
  alignas(64) std::atomic<std::uint64_t> epoch_{closed};
  // Ring buffers, of which each has buckets twice as wide as the one before. A bucket has the end
  // of the last epoch that started in it. Each is written before it is read.
  alignas(64) std::array<std::array<std::uint64_t, bucket_count>, level_count> ends_;
};

} // namespace takt::detail
