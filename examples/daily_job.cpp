// Prints what a calendar schedule means and its next five runs, and then runs a job by it.
//
//   daily_job 20:00 Asia/Shanghai
//   daily_job "30 2 * * MON-FRI" Europe/Berlin
//   daily_job "*/5 * * * * *" local 3                     (stops after three runs)
//   daily_job "0 0 12 1-7 * MON" Europe/Berlin spring 0   (only prints)

#include <takt/calendar.hpp>
#include <takt/scheduler.hpp>

#include <boost/asio/io_context.hpp>

#include <charconv>
#include <chrono>
#include <cstdint>
#include <exception>
#include <iostream>
#include <iterator>
#include <map>
#include <optional>
#include <sstream>
#include <stdexcept>
#include <string>
#include <string_view>

namespace {

using std::chrono::floor;
using std::chrono::seconds;

constexpr std::string_view usage =
    "usage: daily_job TIME|EXPRESSION ZONE [crontab|kubernetes|spring|quartz|aws] [RUNS]";

std::optional<takt::cron_dialect> find_dialect(std::string_view name) {
  using enum takt::cron_dialect;
  const std::map<std::string_view, takt::cron_dialect> dialects{{"crontab", crontab},
                                                                {"kubernetes", kubernetes},
                                                                {"spring", spring},
                                                                {"quartz", quartz},
                                                                {"aws", aws}};
  const auto found = dialects.find(name);
  return found != dialects.end() ? std::optional{found->second} : std::nullopt;
}

// A time of day has at most three words, as in "20 h 30", and no character that only cron uses.
takt::cron parse_schedule(const std::string& text, std::string_view zone) {
  std::istringstream words{text};
  const auto count = std::distance(std::istream_iterator<std::string>{words}, {});
  if (count > 3 || text.find_first_of("@*(") != std::string::npos)
    return {text, zone};
  return takt::daily_at(text, zone);
}

std::uint64_t parse_runs(std::string_view text) {
  std::uint64_t runs = 0;
  const char* const first = text.data();
  const char* const last = first + text.size();
  if (const auto [end, error] = std::from_chars(first, last, runs);
      error != std::errc{} || end != last)
    throw std::invalid_argument("after the zone, expected a dialect or a number of runs");
  return runs;
}

} // namespace

int main(int argc, char** argv) try {
  const auto dialect = argc > 3 ? find_dialect(argv[3]) : std::nullopt;
  const int runs_index = dialect ? 4 : 3;
  if (argc < 3 || argc > 5)
    throw std::invalid_argument("give a schedule and a zone, and put an expression in quotes");
  if (argc > runs_index + 1)
    throw std::invalid_argument("after the zone, expected a dialect and then a number of runs");
  const takt::cron schedule =
      dialect ? takt::cron{argv[1], argv[2], *dialect} : parse_schedule(argv[1], argv[2]);
  const takt::cron utc{"@daily", "UTC"}; // Only to print times in that zone.
  const std::uint64_t runs = argc > runs_index ? parse_runs(argv[runs_index]) : UINT64_MAX;

  boost::asio::io_context io;
  takt::scheduler s{io.get_executor()};

  std::cout << std::unitbuf << '"' << schedule.expression() << "\" means " << schedule.describe()
            << ".\n";
  auto next = schedule.next_after(floor<seconds>(s.wall_now()));
  std::cout << (next ? "The next runs:\n" : "It has no runs left.\n");
  for (int shown = 0; next && shown < 5; ++shown, next = schedule.next_after(*next))
    std::cout << "  " << schedule.format_local(*next) << "    " << utc.format_local(*next) << '\n';
  if (runs == 0)
    return 0;

  s.schedule(schedule, [&](takt::run_context& run) {
    std::cout << "Running the job of "
              << schedule.format_local(floor<seconds>(run.scheduled_wall_time().value())) << '\n';
    if (run.run_index() + 1 == runs)
      run.finish();
  });
  io.run();
} catch (const std::exception& error) {
  std::cerr << "daily_job: " << error.what() << '\n' << usage << '\n';
  return 2;
}
