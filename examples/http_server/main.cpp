// An HTTPS and WebSocket server on Beast, which drains on SIGTERM or Ctrl-C. All its timing is
// takt's. Read server.cpp, then http_session.hpp, websocket_session.hpp, upstream.hpp and
// access_log.hpp.
//
//   http_server 8443 --upstream 127.0.0.1:8080 --access-log access.log
//   curl --insecure https://127.0.0.1:8443/upstream https://127.0.0.1:8443/metrics
//
// Without --certificate and --key, it makes a self-signed certificate that lasts until it exits.

#include "../server_main.hpp"
#include "server.hpp"

#include <stdexcept>
#include <string_view>

namespace {

example::tcp::endpoint parse_upstream(std::string_view text) {
  const auto colon = text.rfind(':');
  if (colon == std::string_view::npos)
    throw std::invalid_argument("--upstream needs ADDRESS:PORT, such as 127.0.0.1:8080");
  std::string_view address = text.substr(0, colon);
  if (address.starts_with('[') && address.ends_with(']'))
    address = address.substr(1, address.size() - 2);
  return example::parse_endpoint(text.substr(colon + 1), address);
}

} // namespace

int main(int argc, char** argv) {
  example::http_settings settings;
  return example::server_main<example::http_server>(
      "http_server", argc, argv,
      {{"--upstream", "ADDRESS:PORT", [&](auto text) { settings.upstream = parse_upstream(text); }},
       {"--access-log", "FILE", [&](auto path) { settings.access_log_file = path; }},
       {"--certificate", "FILE", [&](auto path) { settings.certificate_file = path; }},
       {"--key", "FILE", [&](auto path) { settings.key_file = path; }}},
      settings);
}
