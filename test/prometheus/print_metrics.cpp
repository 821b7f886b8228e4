// Prints metrics in which every family has samples, and the names are as awkward as can be.

#include <takt/durable.hpp>
#include <takt/metrics.hpp>

#include <boost/asio/io_context.hpp>

#include <chrono>
#include <functional>
#include <iostream>
#include <string>

int main() try {
  using namespace std::literals;
  boost::asio::io_context io;
  takt::virtual_time time{io};
  takt::scheduler s{time};
  takt::durable_scheduler jobs{s, takt::memory_store{}, "app"};

  const std::function<void()> slow = [&time] { time.spend(1234us); };
  for (const std::string& name : {"plain"s, "plain"s, "a\"} 1\n# EOF\\"s, "tab\t\r\x1b"s, "日本"s,
                                  "\xff"s, "\xfe"s, "nul\0"s, "\xed\xa0\x80"s})
    s.schedule_at_fixed_rate(0s, 1min, slow, {.name = name});
  for (const char* name : {"plain", "durable \"job\"\n"})
    jobs.schedule(name, takt::every{1min}, takt::at_most_once, slow);
  time.advance(150s);

  const std::string text = takt::prometheus_text(s);
  std::cout << text;
  return text.find("success_timestamp_seconds{name=\"durable ") == std::string::npos ? 1 : 0;
} catch (const std::exception& error) {
  std::cerr << error.what() << '\n';
  return 1;
}
