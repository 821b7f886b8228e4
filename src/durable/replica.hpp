#pragma once

#include "agenda.hpp"
#include "error_throttle.hpp"
#include "next_call.hpp"
#include "tracked_job.hpp"

#include <cstdint>
#include <deque>
#include <map>
#include <optional>
#include <random>
#include <string>
#include <vector>

namespace takt::detail::durable {

/// The protocol of one process, with no I/O, thread or clock. It gathers the needs of its jobs into
/// batches, and alternates between loading records and writing what its jobs decide.
///
/// Its driver makes one call at a time, and carries out what appears in `out()`.
class replica {
public:
  /// `name` is for people; a random suffix makes it unique.
  replica(const std::string& name, duration lease, std::uint64_t seed);

  [[nodiscard]] outbox& out() noexcept { return context_.out; }
  [[nodiscard]] const replica_context& context() const noexcept { return context_; }

  /// Returns false if the name is taken.
  [[nodiscard]] bool declare(definition_ptr job, time_point now);
  void submit(request call, time_point now);
  /// Claims nothing more.
  void close();
  /// Adds the jobs that are declared here, as they were last seen in the store.
  void collect(job_list& jobs) const;

  // The store

  /// Null if there is nothing to do until `next_call_time`. Otherwise the call is valid until
  /// `end_call`.
  [[nodiscard]] const next_call* begin_call(time_point now);
  void end_call(call_result result, time_point now);
  [[nodiscard]] bool is_calling() const noexcept { return call_.has_value(); }
  [[nodiscard]] time_point next_call_time() const;

  // Runs. Each claim in `out().starts` must come back through `end_run`.

  [[nodiscard]] bool is_run_wanted(const claim& granted) const;
  [[nodiscard]] bool begin_run(const claim& granted, time_point now);
  void end_run(const claim& granted, attempt_result result, time_point now);
  /// After `end_run`, if the scheduler rejected the task.
  void on_run_refused(const claim& granted, std::string_view details, bool is_permanent);

  /// Asks runs to stop for their lease or a shutdown's grace. It must be called at
  /// `next_check_time`, even during a call.
  void check_deadlines(time_point now);
  [[nodiscard]] time_point next_check_time() const noexcept { return next_check_; }

private:
  struct entry {
    [[nodiscard]] const std::string& name() const noexcept { return job.name(); }

    tracked_job job;
    std::optional<store_time> due_at{};
    std::optional<time_point> reload_at{};
    std::uint64_t last_load = 0;
    bool is_queued = false; // In `undecided_`, `finished_` or the call's writes.
  };

  struct shutdown_request {
    request call;
    time_point deadline;
    reply result{};
  };

  entry& entry_for(const std::string& name);
  void enqueue(entry& item, std::vector<entry*>& queue);
  void file(entry& item);
  [[nodiscard]] bool needs_polls() const noexcept;
  [[nodiscard]] bool can_take_requests() const noexcept;
  [[nodiscard]] time_point claim_wakeup() const;

  void take_requests(time_point now);
  bool prepare_load(time_point now);
  bool prepare_swap();
  void on_loaded(job_snapshot snapshot, time_point now);
  void on_swapped(const std::vector<bool>& written, time_point now);
  void on_failed(const durable_error& error, time_point now);
  void answer_status(const std::vector<job_record>& records);
  void fail_requests(durable_errc reason);
  void give_up_if_closing(durable_errc reason, time_point now);
  void finish_shutdowns();

  std::mt19937_64 random_;
  replica_context context_;
  std::map<std::string, entry> jobs_;
  agenda<entry, store_time, &entry::due_at> due_;
  agenda<entry, time_point, &entry::reload_at> stale_;
  std::vector<entry*> undecided_; // Loaded, and to be written before the next load.
  std::vector<entry*> finished_;  // Their runs have ended. They join the next batch.

  std::optional<next_call> call_;
  time_point call_sent_{};
  std::uint64_t loads_ = 0;
  time_point next_poll_ = time_point::min();
  time_point next_check_ = time_point::max();
  bool has_new_jobs_ = false;
  bool is_recovering_ = false; // A call has failed, and all records are to be read again.
  std::optional<time_point> last_failure_;
  error_throttle throttle_;

  std::deque<request> requests_;
  std::vector<request> status_requests_; // To be answered by the load in progress.
  std::vector<shutdown_request> shutdowns_;
};

} // namespace takt::detail::durable
