// A chat server on one thread per core, which says goodbye to its clients on SIGTERM or Ctrl-C.
// chat_connection.hpp serves one client, and chat_server.hpp starts and stops the whole.
// Try it with `chat_server 7008` and, in two terminals, `nc 127.0.0.1 7008`.

#include "chat_server.hpp"
#include "server_main.hpp"

int main(int argc, char** argv) {
  return example::server_main<example::chat_server>("chat_server", argc, argv);
}
