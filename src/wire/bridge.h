#pragma once

#include "transport/dial.h"
#include "wire/messages.h"

// Connections to hosts that cannot be dialled.
namespace isobar::wire {

/// A plain connection to an agent, however it came about.
struct Line {
  os::Fd socket;
  bool is_direct = true;
  std::string via;  ///< What relays it, if anything does.
};

/// A line to the target of `request`. `gateway` leads to the host that `to_gateway` would reach.
Task<Line> cross_bridge(Stream gateway, Bridge request, Task<Line> to_gateway);

/// For callers that are not agents: the first of these hosts that answers, or whose gateway does.
Task<std::shared_ptr<transport::Connection>> reach(transport::Loop& loop, transport::TlsContext tls,
                                                   const std::vector<Contact>& hosts,
                                                   bool is_hidden = false);

/// For the same callers: a plain connection for bulk data, straight or through a gateway.
Task<os::Fd> bulk_line_to(transport::Loop& loop, const transport::TlsContext& tls,
                          const Contact& host, bool is_hidden);

/// One request, on a connection of its own.
Task<Reply> ask_as_stranger(transport::Loop& loop, transport::TlsContext tls, Contact host,
                            Request request);

}  // namespace isobar::wire
