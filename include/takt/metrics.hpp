#pragma once

#include <takt/detail/config.hpp>
#include <takt/detail/support/prometheus_writer.hpp>
#include <takt/detail/support/utf8.hpp>
#include <takt/scheduler.hpp>

#include <chrono>
#include <cstddef>
#include <cstdint>
#include <map>
#include <memory>
#include <optional>
#include <string>
#include <utility>
#include <vector>

namespace takt {
namespace detail {

using jobs_by_name = std::map<std::string, job_figures>;

/// Takes the lock. Names are made valid UTF-8 first, as two may then be the same.
inline jobs_by_name collect_jobs(engine& eng) {
  job_list jobs;
  std::vector<std::weak_ptr<job_source>> sources;
  {
    const engine_lock lock = eng.lock();
    eng.wall_times.refresh(eng.clock(), eng.clock().now());
    eng.jobs.collect(jobs);
    sources = eng.jobs.sources();
  }
  for (const auto& source : sources)
    if (const auto alive = source.lock())
      alive->collect(jobs);
  jobs_by_name merged;
  for (const auto& [name, figures] : jobs)
    merged[to_valid_utf8(name)].merge(figures);
  return merged;
}

inline void write_stats(prometheus_writer& out, const scheduler_stats& stats) {
  out.family("takt_tasks_pending", "gauge", "Tasks that are waiting, paused or running.");
  out.sample({}, stats.pending);
  out.family("takt_tasks_finished_total", "counter", "Tasks that have ended, by outcome.");
  out.sample({{"outcome", "completed"}}, stats.completed);
  out.sample({{"outcome", "failed"}}, stats.failed);
  out.sample({{"outcome", "cancelled"}}, stats.cancelled);
  out.family("takt_tasks_rejected_total", "counter", "Tasks that the scheduler has refused.");
  out.sample({}, stats.rejected);
  out.family("takt_runs_total", "counter", "Runs that have begun.");
  out.sample({}, stats.runs);
  out.family("takt_overruns_total", "counter", "Fixed-rate runs that outlasted their period.");
  out.sample({}, stats.overruns);
  out.family("takt_timeouts_total", "counter", "Runs that reached their timeout.");
  out.sample({}, stats.timeouts);
  out.family("takt_threads", "gauge", "Threads that the scheduler owns.");
  out.sample({}, stats.threads);
}

inline void write_lateness(prometheus_writer& out, const lateness_stats& lateness) {
  out.family("takt_run_lateness_seconds", "histogram", "Time from a run's deadline to its start.");
  std::uint64_t so_far = 0;
  for (std::size_t i = 0; i < lateness_stats::bounds.size(); ++i)
    out.sample({{"le", prometheus_writer::format(lateness_stats::bounds[i])}},
               so_far += lateness.buckets[i], "_bucket");
  out.sample({{"le", "+Inf"}}, lateness.count, "_bucket");
  out.sample({}, lateness.sum, "_sum");
  out.sample({}, lateness.count, "_count");
}

inline void write_jobs(prometheus_writer& out, const jobs_by_name& jobs) {
  const auto write_times = [&](std::optional<wall_time_point> job_figures::* time) {
    for (const auto& [name, job] : jobs)
      if (const std::optional<wall_time_point>& known = job.*time)
        out.sample({{"name", name}},
                   std::chrono::floor<std::chrono::milliseconds>(known->time_since_epoch()));
  };
  out.family("takt_job_last_success_timestamp_seconds", "gauge",
             "When a run of a named series or a durable job last succeeded.");
  write_times(&job_figures::last_success);
  out.family("takt_job_next_run_timestamp_seconds", "gauge",
             "When a named series or a durable job is next due.");
  write_times(&job_figures::next_run);
  out.family("takt_job_runs_total", "counter",
             "Runs of a named series or a durable job, by outcome.");
  for (const auto& [name, job] : jobs) {
    out.sample({{"name", name}, {"outcome", "succeeded"}}, job.succeeded);
    out.sample({{"name", name}, {"outcome", "failed"}}, job.failed);
    out.sample({{"name", name}, {"outcome", "interrupted"}}, job.interrupted);
    if (job.is_durable)
      out.sample({{"name", name}, {"outcome", "skipped"}}, job.skipped);
  }
}

} // namespace detail

/// The `Content-Type` with which to serve `prometheus_text`.
inline constexpr const char* prometheus_content_type = "text/plain; version=0.0.4; charset=utf-8";

/// The metrics of a scheduler, its named series and its durable jobs, in Prometheus's text format.
/// docs/metrics.md lists them. It is thread-safe, does no I/O, and visits no unnamed task.
[[nodiscard]] inline std::string prometheus_text(const scheduler& source) {
  detail::prometheus_writer out;
  const scheduler_stats stats = source.stats();
  detail::write_stats(out, stats);
  detail::write_lateness(out, stats.lateness);
  detail::write_jobs(out, detail::collect_jobs(detail::access::engine_of(source)));
  return std::move(out.text);
}

} // namespace takt
