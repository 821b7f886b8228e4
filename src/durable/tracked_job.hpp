#pragma once

#include "replica_context.hpp"
#include "unchanged_timer.hpp"

#include <takt/detail/support/job_figures.hpp>
#include <takt/job_store.hpp>

#include <cstdint>
#include <optional>
#include <string>
#include <tuple>
#include <vector>

namespace takt::detail::durable {

/// What one replica knows of one job: its last sight of the record, and its own run.
///
/// `decide` turns that into at most one write. Nothing that depends on the write happens until the
/// store has confirmed it, and after any other answer the record is read again.
class tracked_job {
public:
  tracked_job(std::string name, replica_context& context)
      : name_(std::move(name)), context_(context) {}

  [[nodiscard]] const std::string& name() const noexcept { return name_; }
  [[nodiscard]] const definition_ptr& definition() const noexcept { return definition_; }
  /// Whether the replica has no more use for this object.
  [[nodiscard]] bool is_unused() const noexcept;
  /// The times are the fleet's. The counts are of the outcomes that this replica has stored, so
  /// that those of all replicas add up.
  [[nodiscard]] job_figures figures() const;

  void declare(definition_ptr job, time_point now);
  void withdraw();

  /// The command is applied to the next record that is observed.
  void add_command(request call, time_point deadline);
  void fail_commands(durable_errc reason);

  // The store: tracked_job.cpp

  /// `record` is from the load that `context.clock` describes. Its version is zero if it is absent.
  void observe(job_record record);
  /// The caller gives the write its new version, and calls one of the next three.
  [[nodiscard]] std::optional<job_write> decide();
  void on_written(job_record record, time_point sent, time_point now);
  /// Returns when to read the record again.
  [[nodiscard]] time_point on_refused(time_point now);
  [[nodiscard]] bool is_locked_out() const noexcept { return refused_writes_ >= max_refusals; }
  void on_unknown_outcome();
  /// When there may be something to claim.
  [[nodiscard]] std::optional<store_time> next_claim_time() const;

  // The run: tracked_run.cpp

  /// Whether there is a run that has yet to begin, and still may.
  [[nodiscard]] bool is_run_wanted() const noexcept;
  [[nodiscard]] bool begin_run(time_point now);
  void end_run(attempt_result result, time_point now);
  /// Reports that the scheduler rejected the run, unless it rejected the last one too.
  void note_refusal(std::string_view details);
  /// Whether a claim is held that has no run any more.
  [[nodiscard]] bool has_claim_to_release() const noexcept;
  /// Keeps a run that has not begun from beginning. Returns whether there was one.
  bool revoke_run();
  void stop_run(time_point now);
  /// Stops a run whose lease is nearly over. Returns when to call again.
  [[nodiscard]] time_point check_run(time_point now);
  /// Leaves the claim to expire.
  void abandon_claim();

private:
  static constexpr unsigned max_refusals = 10; // Their backoffs add up to a second at most.

  struct local_run {
    enum class phase : std::uint8_t { waiting, revoked, running, ended };

    definition_ptr job;
    std::int64_t fencing_token;
    time_point since;   // When it was claimed, and then when it began.
    time_point stop_at; // For the lease, or to repeat the request.
    phase state = phase::waiting;
    bool holds_claim = true;
    bool is_stopping = false;
    time_point ended_at{};
    std::optional<attempt_result> result{}; // Empty unless the body ran and has ended.
  };

  struct command {
    request call;
    time_point deadline;
    reply result{};
  };

  // What follows once a write is confirmed.
  struct effects {
    definition_ptr claims{};
    bool renews = false;
    bool releases = false;
    bool proposes = false;
    bool answers_commands = false;
    definition_ptr declares{};
    std::vector<error_report> reports{};
  };

  [[nodiscard]] bool is_active() const noexcept { return definition_ && context_.is_open; }
  [[nodiscard]] bool is_readable() const noexcept;
  [[nodiscard]] duration stored_lease() const;
  void report(durable_errc reason, std::string_view details);
  void accept(job_record record);
  void count_outcomes(const job_record& written);
  void answer_commands();
  void cancel_pending_claim();

  void settle_own_claim(job_record& next, bool is_fresh);
  void settle_other_claim(job_record& next);
  void end_with(job_record& next, const job_definition& job, const attempt_result& result,
                store_time ended_at, duration took);
  void plan(job_record& next);
  void agree_on_schedule(job_record& next);
  void claim_if_due(job_record& next);
  void guard_trigger(void (tracked_job::*step)(job_record&), job_record& next);

  void start_run(definition_ptr job, time_point sent, time_point now);
  void lose_claim(time_point now);
  void release_claim();
  void forget_finished_run();

  const std::string name_;
  replica_context& context_;

  definition_ptr definition_;
  time_point declared_at_{};
  bool is_stored_ = false; // Whether the store has had the job since it was declared here.

  job_figures stored_here_{.is_durable = true};
  job_record record_{};
  bool is_fresh_ = false; // Whether `record_` is from the latest load, and yet to be decided on.
  unchanged_timer<std::tuple<std::int64_t, std::int64_t>> heartbeat_;
  unchanged_timer<std::optional<store_time>> proposal_;
  effects pending_;
  std::optional<effects> unconfirmed_; // Of a write whose outcome is unknown.
  unsigned refused_writes_ = 0;
  std::vector<command> commands_;

  std::optional<local_run> run_;
  std::int64_t last_begun_token_ = 0;
  unsigned refused_runs_ = 0;
  time_point claim_after_ = time_point::min();

  // So that each is reported once.
  bool has_proposed_ = false;
  bool has_reported_conflict_ = false;
  bool has_trigger_failed_ = false;
};

} // namespace takt::detail::durable
