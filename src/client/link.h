#pragma once

#include <optional>
#include <span>

#include "client/home.h"
#include "directory/host.h"
#include "wire/messages.h"

namespace isobar::client {

using transport::Task;

/// A client's connection to an agent, and through it to every other.
class Link {
 public:
  explicit Link(Home home);
  ~Link() { loop_.shut_down(); }

  transport::Loop& loop() { return loop_; }
  const Home& home() const { return home_; }
  const std::vector<directory::Host>& hosts();
  /// The agent at the other end.
  const HostId& agent();
  const KeyId& authority();

  /// Throws Error if the home has no credentials for this grid, or they lack the right.
  const access::Identity& user(access::Right needed);
  wire::Warrant sign(const wire::Claim& claim, access::Right needed,
                     std::span<const HostId> targets);

  /// Sends the request to `host`, or with none to the agent, and returns the stream for its
  /// replies.
  Task<transport::Stream> open(const directory::Host* host, wire::Request request);
  /// Blocks, and passes each reply to `on_reply` until that returns false.
  void converse(const directory::Host* host, const wire::Request& request, Instant deadline,
                const std::function<bool(wire::Reply&)>& on_reply);
  wire::Reply ask(const directory::Host* host, const wire::Request& request);

 private:
  const transport::Credentials& credentials(access::Right needed);
  Task<> connect_remotely(const transport::TlsContext& tls);

  Home home_;
  transport::Loop loop_;
  std::shared_ptr<transport::Connection> connection_;
  std::optional<transport::Credentials> credentials_;
  std::optional<access::Identity> user_;
  std::optional<transport::TlsContext> tls_;  // Only when no agent runs here.
  std::vector<directory::Host> hosts_;
  HostId agent_;
  KeyId authority_;
};

}  // namespace isobar::client
