#pragma once

// What every `job_store` must do. To check a store of your own, call `check_store` from a
// Boost.Test case.

#include <takt/job_store.hpp>

#include <boost/test/unit_test.hpp>

#include <algorithm>
#include <atomic>
#include <chrono>
#include <cstdint>
#include <functional>
#include <memory>
#include <optional>
#include <string>
#include <thread>
#include <vector>

namespace takt_test {

/// Each call gives a new connection to the same records.
using store_factory = std::function<std::unique_ptr<takt::job_store>()>;

/// Makes calls for one application.
struct store_client {
  [[nodiscard]] takt::store_call call() const {
    return {application, std::chrono::steady_clock::now() + timeout,
            std::chrono::floor<std::chrono::microseconds>(std::chrono::system_clock::now())};
  }

  /// Sorted by name.
  [[nodiscard]] std::vector<takt::job_record>
  load(const std::vector<std::string>& names = {}) const {
    auto records = store->load(call(), names).records;
    std::ranges::sort(records, {}, &takt::job_record::name);
    return records;
  }

  [[nodiscard]] std::vector<bool> swap(const std::vector<takt::job_write>& writes) const {
    return store->compare_and_swap(call(), writes);
  }

  [[nodiscard]] bool write(std::int64_t expected, const takt::job_record& record) const {
    return swap({{expected, record}}).at(0);
  }

