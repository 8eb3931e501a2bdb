#pragma once

#include "library/residence.h"
#include "os/fd.h"

namespace isobar::library {

/// A connection with TLS from end to end, to an operon whose user is known.
struct Line {
  os::Fd socket;
  std::shared_ptr<SSL> tls;
  OperonId operon;
  HostId host;
  access::Identity user;
  bool can_share_memory = false;  ///< It has the same user, host, account and namespaces.
};

/// Makes and accepts an operon's connections, on a thread of its own.
class Doorway {
 public:
  /// All are called on that thread.
  struct Events {
    std::function<void(Line)> on_line;
    std::function<void(const OperonId&, const Error&)> on_failure;
    std::function<void()> on_news;  ///< Rights may have changed.
  };

  Doorway(Residence& residence, Events events);
  ~Doorway();

  /// Returns at once.
  void dial(const HostId& host, const OperonId& operon);

 private:
  class Porter;
  std::unique_ptr<Porter> porter_;
};

}  // namespace isobar::library
