#pragma once

// Fleets on virtual time. Bodies and handlers have few types, to keep the build short.

#include "support/fixture.hpp"

#include <takt/durable.hpp>

#include <boost/test/unit_test.hpp>

#include <algorithm>
#include <atomic>
#include <deque>
#include <functional>
#include <memory>
#include <optional>
#include <string>
#include <vector>

namespace takt_test::durable {

using namespace std::chrono_literals;
namespace asio = boost::asio;
using boost::system::error_code;
using takt::durable_errc;
using takt::job_outcome;

using plain_body = std::function<void(takt::job_run&)>;
using coroutine_body = std::function<asio::awaitable<void>(takt::job_run&)>;
using done_handler = std::function<void(error_code)>;
using status_handler = std::function<void(error_code, std::vector<takt::job_status>)>;

/// The default.
inline constexpr auto lease = 30s;
/// Where virtual time begins.
inline constexpr std::chrono::sys_seconds start = std::chrono::sys_days{2000y / 1 / 1};

/// What lies between one process and the store.
struct connection {
  std::atomic<bool> is_cut{false};
  std::atomic<bool> is_locked{false};  ///< Every write is refused, as for a locked row.
  std::atomic<int> replies_to_lose{0}; ///< Of writes, which are made all the same.
  std::atomic<int> loads{0};
  std::atomic<int> writes{0};
  std::chrono::seconds store_is_ahead_by{};
  std::function<void()> before_call{};
};

class connected_store final : public takt::job_store {
public:
  connected_store(takt::memory_store store, std::shared_ptr<connection> line)
      : store_(store), line_(std::move(line)) {}

  takt::job_snapshot load(const takt::store_call& call,
                          std::span<const std::string> names) override {
    enter(line_->loads);
    takt::job_snapshot snapshot = store_.load(call, names);
    snapshot.now += line_->store_is_ahead_by;
    return snapshot;
  }

  std::vector<bool> compare_and_swap(const takt::store_call& call,
                                     std::span<const takt::job_write> writes) override {
    enter(line_->writes);
    if (line_->is_locked)
      return std::vector<bool>(writes.size());
    std::vector<bool> written = store_.compare_and_swap(call, writes);
    if (line_->replies_to_lose == 0)
      return written;
    --line_->replies_to_lose;
    throw takt::durable_error{durable_errc::store_timed_out, "the reply was lost"};
  }

private:
  void enter(std::atomic<int>& calls) {
    ++calls;
    if (line_->before_call)
      line_->before_call();
    if (line_->is_cut)
      throw std::runtime_error("the cable is cut");
  }

  takt::memory_store store_;
  std::shared_ptr<connection> line_;
};

/// The reason of a `durable_error`.
inline std::optional<durable_errc> reason_of(const std::exception_ptr& error) try {
  std::rethrow_exception(error);
} catch (const takt::durable_error& known) {
  return known.reason();
} catch (...) {
  return std::nullopt;
}

struct process {
  std::shared_ptr<connection> shared_line = std::make_shared<connection>();
  connection& line = *shared_line;
  std::optional<takt::durable_scheduler> jobs;
};

struct fleet : fixture {
  using fixture::fixture;

  struct started_run {
    takt::duration time;
    std::chrono::seconds occurrence; ///< Since `start`.
    std::uint64_t attempt;
    std::uint64_t token;
    bool is_manual;
  };

  /// All have one name, like two processes on hosts of the same name.
  process& add(const std::string& application = "app") {
    process& added = processes.emplace_back();
    added.jobs.emplace(scheduler, connected_store{store, added.shared_line}, application,
                       takt::durable_options{.replica_name = "web"});
    return added;
  }

  /// Adds a process that has the job "job".
  process& add(takt::time_span period, takt::delivery on_crash = takt::at_least_once,
               takt::job_options options = {}) {
    process& added = add();
    added.jobs->schedule("job", takt::every{period}, on_crash, noting(), std::move(options));
    return added;
  }

  /// Likewise, with runs that last.
  process& add_slow(takt::time_span period, takt::duration length,
                    takt::delivery on_crash = takt::at_least_once, takt::job_options options = {}) {
    process& added = add();
    added.jobs->schedule("job", takt::every{period}, on_crash, lasting(length), std::move(options));
    return added;
  }

  /// The store hears no more from it.
  void crash(process& victim) {
    victim.line.is_cut = true;
    victim.jobs.reset();
    time.advance(0s);
    reports.clear();
  }

  void note(const takt::job_run& run) {
    runs.push_back(
        {elapsed(), run.occurrence() - start, run.attempt(), run.fencing_token(), run.is_manual()});
  }

  plain_body noting() {
    return [this](takt::job_run& run) { note(run); };
  }

  plain_body throwing(std::string text) {
    return [this, text](takt::job_run& run) {
      note(run);
      throw std::runtime_error(text);
    };
  }

  coroutine_body lasting(takt::duration length) {
    return [this, length](takt::job_run& run) {
      note(run);
      return scheduler.async_sleep(length, asio::use_awaitable);
    };
  }

  /// The occurrences that have run, as "60 120" in seconds.
  [[nodiscard]] std::string occurrences() const {
    std::string text;
    for (const started_run& run : runs)
      text += (text.empty() ? "" : " ") + std::to_string(run.occurrence.count());
    return text;
  }

  [[nodiscard]] std::ptrdiff_t reported(durable_errc reason) const {
    return std::ranges::count_if(
        reports, [&](const report& made) { return reason_of(made.error) == reason; });
  }

  /// Stores the code in `result`.
  done_handler done() {
    result.reset();
    return [this](error_code error) { result = error; };
  }

  /// The code of the call that was given `done()`, which must take no time.
  error_code outcome() {
    BOOST_TEST(!result, "it completed inside the call");
    time.advance(0s);
    return result.value();
  }

  /// From a process that has no jobs.
  takt::durable_scheduler& console() { return *add().jobs; }

  std::vector<takt::job_status> all_status(takt::durable_scheduler& jobs) {
    std::vector<takt::job_status> list;
    jobs.async_status(status_handler{[&, finish = done()](error_code error, auto found) {
      list = std::move(found);
      finish(error);
    }});
    BOOST_TEST(!outcome());
    return list;
  }

  takt::job_status status() { return all_status(console()).at(0); }

  /// Changes the record of "job" behind the fleet's back.
  void edit(const std::function<void(takt::job_record&)>& change) {
    takt::job_record changed = record();
    const std::int64_t version = changed.version++;
    change(changed);
    store.compare_and_swap({"app", {}, {}}, std::vector<takt::job_write>{{version, changed}});
  }

  takt::job_record record() { return store.load({"app", {}, {}}, {}).records.at(0); }

  takt::memory_store store;
  std::vector<started_run> runs;
  std::optional<error_code> result;
  std::deque<process> processes;
};

} // namespace takt_test::durable
