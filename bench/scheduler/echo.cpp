// An echo server on loopback, with a strand, an idle timeout and a heartbeat per connection. Only
// the timers differ between the versions. Each message is one byte, and restarts the timeout. The
// client is a child process, so that neither its CPU time nor its file descriptors count.

#include "peers/asio_timers.hpp"

#include <takt/takt.hpp>

#include <boost/asio/ip/tcp.hpp>
#include <boost/asio/read.hpp>
#include <boost/asio/write.hpp>

#include <sys/resource.h>
#include <sys/wait.h>
#include <unistd.h>

#include <cstdlib>
#include <iostream>
#include <memory>
#include <optional>
#include <string>

namespace bench {
namespace {

using asio::ip::tcp;

constexpr std::size_t measured_rounds = 5;
constexpr std::chrono::seconds time_limit = 30s;
constexpr std::size_t most_pipelined = 64;
constexpr std::array heartbeat{'h'};

/// Sends `depth` messages on each connection in turn, round after round, and then goes quiet.
class client {
public:
  client(const tcp::endpoint& server, std::size_t n, std::size_t depth) : messages_(depth, 'm') {
    for (std::size_t round = 0; round <= measured_rounds; ++round)
      for (std::size_t first = 0; first < n; first += in_flight) {
        const std::size_t last = std::min(first + in_flight, n);
        while (sockets_.size() < last)
          connect(server);
        exchange(first, last);
      }
  }

  /// Ending the process earlier would close the connections before their timeouts.
  void await_closing() {
    for (tcp::socket& socket : sockets_)
      for (error_code error; !error;)
        socket.read_some(asio::buffer(received_), error);
  }

private:
  static constexpr std::size_t in_flight = 100; // Also keeps the server's backlog short.

  void connect(const tcp::endpoint& server) {
    tcp::socket& socket = sockets_.emplace_back(io_);
    socket.connect(server);
    socket.set_option(tcp::no_delay{true});
    socket.set_option(tcp::socket::linger{true, 0}); // Leaves no port in TIME_WAIT.
  }

  void exchange(std::size_t first, std::size_t last) {
    for (std::size_t i = first; i < last; ++i)
      asio::write(sockets_[i], asio::buffer(messages_));
    for (std::size_t i = first; i < last; ++i)
      for (std::size_t echoed = 0; echoed < messages_.size();) {
        const std::string_view data{received_.data(),
                                    sockets_[i].read_some(asio::buffer(received_))};
        echoed += static_cast<std::size_t>(std::ranges::count(data, 'm'));
      }
  }

  asio::io_context io_;
  std::vector<tcp::socket> sockets_;
  std::string messages_;
  std::array<char, most_pipelined> received_{};
};

[[noreturn]] void be_client(const tcp::endpoint& server, std::size_t n, std::size_t depth) try {
  alarm(time_limit.count());
  leak<client>(server, n, depth).await_closing();
  std::_Exit(0);
} catch (const std::exception& error) {
  std::cerr << "takt_bench: client: " << error.what() << '\n';
  std::_Exit(1);
}

/// What the connections share.
struct server {
  server(run_config settings, std::size_t depth) : how(settings), per_round(how.n * depth) {}

  /// The first round makes the connections, and the others are timed.
  void count_message() {
    if (++messages == per_round) {
      gauge.report_per(how.n, "memory per connection");
      watch = {};
    } else if (messages == per_round * (1 + measured_rounds)) {
      watch.report_cpu(per_round * measured_rounds, "CPU per message");
    }
  }

  run_config how;
  std::size_t per_round;
  duration least_timeout = how.quick ? 500ms : 2s; // Well over the time that a round takes.
  duration heartbeat_period = least_timeout / 2;
  rng random;
  asio::io_context io{1};
  takt::scheduler scheduler{io.get_executor()};
  std::size_t messages = 0;
  std::vector<duration> lateness;
  memory_gauge gauge;
  stopwatch watch;
};

class connection : public std::enable_shared_from_this<connection> {
public:
  using socket_type = tcp::socket::rebind_executor<io_strand>::other;

  connection(server& host, socket_type socket) : server_(host), socket_(std::move(socket)) {}
  virtual ~connection() = default;

  void start() {
    socket_.set_option(tcp::no_delay{true});
    start_timers();
    read();
  }

protected:
  virtual void start_timers() = 0;
  virtual void reset_timeout() = 0;
  virtual void stop_timers() = 0;

  void send_heartbeat() {
    error_code ignored; // The pending read meets the same error.
    socket_.write_some(asio::buffer(heartbeat), ignored);
  }

  void time_out() {
    server_.lateness.push_back(clock::now() - last_heard_ - timeout_);
    socket_.close();
  }

  server& server_;
  socket_type socket_;
  // Spread out, so that lateness is not a backlog of sockets that all close at once.
  const duration timeout_ =
      server_.random.between(server_.least_timeout, 2 * server_.least_timeout);

private:
  void read() {
    socket_.async_read_some(asio::buffer(buffer_),
                            [self = shared_from_this()](error_code error, std::size_t size) {
                              if (error)
                                self->stop_timers();
                              else
                                self->reply(size);
                            });
  }

