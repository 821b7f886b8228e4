// One replica for run.py. QuartzReplica.java does the same, and prints the same lines.
//
//   durable_replica URL|FILE|memory JOBS PERIOD_S WORK_MS [LEASE_MS]

#include <takt/durable.hpp>
#include <takt/postgres_store.hpp>
#include <takt/sqlite_store.hpp>

#include <chrono>
#include <cstdio>
#include <string>
#include <thread>
#include <vector>

namespace {

using namespace std::chrono;

void print(const char* event, int job, const takt::job_run& run) {
  const duration<double> now = system_clock::now().time_since_epoch();
  std::printf("%s %d %lld %.6f\n", event, job,
              static_cast<long long>(run.occurrence().time_since_epoch().count()), now.count());
  std::fflush(stdout);
}

takt::durable_scheduler open_jobs(takt::scheduler& s, const std::string& store,
                                  const takt::durable_options& options) {
  if (store == "memory")
    return {s, takt::memory_store{}, "bench", options};
  if (store.starts_with("postgresql://"))
    return {s, takt::postgres_store{store}, "bench", options};
  return {s, takt::sqlite_store{store}, "bench", options};
}

} // namespace

int main(int argc, char** argv) {
  const std::vector<std::string> arguments{argv + 1, argv + argc};
  takt::durable_options options;
  if (arguments.size() > 4)
    options.lease = milliseconds{std::stoi(arguments[4])};
  takt::scheduler s{takt::threads::fixed(10)}; // As Quartz has by default.
  takt::durable_scheduler jobs = open_jobs(s, arguments.at(0), options);

  const takt::every trigger{seconds{std::stoi(arguments.at(2))}};
  const milliseconds work{std::stoi(arguments.at(3))};
  for (int job = 0, count = std::stoi(arguments.at(1)); job < count; ++job)
    jobs.schedule(std::to_string(job), trigger, takt::at_least_once, [=](takt::job_run& run) {
      print("start", job, run);
      std::this_thread::sleep_for(work);
      print("end", job, run);
    });
  jobs.async_status([](boost::system::error_code error, const std::vector<takt::job_status>&) {
    std::puts(error ? "failed" : "ready");
    std::fflush(stdout);
  });
  std::getchar(); // Until run.py has gone.
}
