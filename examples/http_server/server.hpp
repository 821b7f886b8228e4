#pragma once

#include "settings.hpp"

#include <takt/stats.hpp>

#include <memory>

namespace example {

class http_server {
public:
  explicit http_server(const tcp::endpoint& address, const http_settings& settings = {});
  ~http_server();

  [[nodiscard]] tcp::endpoint address() const;
  [[nodiscard]] takt::scheduler_stats stats() const;

  /// Stops accepting, closes idle connections and WebSockets, and gives the requests in flight
  /// `grace` to finish. Returns whether that was enough.
  bool stop(takt::duration grace = 10s);

private:
  struct state; // Keeps Beast out of the files that include this one.
  std::unique_ptr<state> state_;
};

} // namespace example
