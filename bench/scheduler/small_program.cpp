// run.py times the compiler on this program, with and without <takt/takt.hpp> included first.

#include <boost/asio.hpp>

#include <chrono>
#include <cstdio>

int main() {
  boost::asio::io_context io;
  boost::asio::steady_timer timer{io, std::chrono::milliseconds{1}};
  timer.async_wait([](boost::system::error_code) { std::puts("expired"); });
  io.run();
}
