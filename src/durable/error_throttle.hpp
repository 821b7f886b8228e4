#pragma once

#include <takt/durable_error.hpp>
#include <takt/time_span.hpp>

#include <algorithm>
#include <chrono>
#include <map>

namespace takt::detail::durable {

/// Keeps an outage from flooding `on_error`. Each kind of error passes at once, again after a
/// minute, and then at intervals that double up to an hour.
class error_throttle {
public:
  /// An error is news again once its kind has not occurred for `quiet`.
  bool admits(durable_errc reason, time_point now, duration quiet) {
    const auto [place, is_new] = kinds_.try_emplace(reason);
    history& kind = place->second;
    if (is_new || now - kind.last_seen > quiet)
      kind = {.next_report = now, .interval = std::chrono::minutes{1}};
    kind.last_seen = now;
    if (now < kind.next_report)
      return false;
    kind.next_report = now + kind.interval;
    kind.interval = std::min<duration>(2 * kind.interval, std::chrono::hours{1});
    return true;
  }

private:
  struct history {
    time_point last_seen{};
    time_point next_report{};
    duration interval{};
  };

  std::map<durable_errc, history> kinds_;
};

} // namespace takt::detail::durable