  std::unique_ptr<takt::job_store> store;
  std::string application;
  std::chrono::milliseconds timeout{45'000};
};

/// Checks that `action` throws a `durable_error` for `reason` that says `mention`.
inline void check_fails(const std::function<void()>& action, takt::durable_errc reason,
                        const std::string& mention) {
  try {
    action();
    BOOST_ERROR("no error said " << mention);
  } catch (const takt::durable_error& error) {
    BOOST_TEST((error.reason() == reason), error.what());
    BOOST_TEST(std::string{error.what()}.find(mention) != std::string::npos, error.what());
  }
}

/// A record in which no two fields of a type are equal, flags aside. The stored fixtures hold it.
inline takt::job_record distinct_record(const std::string& name) {
  using namespace std::chrono_literals;
  const takt::store_time day = std::chrono::sys_days{2030y / 7 / 1};
  return {.name = name,
          .version = 0x7123'4567'89ab'cdef,
          .schedule = "cron 30 2 * * * Europe/Berlin",
          .next_run = day + 30min,
          .proposed_schedule = "every 600s",
          .proposed_at = day + 1us,
          .adopted_at = day - 48h,
          .paused = true,
          .run_requested_at = day + 2500ms,
          .occurrence = day - 23h - 30min,
          .repeatable = true,
          .attempt = 3,
          .interruptions = 1,
          .holder = "web-2:41#0123456789ab",
          .claimed_at = day + 3s,
          .heartbeat = 7,
          .lease_ms = 30'000,
          .fencing_token = 5'000'000'000,
          .retry_at = day + 4s,
          .last_outcome = "failed",
          .last_occurrence = day - 47h - 30min,
          .last_ended_at = day + 5s,
          .last_duration_us = 1'250'000,
          .last_success_at = day - 24h + 999'999us,
          .last_error = "it's \"broken\": Gr\xc3\xb6\xc3\x9f"
                        "e \xf0\x9f\x92\xa5",
          .succeeded = 11,
          .failed = 12,
          .interrupted = 13,
          .skipped = 14};
}

namespace conformance {

using records = std::vector<takt::job_record>;

inline void keeps_every_field(const store_client& one, const store_client& other) {
  using namespace std::chrono_literals;
  BOOST_TEST(one.load().empty());
  const takt::job_record edges{.name = "b",
                               .version = 1,
                               .format = 99,
                               .next_run = takt::store_time{},
                               .forgotten = true,
                               .manual = true,
                               .retry_at = std::chrono::sys_days{10000y / 1 / 1} - 1us};
  BOOST_TEST(one.write(0, distinct_record("a")));
  BOOST_TEST(one.write(0, edges));
  BOOST_TEST((other.load() == records{distinct_record("a"), edges}));

  takt::job_record swapped = edges;
  swapped.name = "a";
  BOOST_TEST(other.write(distinct_record("a").version, swapped));
  BOOST_TEST((one.load() == records{swapped, edges}));
}

inline void compares_versions(const store_client& one, const store_client& other) {
  BOOST_TEST(!one.write(5, {.name = "a", .version = 6}));
  BOOST_TEST((one.swap({{0, {"a", 1}}, {0, {"b", 1}}, {0, {"c", 1}}}) == std::vector(3, true)));
  BOOST_TEST(
      (other.swap({{0, {"a", 2}}, {1, {"b", 2}}, {7, {"c", 2}}, {0, {"d", 2}}, {1, {"e", 2}}}) ==
       std::vector{false, true, false, true, false}));
  BOOST_TEST(!one.write(1, {"b", 3}));
  BOOST_TEST((one.load() == records{{"a", 1}, {"b", 2}, {"c", 1}, {"d", 2}}));
  BOOST_TEST((one.load({"absent", "b", "d"}) == records{{"b", 2}, {"d", 2}}));
  BOOST_TEST(one.load({"absent"}).empty());
}

inline void text_stays_text(const store_client& one, const store_client& other) {
  std::vector<std::string> names{"'; DROP TABLE takt_jobs; --",
                                 "NULL",
                                 "null",
                                 "{a,b}",
                                 "\\",
                                 "\"",
                                 " a ",
                                 "a",
                                 "A",
                                 "007",
                                 "7",
                                 "1e3",
                                 "%",
                                 "$1",
                                 "?",
                                 "a\nb\t",
                                 "\xe6\x97\xa5\xe6\x8a\xa5",
                                 std::string(takt::job_record::max_name_size, 'x')};
  std::ranges::sort(names);
  std::vector<takt::job_write> writes;
  records expected;
  for (const std::string& name : names) {
    expected.push_back({.name = name, .version = 1, .schedule = name, .last_error = name});
    writes.push_back({0, expected.back()});
  }
  BOOST_TEST((one.swap(writes) == std::vector(names.size(), true)));
  BOOST_TEST((other.load() == expected));
  BOOST_TEST((other.load(names) == expected));
}

inline void takes_a_full_batch(const store_client& one, const store_client& other) {
  std::vector<takt::job_write> writes;
  for (int i = 1000; i < 2000; ++i)
    writes.push_back({0, distinct_record(std::to_string(i))});
  BOOST_TEST((one.swap(writes) == std::vector(writes.size(), true)));
  BOOST_TEST(other.load().size() == writes.size());
}

// The tests' servers are on this host, so they have this host's clock.
inline void tells_the_time(const store_client& one, const store_client& /*other*/) {
  for (const auto& names : {std::vector<std::string>{}, {"absent"}}) {
    const takt::store_call call = one.call();
    const takt::store_time now = one.store->load(call, names).now;
    BOOST_TEST((call.local_time <= now && now <= one.call().local_time));
  }
}

// Both count up the same two records. A second winner of any race would lose a count.
inline void each_race_has_one_winner(const store_client& one, const store_client& other) {
  std::atomic<std::int64_t> wins{0};
  std::atomic<std::int64_t> versions{0};
  const auto compete = [&](const store_client& client) {
    for (int round = 0; round < 60; ++round) {
      std::vector<takt::job_write> writes{{0, {"a"}}, {0, {"b"}}};
      for (const takt::job_record& record : client.load())
        writes.at(record.name == "a" ? 0 : 1) = {record.version, record};
      for (takt::job_write& write : writes) {
        write.record.version = ++versions;
        ++write.record.heartbeat;
      }
      const std::vector<bool> written = client.swap(writes);
      wins += std::count(written.begin(), written.end(), true);
    }
  };
  {
    const std::jthread rival{compete, std::cref(other)};
    compete(one);
  }
  const records counted = one.load();
  BOOST_TEST(counted.at(0).heartbeat + counted.at(1).heartbeat == wins.load());
  BOOST_TEST(wins.load() >= 60);
}

} // namespace conformance

/// The store must be empty. Each check has an application of its own, and must not see the others'.
inline void check_store(const store_factory& connect) {
  using namespace conformance;
  int number = 0;
  for (const auto check : {each_race_has_one_winner, keeps_every_field, compares_versions,
                           text_stays_text, takes_a_full_batch, tells_the_time}) {
    const std::string application = "it's application " + std::to_string(++number);
    check({connect(), application}, {connect(), application});
  }
}

/// For a store that holds one of fixtures/version_1.*.
inline void check_version_1_fixture(const store_factory& connect) {
  using namespace std::chrono_literals;
  const takt::job_record idle{.name = "digest",
                              .version = 1,
                              .schedule = "every 600s",
                              .next_run = std::chrono::sys_days{2030y / 7 / 1} + 10min,
                              .lease_ms = 30'000};
  const takt::job_record gone{
      .name = "old", .version = 2, .schedule = "every 1s", .forgotten = true, .manual = true};
  const store_client client{connect(), "billing"};
  BOOST_TEST((client.load() == conformance::records{idle, gone, distinct_record("report")}));
  BOOST_TEST(client.write(1, distinct_record("digest")));
  BOOST_TEST((client.load({"digest"}) == conformance::records{distinct_record("digest")}));
}

} // namespace takt_test
