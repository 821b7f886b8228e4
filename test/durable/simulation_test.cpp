#include "simulation.hpp"

#include <boost/test/unit_test.hpp>

#include <cstdlib>
#include <set>

BOOST_AUTO_TEST_SUITE(simulated_fleets)

using namespace takt_test::simulation;
using takt::job_outcome;
using takt::job_record;

// A failure is thrown, because Boost.Test's own checks would take most of the time.
void expect(bool holds, const char* rule) {
  if (!holds)
    throw std::logic_error(rule);
}

std::int64_t attempts_ended(const job_record& record) {
  return record.succeeded + record.failed + record.interrupted;
}

std::chrono::seconds period_of(const job_record& record) {
  return 1s * std::stoi(record.schedule.substr(record.schedule.find(' ')));
}

void check_runs(const fleet& history, const job_record& record) {
  std::vector<const body_run*> earlier;
  for (const body_run& run : history.runs) {
    const claim& now = run.granted;
    if (now.job->name != record.name)
      continue;
    expect(now.occurrence <= run.latest_store_time, "2: never early");
    for (const auto& [from, to] : history.outages)
      expect(run.began < from + lease || run.began >= to, "7: nothing starts without the store");
    for (const body_run* other : earlier)
      expect(other->ended <= run.began || other->was_frozen, "4: no overlap");
    if (!earlier.empty()) {
      const claim& before = earlier.back()->granted;
      expect(now.fencing_token > before.fencing_token, "9: tokens grow");
      expect(now.occurrence >= before.occurrence, "1: occurrences keep their order");
      if (now.occurrence == before.occurrence) {
        expect(now.attempt > before.attempt, "1: an attempt starts once");
        expect(now.job->is_repeatable || (earlier.back()->outcome == job_outcome::failed &&
                                          now.attempt <= now.job->max_attempts),
               "1: at most once");
      } else if (now.job->is_repeatable) {
        expect(earlier.back()->outcome.value_or(job_outcome::interrupted) !=
                   job_outcome::interrupted,
               "1: at least once");
      }
    }
    earlier.push_back(&run);
  }
  expect(!earlier.empty() && earlier.back()->began > history.healed_at, "7: work resumes");
  expect(record.holder.empty(), "5: a clean exit frees every claim");
  expect(attempts_ended(record) >= std::ssize(earlier), "6: every run has an outcome");
  const auto has_succeeded = [](auto* run) { return run->outcome == job_outcome::succeeded; };
  expect(record.succeeded <= std::ranges::count_if(earlier, has_succeeded),
         "6: successes are true");
}

void check_write(const stored_write& write) {
  const auto& [time, clock, before, after] = write;
  if (before.version == 0 || before.next_run == after.next_run)
    return;
  // A claim whose body never began is given back, and may be made again in the same write.
  const bool is_given_back = before.attempt == 1 && attempts_ended(after) == attempts_ended(before);
  if (is_given_back && after.next_run == before.occurrence)
    return;
  if (before.schedule != after.schedule)
    expect(after.next_run > clock - 20s, "8: a change is not retroactive");
  else
    expect(after.occurrence == (is_given_back ? before.occurrence : before.next_run),
           "3: only a claim passes an occurrence");
  expect(after.next_run <= clock + period_of(after), "3: no occurrence to come is passed over");
  expect(after.next_run->time_since_epoch() % period_of(after) == 0s,
         "8: one schedule is in force");
}

// Returns how many attempts were interrupted in all.
std::int64_t simulate(faults enabled, void (*check_more)(const fleet&)) {
  // NOLINTNEXTLINE(concurrency-mt-unsafe): nothing changes the environment
  const char* const wanted = std::getenv("TAKT_SIMULATION_SEEDS");
  std::int64_t interrupted = 0;
  for (std::uint64_t seed = 1; seed <= (wanted ? std::stoull(wanted) : 6); ++seed) {
    fleet history{seed, enabled};
    try {
      history.run();
      expect(history.records.size() == 5, "3: every job is stored");
      for (const auto& [name, record] : history.records) {
        check_runs(history, record);
        interrupted += record.interrupted;
      }
      std::ranges::for_each(history.writes, check_write);
      check_more(history);
    } catch (const std::exception& broken) {
      BOOST_FAIL("seed " << seed << " breaks guarantee " << broken.what());
    }
  }
  return interrupted;
}

void check_exactly_once(const fleet& history) {
  std::int64_t ended = 0;
  for (const auto& [name, record] : history.records)
    ended += attempts_ended(record);
  expect(ended == std::ssize(history.runs), "1: one run for each claim");
}

void check_takeovers(const fleet& history) {
  std::size_t takeovers = 0;
  for (const stored_write& write : history.writes) {
    if (write.after.interrupted == write.before.interrupted)
      continue;
    ++takeovers;
    // It counts from when some replica was there to watch, and stayed.
    time_point since = history.crashes.at(write.before.holder);
    for (const auto& [holder, time] : history.crashes)
      if (time > since && time < write.time)
        since = time + 4s;
    expect(write.time <= since + lease + lease / 3, "5: a dead holder's claim ends in time");
  }
  expect(history.reports.size() == takeovers, "6: each interruption is reported once");
}

BOOST_AUTO_TEST_CASE(clock_steps_cause_no_interruption) {
  BOOST_TEST(simulate({.clock_steps = true}, check_exactly_once) == 0);
}

BOOST_AUTO_TEST_CASE(lost_replies_lose_no_run) {
  simulate({.lost_replies = true}, check_exactly_once);
}

BOOST_AUTO_TEST_CASE(crashes_are_recovered_in_time) {
  BOOST_TEST(simulate({.crashes = true}, check_takeovers) > 0);
}

BOOST_AUTO_TEST_CASE(outages_cause_no_overlap) {
  BOOST_TEST(simulate({.outages = true, .clock_steps = true}, [](const fleet&) {}) > 0);
}

BOOST_AUTO_TEST_CASE(the_guarantees_hold_through_every_fault_at_once) {
  BOOST_TEST(simulate({true, true, true, true, true, true}, [](const fleet&) {}) > 0);
}

BOOST_AUTO_TEST_SUITE_END()
