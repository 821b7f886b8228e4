#include "server.hpp"

#include "../listener.hpp"
#include "certificate.hpp"
#include "close_on_cancel.hpp"
#include "connection.hpp"
#include "http_session.hpp"

#include <takt/scheduler.hpp>
#include <takt/scope.hpp>

#include <memory>
#include <stop_token>
#include <utility>

namespace example {

struct http_server::state {
  state(const tcp::endpoint& address, http_settings given)
      : settings(std::move(given)),
        tls(make_tls_context(settings.certificate_file, settings.key_file)),
        scheduler(takt::threads::fixed(settings.threads)),
        upstream_rate(scheduler, settings.upstream_rate),
        log(scheduler, settings.access_log_file),
        clients(listen(scheduler, address, [this](tcp::socket socket) {
          return ignoring(is_client_error, serve(std::move(socket)));
        })) {}

  // The connections use members that are destroyed before the scheduler.
  ~state() {
    scheduler.shutdown_now();
    drain(scheduler, 0s);
  }

  asio::awaitable<void> serve(tcp::socket socket) {
    tls_stream stream{std::move(socket), tls};
    co_await stream.async_handshake(
        tls_stream::server, scheduler.cancel_after(settings.limits.handshake, asio::use_awaitable));

    const auto strand = co_await asio::this_coro::executor;
    takt::scope tasks{scheduler, {.executor = strand}};
    takt::watchdog deadline{tasks, [&stream] { stream.next_layer().close(); }};
    const connection client{scheduler, settings, upstream_rate, log, draining.get_token(),
                            stream,    deadline};
    co_await tasks.run_while(close_on_cancel(stream.next_layer(), serve_http(client)));
  }

  const http_settings settings;
  asio::ssl::context tls;
  std::stop_source draining;
  takt::scheduler scheduler;
  takt::rate_limiter upstream_rate;
  access_log log;
  listener clients;
};

http_server::http_server(const tcp::endpoint& address, const http_settings& settings)
    : state_(std::make_unique<state>(address, settings)) {}

http_server::~http_server() = default;

tcp::endpoint http_server::address() const {
  return state_->clients.address;
}

takt::scheduler_stats http_server::stats() const {
  return state_->scheduler.stats();
}

bool http_server::stop(takt::duration grace) {
  state_->clients.task.cancel();
  state_->draining.request_stop();
  return drain(state_->scheduler, grace);
}

} // namespace example
