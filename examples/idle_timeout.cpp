// A TCP echo server that closes a connection after five quiet seconds: see echo_server.hpp.
// Try it with `idle_timeout 7007` and `nc 127.0.0.1 7007`.

#include "echo_server.hpp"
#include "server_main.hpp"

int main(int argc, char** argv) {
  return example::server_main<example::echo_server>("idle_timeout", argc, argv);
}
