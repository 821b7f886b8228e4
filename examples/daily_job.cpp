// Prints the next five runs of a calendar schedule, and then runs a job by it.
//
//   daily_job 20:00 Asia/Shanghai
//   daily_job "30 2 * * MON-FRI" Europe/Berlin
//   daily_job "*/5 * * * * *" local 3      (stops after three runs)

#include <takt/calendar.hpp>
#include <takt/scheduler.hpp>

#include <boost/asio/io_context.hpp>

#include <charconv>
#include <chrono>
#include <cstdint>
#include <exception>
#include <iostream>
#include <iterator>
#include <optional>
#include <sstream>
#include <stdexcept>
#include <string>
#include <string_view>

namespace {

using std::chrono::floor;
using std::chrono::seconds;

// A time of day has at most two words, as in "8:30 pm", and no character that only cron uses.
takt::cron parse_schedule(const std::string& text, std::string_view zone) {
  std::istringstream words{text};
  const auto count = std::distance(std::istream_iterator<std::string>{words}, {});
  if (count > 2 || text.find_first_of("@*") != std::string::npos)
    return {text, zone};
  return takt::daily_at(text, zone);
}

std::uint64_t parse_runs(std::string_view text) {
  std::uint64_t runs = 0;
  const char* const first = text.data();
  const char* const last = first + text.size();
  if (std::from_chars(first, last, runs).ptr != last || runs == 0)
    throw std::invalid_argument("RUNS must be a positive whole number");
  return runs;
}

} // namespace

int main(int argc, char** argv) try {
  if (argc < 3 || argc > 4)
    throw std::invalid_argument("give a schedule and a zone, and put an expression in quotes");
  const takt::cron schedule = parse_schedule(argv[1], argv[2]);
  const takt::cron utc{"@daily", "UTC"}; // Only to print times in that zone.
  const std::uint64_t runs = argc > 3 ? parse_runs(argv[3]) : UINT64_MAX;

  boost::asio::io_context io;
  takt::scheduler s{io.get_executor()};

  std::cout << std::unitbuf << "The next runs of \"" << schedule.expression() << "\":\n";
  auto next = schedule.next_after(floor<seconds>(s.wall_now()));
  for (int shown = 0; next && shown < 5; ++shown, next = schedule.next_after(*next))
    std::cout << "  " << schedule.format_local(*next) << "    " << utc.format_local(*next) << '\n';

  s.schedule(schedule, [&](takt::run_context& run) {
    std::cout << "Running the job of "
              << schedule.format_local(floor<seconds>(run.scheduled_wall_time().value())) << '\n';
    if (run.run_index() + 1 == runs)
      run.finish();
  });
  io.run();
} catch (const std::exception& error) {
  std::cerr << "daily_job: " << error.what() << "\nusage: daily_job TIME|EXPRESSION ZONE [RUNS]\n";
  return 2;
}
