#pragma once

// What the guarantees say a scheduler does, written for clarity alone: a list that is searched for
// the next event. It shares no logic with the library.

#include <takt/policies.hpp>
#include <takt/task_info.hpp>

#include <algorithm>
#include <cstddef>
#include <cstdint>
#include <optional>
#include <utility>
#include <vector>

namespace stress::model {

using takt::task_state;
/// Instants, too, are durations: from the start of the test.
using takt::duration;

enum class kind : std::uint8_t { one_shot, retry, fixed_rate, fixed_delay, trigger };

/// A task and the behaviour of its body.
struct plan {
  kind what = kind::one_shot;
  duration delay{};
  duration period{}; ///< Also the wait of a retry, and a trigger fires at its multiples.
  takt::missed_runs missed_runs{};
  bool keeps_going = false;
  bool in_scope = false;
  bool has_owner = false;
  std::optional<duration> timeout{};
  duration slow_run{};        ///< How long each third run takes, from the first.
  std::uint64_t failures = 0; ///< Bit k says whether run k throws.
  std::uint64_t last_run = 0; ///< It calls `finish`, or is a retry's last attempt.

  [[nodiscard]] bool is_series() const { return what > kind::retry; }
  [[nodiscard]] bool throws(std::uint64_t run) const { return (failures >> run % 64 & 1) != 0; }
  [[nodiscard]] duration takes(std::uint64_t run) const {
    return run % 3 == 0 ? slow_run : duration{};
  }
};

struct rules {
  /// Whether bodies are coroutines that sleep, rather than functions that hold up the thread.
  bool suspends = false;
  std::size_t max_pending = 0;
  bool run_delayed_after_shutdown = false;
  bool run_periodic_after_shutdown = false;
};

struct start {
  duration time;
  std::size_t task;
  std::uint64_t run;
  duration scheduled;
  std::uint64_t missed;

  auto operator<=>(const start&) const = default;
};

struct task : plan {
  task_state state = task_state::waiting;
  std::uint64_t runs = 0;
  duration due{}; ///< Of its next regular run.
  std::uint64_t missed = 0;
  duration occurrence{}; ///< The latest that a trigger has been armed for, or has passed.
  /// When it next starts or, while it runs, stops; and its place among equals.
  std::pair<duration, std::uint64_t> position{};
  bool wants_extra_run = false;
  bool in_extra_run = false;
  bool moved_in_run = false;
  bool wants_pause = false;
  bool cancelled = false;
  bool interrupted = false;
  bool timed_out = false;
  bool is_last_by_shutdown = false;
  bool owner_expired = false;
  duration started{};

  [[nodiscard]] bool is_done() const { return state > task_state::running; }
  [[nodiscard]] bool is_running() const { return state == task_state::running; }
};

class scheduler {
public:
  explicit scheduler(const rules& chosen) : rules_(chosen) {}

  duration now{};
  std::vector<task> tasks;
  std::vector<start> starts;
  std::uint64_t rejected = 0;
  std::uint64_t timeouts = 0;
  std::uint64_t reports = 0;
  bool is_shutdown = false;

  [[nodiscard]] std::size_t count(task_state state) const {
    return static_cast<std::size_t>(std::ranges::count(tasks, state, &task::state));
  }

  [[nodiscard]] std::size_t pending() const {
    return count(task_state::waiting) + count(task_state::paused) + count(task_state::running);
  }

  bool add(const plan& wanted) {
    if (is_shutdown || pending() == rules_.max_pending) {
      ++rejected;
      return false;
    }
    task& t = tasks.emplace_back(task{wanted});
    t.due = now + std::max(t.delay, duration{});
    if (t.what == kind::trigger)
      t.due = t.occurrence = occurrence_after(t, now);
    line_up(t);
    return true;
  }

  bool cancel(task& t) {
    if (t.is_done() || std::exchange(t.cancelled, true))
      return false;
    if (!t.is_running()) {
      t.state = task_state::cancelled;
      return true;
    }
    t.interrupted = true;
    t.position.first = now;
    return t.is_series() && !t.is_last_by_shutdown;
  }

  bool reschedule(task& t, duration delay) {
    if (!has_next_run(t))
      return false;
    t.due = now + std::max(delay, duration{});
    t.missed = 0;
    t.moved_in_run = t.is_running();
    t.wants_extra_run = t.wants_extra_run && t.is_series();
    if (!t.is_running() && !t.wants_extra_run)
      line_up(t);
    return true;
  }

  bool run_now(task& t) {
    if (!has_next_run(t))
      return false;
    t.wants_extra_run = true;
    if (t.state == task_state::waiting && t.position.first > now)
      line_up(t);
    return true;
  }

  bool pause(task& t) {
    if (!has_next_run(t) || is_shutdown || std::exchange(t.wants_pause, true))
      return false;
    if (!t.is_running())
      t.state = task_state::paused;
    return true;
  }

