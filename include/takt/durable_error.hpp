#pragma once

#include <takt/detail/config.hpp>

#include <boost/config.hpp>

#include <cstdint>
#include <iosfwd>
#include <stdexcept>
#include <string>
#include <string_view>

namespace takt {

/// What went wrong with a durable job or its store. With <takt/durable.hpp>, an `error_code` can be
/// compared with these.
enum class durable_errc : std::uint8_t {
  no_such_job = 1,
  store_unreachable,
  store_timed_out,
  access_denied, ///< A wrong password, or a missing privilege.
  store_read_only,
  store_full,
  store_corrupt,
  store_failed,      ///< Any other error of the store.
  newer_format,      ///< A later release of takt wrote the schema or the record.
  lease_lost,        ///< This process could not renew its claim in time.
  interrupted,       ///< A run ended with its process, or was stopped.
  too_late,          ///< `max_lateness` skipped a run.
  schedule_conflict, ///< Another live process has a different schedule for the job.
  run_refused,       ///< The scheduler rejected the run's task.
  trigger_failed     ///< The trigger threw, or returned a time that was not later.
};

/// A short description in English.
std::string_view to_string(durable_errc reason) noexcept;

/// Writes `to_string(reason)`.
template <class Traits>
std::basic_ostream<char, Traits>& operator<<(std::basic_ostream<char, Traits>& out,
                                             durable_errc reason) {
  return out << to_string(reason);
}

/// What a store throws, and what `on_error` gets for anything but a body's own exception.
class BOOST_SYMBOL_VISIBLE durable_error : public std::runtime_error {
public:
  /// `what()` is the description of `reason`, followed by `details`.
  durable_error(durable_errc reason, std::string_view details)
      : runtime_error("takt: " + std::string{to_string(reason)} + ": " + std::string{details}),
        reason_(reason) {}

  /// What went wrong.
  [[nodiscard]] durable_errc reason() const noexcept { return reason_; }

private:
  durable_errc reason_;
};

} // namespace takt
