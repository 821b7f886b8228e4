#pragma once

#include <takt/detail/support/time_math.hpp>

#include <boost/assert.hpp>

#include <chrono>
#include <cmath>
#include <compare>
#include <cstdint>
#include <limits>
#include <stdexcept>

namespace takt::detail {

/// The arithmetic of a rate limit, with no lock or clock.
///
/// Its state is the time at which the bucket was empty: tokens have come at a fixed interval since,
/// and taking one moves that time on by an interval. Times carry a fraction of a nanosecond, so a
/// rate such as 3 per second does not drift.
class token_bucket {
public:
  /// It is full at `now`. `rate`, `per` and `burst` are positive.
  token_bucket(double rate, duration per, std::uint64_t burst, time_point now) : burst_(burst) {
    const double interval = static_cast<double>(per.count()) / rate;
    if (interval * static_cast<double>(burst) > static_cast<double>(longest_refill.count()))
      throw std::invalid_argument("takt: at this rate, burst would take over 100 years to refill");
    if (rate == std::floor(rate) && rate < 0x1p53) {
      const auto count = static_cast<duration::rep>(rate);
      denominator_ = static_cast<std::uint64_t>(count);
      interval_ = {per / count, static_cast<std::uint64_t>((per % count).count())};
    } else { // 0.3 has no exact binary form, and its last bit must not delay a token.
      const double lower = interval * (1 - 4 * std::numeric_limits<double>::epsilon());
      denominator_ = std::uint64_t{1} << 32;
      interval_ = {duration{static_cast<duration::rep>(lower)},
                   static_cast<std::uint64_t>((lower - std::floor(lower)) * 0x1p32)};
    }
    // A burst of billions gives up some precision, so that `add` cannot overflow.
    while (denominator_ > 1 &&
           burst >= (std::numeric_limits<std::uint64_t>::max)() / denominator_) {
      denominator_ /= 2;
      interval_.fraction = (interval_.fraction + 1) / 2;
    }
    const exact_time refilled = add({}, burst);
    refill_time_ = {refilled.whole.time_since_epoch(), refilled.fraction};
    empty_at_ = empty_if_full_at(now);
  }

  [[nodiscard]] std::uint64_t burst() const noexcept { return burst_; }
  /// The time between two tokens, rounded down.
  [[nodiscard]] duration interval() const noexcept { return interval_.whole; }

  /// When it has `count` tokens, which are at most `burst`. That may be long past.
  [[nodiscard]] time_point ready_at(std::uint64_t count) const noexcept {
    const exact_time time = add(empty_at_, count);
    return saturating_add(time.whole, duration{time.fraction != 0 ? 1 : 0});
  }

  /// About how long it takes to get `count` tokens, however many, from `now`. It may be negative.
  [[nodiscard]] std::chrono::duration<double, std::nano> time_for(double count,
                                                                  time_point now) const noexcept {
    const double fraction =
        static_cast<double>(interval_.fraction) / static_cast<double>(denominator_);
    const auto one = interval_.whole + std::chrono::duration<double, std::nano>{fraction};
    return count * one - (std::min)(time_until(now, empty_at_.whole), refill_time_.whole);
  }

  /// Takes tokens that are ready at `now`. It first drops those that have come beyond `burst`,
  /// unless they all came in the last `catch_up`. Returns whether it dropped any.
  bool take(std::uint64_t count, time_point now, duration catch_up = {}) noexcept {
    BOOST_ASSERT(ready_at(count) <= now);
    const bool overflows = empty_at_ < empty_if_full_at(now - catch_up);
    empty_at_ = add(overflows ? empty_if_full_at(now) : empty_at_, count);
    return overflows;
  }

private:
  static constexpr duration longest_refill = std::chrono::years{100};

  template <class Whole>
  struct exact {
    friend auto operator<=>(const exact&, const exact&) = default;

    Whole whole{};
    std::uint64_t fraction = 0; // Of a nanosecond, over `denominator_`.
  };
  using exact_time = exact<time_point>;

  [[nodiscard]] exact_time add(exact_time time, std::uint64_t intervals) const noexcept {
    BOOST_ASSERT(intervals <= burst_);
    std::uint64_t whole = intervals * static_cast<std::uint64_t>(interval_.whole.count());
    time.fraction += intervals * interval_.fraction;
    if (time.fraction >= denominator_) {
      whole += time.fraction / denominator_;
      time.fraction %= denominator_;
    }
    return {saturating_add(time.whole, duration{static_cast<duration::rep>(whole)}), time.fraction};
  }

  [[nodiscard]] exact_time empty_if_full_at(time_point time) const noexcept {
    const time_point whole = time - refill_time_.whole;
    return refill_time_.fraction == 0
               ? exact_time{whole}
               : exact_time{whole - duration{1}, denominator_ - refill_time_.fraction};
  }

  std::uint64_t burst_;
  std::uint64_t denominator_ = 1;
  exact<duration> interval_;
  exact<duration> refill_time_;
  exact_time empty_at_;
};

} // namespace takt::detail