  void reply(std::size_t size) {
    last_heard_ = clock::now();
    for (std::size_t i = 0; i < size; ++i) {
      reset_timeout();
      server_.count_message();
    }
    asio::async_write(socket_, asio::buffer(buffer_, size),
                      [self = shared_from_this()](error_code, std::size_t) { self->read(); });
  }

  time_point last_heard_ = clock::now();
  std::array<char, most_pipelined> buffer_{};
};

/// A scope, with the heartbeat in it.
class takt_connection : public connection {
public:
  using connection::connection;

protected:
  takt::scope& start_heartbeat() {
    tasks_.emplace(server_.scheduler, takt::task_options{.executor = socket_.get_executor(),
                                                         .owner = weak_from_this()});
    tasks_->schedule_at_fixed_rate(server_.heartbeat_period, server_.heartbeat_period,
                                   [this] { send_heartbeat(); });
    return *tasks_;
  }

private:
  void stop_timers() override { tasks_->cancel(); }

  std::optional<takt::scope> tasks_;
};

class with_task final : public takt_connection {
public:
  using takt_connection::takt_connection;

private:
  void start_timers() override {
    idle_ = start_heartbeat().schedule(timeout_, [this] { time_out(); });
  }
  void reset_timeout() override { idle_.reschedule(timeout_); }

  takt::task<> idle_;
};

class with_watchdog final : public takt_connection {
public:
  using takt_connection::takt_connection;

private:
  void start_timers() override {
    idle_.emplace(start_heartbeat(), [this] { time_out(); }).restart(timeout_);
  }
  void reset_timeout() override { idle_->restart(timeout_); }

  std::optional<takt::watchdog> idle_;
};

/// Waits for `deadline_`, and again if that has moved by then.
class asio_connection : public connection {
public:
  using connection::connection;

protected:
  void await_deadline() {
    run_once(idle_, deadline_, [this, self = shared_from_this()] {
      if (deadline_ <= clock::now())
        time_out();
      else if (socket_.is_open())
        await_deadline();
    });
  }

  time_point deadline_ = clock::now() + timeout_;

private:
  void start_timers() override {
    await_deadline();
    run_series(heartbeat_, clock::now() + server_.heartbeat_period, server_.heartbeat_period,
               [this, self = shared_from_this()] {
                 send_heartbeat();
                 return socket_.is_open();
               });
  }

  void stop_timers() override {
    idle_.cancel();
    heartbeat_.cancel();
  }

  timer_on<io_strand> idle_{socket_.get_executor()};
  timer_on<io_strand> heartbeat_{socket_.get_executor()};
};

/// The two hand-written forms: each message sets the timer again, or only stores the deadline.
template <bool Rearms>
class by_hand final : public asio_connection {
public:
  using asio_connection::asio_connection;

private:
  void reset_timeout() override {
    deadline_ = clock::now() + timeout_;
    if constexpr (Rearms)
      await_deadline();
  }
};

using connection_factory = std::shared_ptr<connection> (*)(server&, connection::socket_type);

void accept(tcp::acceptor& acceptor, server& host, std::size_t count, connection_factory make) {
  acceptor.async_accept(io_strand{host.io.get_executor()},
                        [&, count, make](error_code error, connection::socket_type socket) {
                          if (error)
                            throw boost::system::system_error{error, "accept"};
                          make(host, std::move(socket))->start();
                          if (count > 1)
                            accept(acceptor, host, count - 1, make);
                        });
}

/// The usual soft limit is 1,024.
void allow_open_files(std::size_t sockets) {
  rlimit files{};
  getrlimit(RLIMIT_NOFILE, &files);
  files.rlim_cur = sockets + 64;
  require(setrlimit(RLIMIT_NOFILE, &files) == 0, "`ulimit -Hn` allows a file per connection");
}

void serve(run_config how, std::size_t depth, connection_factory make) {
  allow_open_files(how.n);
  auto& host = leak<server>(how, depth);
  tcp::acceptor acceptor{host.io, {asio::ip::address_v4::loopback(), 0}};
  const pid_t child = fork();
  require(child >= 0, "the client starts");
  if (child == 0)
    be_client(acceptor.local_endpoint(), how.n, depth);

  accept(acceptor, host, how.n, make);
  host.io.run_for(time_limit);
  int status = -1;
  waitpid(child, &status, 0);
  require(status == 0 && host.lateness.size() == how.n, "every connection ended by its timeout");
  require(std::ranges::min(host.lateness) >= 0s, "no timeout was early");
  report_percentile("p50 timeout lateness", host.lateness, 0.5);
  report_percentile("p99 timeout lateness", host.lateness, 0.99);
}

template <class Connection, std::size_t Depth>
void echo(run_config how) {
  serve(how, Depth,
        [](server& host, connection::socket_type socket) -> std::shared_ptr<connection> {
          return std::make_shared<Connection>(host, std::move(socket));
        });
}

template <class Connection>
implementation cells_of(std::string_view name) {
  return {name,
          {{"echo", echo<Connection, 1>}, {"echo-pipelined", echo<Connection, most_pipelined>}}};
}

const implementation watchdog_cells = cells_of<with_watchdog>("watchdog");
const implementation task_cells = cells_of<with_task>("takt");
const implementation asio_cells = cells_of<by_hand<true>>("asio");
const implementation deadline_cells = cells_of<by_hand<false>>("deadline");

} // namespace
} // namespace bench
