// Where exceptions go.

#include "support/sync_support.hpp"

#include <boost/asio/multiple_exceptions.hpp>

#include <cstdio>

#include <unistd.h>

BOOST_AUTO_TEST_SUITE(failures)

using namespace sync_support;

// What `action` writes to stderr.
std::string stderr_of(const job& action) {
  std::FILE* const file = std::tmpfile();
  BOOST_REQUIRE(file);
  std::fflush(stderr); // On Windows it may have a buffer.
  const int original = ::dup(STDERR_FILENO);
  ::dup2(::fileno(file), STDERR_FILENO);
  action();
  std::fflush(stderr);
  ::dup2(original, STDERR_FILENO);
  ::close(original);
  std::string text(4096, '\0');
  text.resize(std::fseek(file, 0, SEEK_SET) == 0 ? std::fread(text.data(), 1, 4096, file) : 0);
  std::fclose(file);
  return text;
}

BOOST_FIXTURE_TEST_CASE(get_rethrows_unwrapped_and_other_tasks_go_on, timeline) {
  struct unusual {};
  {
    const auto task = scheduler.schedule(1s, job{[] { throw unusual{}; }});
    scheduler.schedule(1s, takes());
    time.advance(1s);
    BOOST_TEST(log == "1");
    BOOST_TEST(task.state() == task_state::failed);
    BOOST_CHECK_THROW(task.get(), unusual);
    BOOST_CHECK_THROW(task.get(), unusual);
  }
  time.advance(0s);
  BOOST_TEST(reports.empty());
}

BOOST_FIXTURE_TEST_CASE(an_unread_failure_is_reported_when_the_last_handle_goes, fixture) {
  auto task = scheduler.submit(fail, {.name = "upload"});
  auto copy = task;
  time.advance(0s);
  task.wait(); // Waiting is not reading.
  task = {};
  BOOST_TEST(reports.empty());
  copy = {};
  BOOST_REQUIRE_EQUAL(reports.size(), 1U);
  BOOST_TEST(reports[0].task.name == "upload");
  BOOST_TEST(reports[0].task.state == task_state::failed);
  BOOST_TEST(reports[0].what() == "boom");
}

BOOST_FIXTURE_TEST_CASE(a_failure_without_a_handle_is_reported_at_once, fixture) {
  scheduler.submit(fail);
  time.advance(0s);
  BOOST_TEST(reports.size() == 1U);
}

BOOST_FIXTURE_TEST_CASE(a_throw_ends_a_series_and_is_reported_once, fixture) {
  auto task = scheduler.schedule_at_fixed_rate(1s, 1s, fail, {.name = "poll"});
  time.advance(1min);
  BOOST_REQUIRE_EQUAL(reports.size(), 1U);
  BOOST_TEST(reports[0].task.name == "poll");
  BOOST_TEST(reports[0].task.periodic);
  BOOST_TEST(reports[0].task.runs == 1U);
  BOOST_TEST(task.state() == task_state::failed);
  task = {};
  BOOST_TEST(reports.size() == 1U);
}

BOOST_FIXTURE_TEST_CASE(keep_going_reports_every_throw_and_stays_on_schedule, fixture) {
  const auto task =
      scheduler.schedule_at_fixed_rate(1s, 1s, fail, {.on_failure = takt::on_failure::keep_going});
  time.advance(3s);
  BOOST_TEST(reports.size() == 3U);
  BOOST_TEST(task.state() == task_state::waiting);
  BOOST_CHECK(task.delay() == 1s);
}

const job abort_operation = [] {
  throw boost::system::system_error{asio::error::operation_aborted};
};
const job throw_cancelled = [] { throw takt::cancelled_error{}; };

BOOST_AUTO_TEST_CASE(an_abort_after_a_cancel_or_shutdown_means_cancelled) {
  for (const job& escape : {abort_operation, throw_cancelled}) {
    for (const bool by_shutdown : {false, true}) {
      fixture f;
      takt::task<> task;
      const job body = [&] {
        by_shutdown ? void(f.scheduler.shutdown_now()) : void(task.cancel());
        escape();
      };
      task = f.scheduler.submit(body);
      f.time.advance(0s);
      BOOST_TEST(task.state() == task_state::cancelled);
      task = {};
      BOOST_TEST(f.reports.empty());
    }
  }
}

BOOST_FIXTURE_TEST_CASE(an_abort_that_nobody_asked_for_is_a_failure, fixture) {
  scheduler.submit(abort_operation);
  scheduler.submit(throw_cancelled);
  time.advance(0s);
  BOOST_TEST(scheduler.stats().failed == 2U);
  BOOST_TEST(reports.size() == 2U);
}

