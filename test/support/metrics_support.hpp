#pragma once

#include <takt/metrics.hpp>

#include <string>

namespace takt_test {

/// The value of the sample `series`, such as `takt_threads`, or "absent" or "repeated".
inline std::string sample_of(const takt::scheduler& source, const std::string& series) {
  const std::string text = takt::prometheus_text(source);
  const std::string start = '\n' + series + ' ';
  const auto found = text.find(start);
  if (found == std::string::npos || found != text.rfind(start))
    return found == std::string::npos ? "absent" : "repeated";
  const auto value = found + start.size();
  return text.substr(value, text.find('\n', value) - value);
}

inline std::string runs_of(const takt::scheduler& source, const std::string& name,
                           const std::string& outcome) {
  return sample_of(source,
                   "takt_job_runs_total{name=\"" + name + "\",outcome=\"" + outcome + "\"}");
}

/// `which` is `last_success` or `next_run`.
inline std::string time_of(const takt::scheduler& source, const std::string& name,
                           const std::string& which) {
  return sample_of(source, "takt_job_" + which + "_timestamp_seconds{name=\"" + name + "\"}");
}

} // namespace takt_test
