// Usage: with_zeromq RANK ENDPOINT. It is not pinned, as its I/O thread would only suffer.
#include <zmq.h>

#include "measures.h"

using isobar::bench::Body;

int main(int, char** words) {
  const std::size_t rank = words[1][0] - '0';
  void* const context = zmq_ctx_new();
  void* const socket = zmq_socket(context, ZMQ_PAIR);
  if ((rank == 0 ? zmq_connect : zmq_bind)(socket, words[2]) != 0) return 1;
  isobar::bench::measure_pair(
      {rank, [&](const Body& body) { zmq_send(socket, body.data(), body.size(), 0); },
       [&](Body&) {
         zmq_msg_t message;
         zmq_msg_init(&message);
         zmq_msg_recv(&message, socket, 0);
         zmq_msg_close(&message);
       }});
  zmq_close(socket);
  zmq_ctx_term(context);
}