BOOST_FIXTURE_TEST_CASE(a_cancel_does_not_hide_a_real_failure, fixture) {
  takt::task<> task;
  const job body = [&] {
    task.cancel();
    fail();
  };
  task = scheduler.schedule_at_fixed_rate(0s, 1s, body);
  time.advance(1min);
  BOOST_REQUIRE_EQUAL(reports.size(), 1U);
  BOOST_TEST(reports[0].what() == "boom");
}

std::string stderr_of_a_failure(const takt::scheduler_options& options, const std::string& name) {
  return stderr_of([&] {
    asio::io_context io;
    takt::scheduler scheduler{io.get_executor(), options};
    scheduler.submit(fail, {.name = name});
    io.run();
  });
}

BOOST_AUTO_TEST_CASE(the_default_report_is_one_line_with_control_characters_escaped) {
  BOOST_TEST(stderr_of_a_failure({}, "") == "takt: a task failed: boom\n");
  BOOST_TEST(stderr_of_a_failure({}, "a\nb\x1b") == "takt: task \"a\\x0ab\\x1b\" failed: boom\n");
}

BOOST_AUTO_TEST_CASE(a_long_report_and_an_exception_of_unknown_type_are_written_whole) {
  const std::string name(3000, 'n');
  BOOST_TEST(stderr_of_a_failure({}, name) == "takt: task \"" + name + "\" failed: boom\n");
  const auto odd = [](const takt::task_info&, const std::exception_ptr&) { throw 7; };
  BOOST_TEST(stderr_of_a_failure({.on_error = odd}, "") ==
             "takt: on_error threw: an exception of unknown type\ntakt: a task failed: boom\n");
}

BOOST_AUTO_TEST_CASE(a_throwing_on_error_loses_neither_exception) {
  const auto broken = [](const takt::task_info&, const std::exception_ptr&) {
    throw std::runtime_error("no log");
  };
  BOOST_TEST(stderr_of_a_failure({.on_error = broken}, "") ==
             "takt: on_error threw: no log\ntakt: a task failed: boom\n");
}

BOOST_FIXTURE_TEST_CASE(a_failure_goes_to_stderr_once_the_scheduler_is_gone, fixture) {
  int calls = 0;
  takt::task<> task;
  {
    takt::scheduler brief{
        time, {.on_error = [&](const takt::task_info&, const std::exception_ptr&) { ++calls; }}};
    task = brief.submit(fail);
    time.advance(0s);
  }
  BOOST_TEST(stderr_of([&] { task = {}; }) == "takt: a task failed: boom\n");
  BOOST_TEST(calls == 0);
}

BOOST_AUTO_TEST_CASE(a_throwing_on_thread_start_goes_to_stderr_and_the_thread_works) {
  int result = 0;
  const std::string text = stderr_of([&] {
    takt::scheduler scheduler{takt::threads::single(),
                              {.on_thread_start = [](std::size_t) { fail(); }}};
    result = scheduler.submit(query{[] { return 7; }}).get();
  });
  BOOST_TEST(text == "takt: on_thread_start threw: boom\n");
  BOOST_TEST(result == 7);
}

BOOST_FIXTURE_TEST_CASE(a_callable_that_cannot_be_copied_in_schedules_nothing, fixture) {
  struct fragile {
    fragile() = default;
    fragile(const fragile&) { fail(); }
    void operator()() const {}
  };
  const fragile body;
  BOOST_CHECK_THROW(scheduler.submit(body), std::runtime_error);
  BOOST_TEST(scheduler.stats().pending == 0U);
  time.advance(0s);
  BOOST_TEST(scheduler.stats().runs == 0U);
}

BOOST_FIXTURE_TEST_CASE(standard_and_grouped_aborts_count_as_aborts, fixture) {
  const auto outcome_of = [&](const auto& error) {
    takt::task<> task;
    task = scheduler.submit(job{[&] {
      task.cancel();
      throw error; // NOLINT(misc-throw-by-value-catch-by-reference)
    }});
    time.advance(0s);
    return task.state();
  };
  const std::system_error abort{std::make_error_code(std::errc::operation_canceled)};
  const std::system_error other{std::make_error_code(std::errc::io_error)};
  const auto group_of = [](const std::system_error& first) {
    return asio::multiple_exceptions{std::make_exception_ptr(first)};
  };
  BOOST_TEST(outcome_of(abort) == task_state::cancelled);
  BOOST_TEST(outcome_of(group_of(abort)) == task_state::cancelled);
  BOOST_TEST(outcome_of(other) == task_state::failed);
  BOOST_TEST(outcome_of(group_of(other)) == task_state::failed);
}

BOOST_AUTO_TEST_SUITE_END()
