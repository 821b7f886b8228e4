// An echo server on loopback, with a strand, an idle timeout and a heartbeat per connection. Only
// the timers differ between the two versions. The client is a child process, so that neither its
// CPU time nor its file descriptors count.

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

namespace bench {
namespace {

using asio::ip::tcp;

constexpr std::size_t measured_rounds = 5;
constexpr std::chrono::seconds time_limit = 30s;
constexpr std::array message{'m'};
constexpr std::array heartbeat{'h'};

/// Sends a message on each connection in turn, round after round, and then goes quiet.
class client {
public:
  client(const tcp::endpoint& server, std::size_t n) {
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
      asio::write(sockets_[i], asio::buffer(message));
    for (std::size_t i = first; i < last; ++i)
      do
        asio::read(sockets_[i], asio::buffer(received_));
      while (received_ == heartbeat);
  }

  asio::io_context io_;
  std::vector<tcp::socket> sockets_;
  std::array<char, 1> received_{};
};

[[noreturn]] void be_client(const tcp::endpoint& server, std::size_t n) try {
  alarm(time_limit.count());
  leak<client>(server, n).await_closing();
  std::_Exit(0);
} catch (const std::exception& error) {
  std::cerr << "takt_bench: client: " << error.what() << '\n';
  std::_Exit(1);
}

/// What the connections share.
struct server {
  explicit server(run_config settings) : how(settings) {}

  /// The first round makes the connections, and the others are timed.
  void count_message() {
    if (++messages == how.n) {
      gauge.report_per(how.n, "memory per connection");
      watch = {};
    } else if (messages == how.n * (1 + measured_rounds)) {
      watch.report_cpu(how.n * measured_rounds, "CPU per message");
    }
  }

  run_config how;
  duration quiet_limit = how.quick ? 500ms : 2s; // Well over the time that a round takes.
  duration heartbeat_period = quiet_limit / 2;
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
    server_.lateness.push_back(clock::now() - last_heard_ - server_.quiet_limit);
    socket_.close();
  }

  server& server_;
  socket_type socket_;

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
    reset_timeout();
    server_.count_message();
    asio::async_write(socket_, asio::buffer(buffer_, size),
                      [self = shared_from_this()](error_code, std::size_t) { self->read(); });
  }

  time_point last_heard_ = clock::now();
  std::array<char, 64> buffer_{};
};

class takt_connection final : public connection {
public:
  using connection::connection;

private:
  void start_timers() override {
    tasks_.emplace(server_.scheduler, takt::task_options{.executor = socket_.get_executor(),
                                                         .owner = weak_from_this()});
    timeout_ = tasks_->schedule(server_.quiet_limit, [this] { time_out(); });
    tasks_->schedule_at_fixed_rate(server_.heartbeat_period, server_.heartbeat_period,
                                   [this] { send_heartbeat(); });
  }

  void reset_timeout() override { timeout_.reschedule(server_.quiet_limit); }
  void stop_timers() override { tasks_->cancel(); }

  std::optional<takt::scope> tasks_;
  takt::task<> timeout_;
};

class asio_connection final : public connection {
public:
  using connection::connection;

private:
  void start_timers() override {
    reset_timeout();
    run_series(heartbeat_, clock::now() + server_.heartbeat_period, server_.heartbeat_period,
               [this, self = shared_from_this()] {
                 send_heartbeat();
                 return socket_.is_open();
               });
  }

  void reset_timeout() override {
    run_once(timeout_, server_.quiet_limit, [this, self = shared_from_this()] {
      if (timeout_.expiry() <= clock::now()) // A wait that has already ended cannot be cancelled.
        time_out();
    });
  }

  void stop_timers() override {
    timeout_.cancel();
    heartbeat_.cancel();
  }

  timer_on<io_strand> timeout_{socket_.get_executor()};
  timer_on<io_strand> heartbeat_{socket_.get_executor()};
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

void serve(run_config how, connection_factory make) {
  allow_open_files(how.n);
  auto& host = leak<server>(how);
  tcp::acceptor acceptor{host.io, {asio::ip::address_v4::loopback(), 0}};
  const pid_t child = fork();
  require(child >= 0, "the client starts");
  if (child == 0)
    be_client(acceptor.local_endpoint(), how.n);

  accept(acceptor, host, how.n, make);
  host.io.run_for(time_limit);
  int status = -1;
  waitpid(child, &status, 0);
  require(status == 0 && host.lateness.size() == how.n, "every connection ended by its timeout");
  require(std::ranges::min(host.lateness) >= 0s, "no timeout was early");
  report_percentile("p50 timeout lateness", host.lateness, 0.5);
  report_percentile("p99 timeout lateness", host.lateness, 0.99);
}

template <class Connection>
void echo(run_config how) {
  serve(how, [](server& host, connection::socket_type socket) -> std::shared_ptr<connection> {
    return std::make_shared<Connection>(host, std::move(socket));
  });
}

const implementation takt_cells{"takt", {{"echo", echo<takt_connection>}}};
const implementation asio_cells{"asio", {{"echo", echo<asio_connection>}}};

} // namespace
} // namespace bench