  bool resume(task& t) {
    if (!has_next_run(t) || !std::exchange(t.wants_pause, false))
      return false;
    if (t.is_running())
      return true;
    t.state = task_state::waiting;
    if (t.due <= now) { // One run stands for all that it owes.
      t.wants_extra_run = false;
      if (t.what == kind::fixed_rate && t.missed_runs == takt::missed_runs::shift)
        t.due = now;
      for (; t.what == kind::fixed_rate && t.due + t.period <= now; t.due += t.period)
        t.missed += t.missed_runs == takt::missed_runs::skip ? 1U : 0U;
    }
    line_up(t);
    return true;
  }

  void cancel_scope() {
    for (task& t : tasks)
      if (t.in_scope)
        cancel(t);
  }

  void shutdown() {
    if (std::exchange(is_shutdown, true))
      return;
    for (task& t : tasks) {
      if (t.is_done() || may_wait(t))
        continue;
      if (t.is_running())
        t.is_last_by_shutdown = t.is_series();
      else if (t.is_series() || t.wants_pause || t.position.first > now)
        t.state = task_state::cancelled;
    }
  }

  /// Returns how many tasks it cancelled between runs.
  std::size_t shutdown_now() {
    is_shutdown = true;
    const std::size_t idle = pending() - count(task_state::running);
    for (task& t : tasks)
      cancel(t);
    return idle;
  }

  void advance(duration time) {
    const duration end = now + time;
    for (task* t = nullptr; now <= end && (t = next_event()) && t->position.first <= end;) {
      now = std::max(now, t->position.first);
      if (t->is_running())
        end_run(*t);
      else
        begin_run(*t);
    }
    now = std::max(now, end);
  }

private:
  static bool has_next_run(const task& t) {
    return !t.is_done() && !t.cancelled && !t.is_last_by_shutdown &&
           (t.is_series() || !t.is_running());
  }

  [[nodiscard]] bool may_wait(const task& t) const {
    return !is_shutdown || (!t.wants_pause && (t.is_series() ? rules_.run_periodic_after_shutdown
                                                             : rules_.run_delayed_after_shutdown));
  }

  static duration occurrence_after(const task& t, duration time) {
    return (time / t.period + 1) * t.period;
  }

  task* next_event() {
    task* first = nullptr;
    for (task& t : tasks)
      if ((t.state == task_state::waiting || t.is_running()) &&
          (!first || t.position < first->position))
        first = &t;
    return first;
  }

  void line_up(task& t) {
    t.position = {t.wants_extra_run ? now : std::max(t.due, now), ++tickets_};
  }

  void begin_run(task& t) {
    if (t.owner_expired) {
      t.state = task_state::cancelled;
      return;
    }
    t.in_extra_run = std::exchange(t.wants_extra_run, false);
    const duration asked = t.is_series() ? t.position.first : std::min(t.position.first, t.due);
    starts.push_back({now, static_cast<std::size_t>(&t - tasks.data()), t.runs,
                      t.in_extra_run ? asked : t.due,
                      t.in_extra_run ? 0 : std::exchange(t.missed, 0)});
    t.started = now;
    if (!t.in_extra_run)
      t.occurrence = std::max(t.occurrence, now);
    const duration takes = t.takes(t.runs++);
    t.state = task_state::running;
    t.timed_out = t.timeout && *t.timeout < takes;
    t.position.first = now + (t.timed_out ? *t.timeout : takes);
    if (!rules_.suspends) {
      now = t.position.first;
      end_run(t);
    }
  }

  void end_run(task& t) {
    const bool threw = !t.interrupted && (t.timed_out || t.throws(t.runs - 1));
    const bool last = t.what == kind::one_shot || (t.runs > t.last_run && !t.timed_out) ||
                      (t.what == kind::retry && (!threw || t.runs > t.last_run));
    timeouts += threw && t.timed_out ? 1U : 0U;
    reports += threw && (t.is_series() || t.timed_out) ? 1U : 0U;
    if (t.interrupted)
      t.state = task_state::cancelled;
    else if (threw && (t.is_series() ? !t.keeps_going : last || !may_wait(t)))
      t.state = task_state::failed;
    else if (last)
      t.state = task_state::completed;
    else
      rearm(t);
  }

  void rearm(task& t) {
    if (t.is_last_by_shutdown || !may_wait(t) || (t.owner_expired && t.is_series())) {
      t.state = task_state::cancelled;
      return;
    }
    t.state = t.wants_pause ? task_state::paused : task_state::waiting;
    if (!std::exchange(t.moved_in_run, false))
      find_next_run(t);
    line_up(t);
  }

  void find_next_run(task& t) const {
    if (t.what == kind::trigger) {
      if (!t.in_extra_run)
        t.due = std::max(now, t.occurrence = occurrence_after(t, t.occurrence));
    } else if (t.what != kind::fixed_rate) {
      t.due = now + t.period;
    } else if (!t.in_extra_run || t.due > t.started) { // An extra run displaces none that was due.
      t.due += t.in_extra_run ? duration{} : t.period;
      if (t.missed_runs == takt::missed_runs::shift)
        t.due = std::max(t.due, now);
      for (; t.missed_runs == takt::missed_runs::skip && t.due < now; t.due += t.period)
        ++t.missed;
    }
  }

  rules rules_;
  std::uint64_t tickets_ = 0;
};

} // namespace stress::model
