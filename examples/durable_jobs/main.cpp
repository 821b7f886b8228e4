// Two durable jobs, and an operator's commands for them. In several terminals:
//
//   durable_jobs                       (a replica, on the SQLite file jobs.db)
//   durable_jobs status
//   durable_jobs pause report
//   durable_jobs --store postgresql://app@localhost/app

#include "command_line.hpp"

#include <takt/durable.hpp>
#include <takt/postgres_store.hpp>
#include <takt/sqlite_store.hpp>

#include <boost/asio/io_context.hpp>
#include <boost/asio/signal_set.hpp>
#include <boost/asio/use_awaitable.hpp>

#include <algorithm>
#include <csignal>
#include <iostream>
#include <optional>
#include <string>
#include <vector>

namespace {

namespace asio = boost::asio;
using boost::system::error_code;
using namespace std::chrono_literals;

takt::durable_scheduler open_jobs(takt::scheduler& s, const command_line& given) {
  const takt::durable_options options{.lease = given.lease, .replica_name = given.name};
  if (given.store.find(":/") == std::string::npos && given.store.find('=') == std::string::npos)
    return {s, takt::sqlite_store{given.store}, "example", options};
#ifdef WITH_POSTGRES
  return {s, takt::postgres_store{given.store}, "example", options};
#else
  throw std::invalid_argument("this program was built without takt::postgres");
#endif
}

asio::awaitable<void> pretend_to_work(takt::scheduler& s, std::string job, takt::job_run& run,
                                      takt::time_span length) {
  const std::string details =
      " occurrence=" + std::to_string(run.occurrence().time_since_epoch().count()) +
      " attempt=" + std::to_string(run.attempt()) + " token=" + std::to_string(run.fencing_token());
  std::cout << "started " + job + details + '\n';
  try {
    co_await s.async_sleep(length, asio::use_awaitable);
  } catch (const boost::system::system_error&) {
    std::cout << "stopped " + job + details + '\n';
    throw;
  }
  std::cout << "finished " + job + details + '\n';
}

// Names and errors come from the store, and must not drive the terminal.
std::string printable(std::string text) {
  std::replace_if(
      text.begin(), text.end(), [](unsigned char c) { return c < ' ' || c == 127; }, ' ');
  return text;
}

void print(const takt::job_status& job, takt::wall_time_point now) {
  std::cout << printable(job.name) << ": " << printable(job.schedule);
  if (job.paused)
    std::cout << ", paused";
  if (job.running)
    std::cout << ", running on " << printable(job.holder);
  if (job.next_run) {
    const auto wait = *job.next_run - std::chrono::floor<std::chrono::seconds>(now);
    std::cout << (wait < 0s ? ", overdue by " : ", next in ") << abs(wait).count() << " s";
  }
  std::cout << "\n  " << job.succeeded << " succeeded, " << job.failed << " failed, "
            << job.interrupted << " interrupted, " << job.skipped << " skipped\n";
  if (!job.last_error.empty())
    std::cout << "  last error: " << printable(job.last_error) << '\n';
}

int run(const command_line& given) {
  asio::io_context io;
  takt::scheduler s{io.get_executor()};
  takt::durable_scheduler jobs = open_jobs(s, given);
  std::optional<asio::signal_set> signals;

  int exit_status = 0;
  const auto done = [&](error_code error) {
    if (error)
      std::cerr << "durable_jobs: " << error.message() << '\n';
    exit_status = error ? 1 : 0;
  };

  if (given.command == "run") {
    // A report is safe to make twice. A digest must not be mailed twice.
    jobs.schedule("report", takt::every{given.every}, takt::at_least_once, [&](takt::job_run& run) {
      return pretend_to_work(s, "report", run, given.work);
    });
    jobs.schedule("digest", takt::every{given.every}, takt::at_most_once, [&](takt::job_run& run) {
      return pretend_to_work(s, "digest", run, given.work);
    });
    signals.emplace(io, SIGINT, SIGTERM);
    signals->async_wait([&](error_code, int) { jobs.async_shutdown(1s, done); });
    std::cout << "ready\n";
  } else if (given.command == "status") {
    jobs.async_status([&](error_code error, const std::vector<takt::job_status>& found) {
      for (const takt::job_status& job : found)
        print(job, s.wall_now());
      if (!error && found.empty())
        std::cout << "There are no jobs.\n";
      done(error);
    });
  } else if (given.command == "run-now") {
    jobs.async_run_now(given.job, done);
  } else if (given.command == "pause") {
    jobs.async_pause(given.job, done);
  } else if (given.command == "resume") {
    jobs.async_resume(given.job, done);
  } else {
    jobs.async_forget(given.job, done);
  }
  io.run();
  return exit_status;
}

} // namespace

int main(int argc, char** argv) try {
  const command_line given{{argv + 1, argv + argc}};
  std::cout << std::unitbuf;
  if (given.command == "help") {
    std::cout << usage << '\n';
  } else if (given.command == "schema") {
#ifdef WITH_POSTGRES
    std::cout << takt::postgres_store::schema();
#else
    throw std::invalid_argument("this program was built without takt::postgres");
#endif
  } else {
    return run(given);
  }
} catch (const std::exception& error) {
  std::cerr << "durable_jobs: " << error.what() << "\n\n" << usage << '\n';
  return 2;
}
