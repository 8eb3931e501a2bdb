#pragma once

#include <optional>
#include <span>

#include "client/home.h"
#include "directory/directory.h"
#include "wire/messages.h"

namespace isobar::client {

using transport::Task;

/// A client's connection to an agent, and through it to every other.
class Link {
 public:
  Link(Home home, const std::string& host);
  /// For a program that has no home: through the first of these agents that answers.
  Link(transport::Credentials user, const wire::Contacts& agents);
  ~Link() { loop_.shut_down(); }

  transport::Loop& loop() { return loop_; }
  const Home& home() const { return home_; }
  bool is_local() const { return !tls_; }
  /// As it was at the first call, or at the first after forget().
  const directory::Directory& directory();
  void forget() { directory_.reset(); }
  const std::vector<directory::Host>& hosts() { return directory().hosts(); }
  /// The host of the agent at the other end.
  const directory::Host& own_host();
  /// The agent at the other end.
  const HostId& agent();
  const KeyId& authority();

  /// Throws Error if the home has no credentials. `needed` is for the message.
  const transport::Credentials& credentials(access::Right needed);
  /// Throws Error, too, if they have that right on no host. Each host checks again for itself.
  const access::Identity& user(access::Right needed);
  wire::Warrant sign(const wire::Claim& claim, access::Right needed,
                     std::span<const HostId> targets);

  /// The ways to a host. The agent at hand is one, since it knows more than this process does.
  wire::Contact contact_for(const directory::Host& host);
  /// As sign(), but it leaves all checks to the targets, and the work to the home's agent.
  Task<wire::Warrant> sign_quickly(wire::Claim claim, access::Right needed,
                                   std::vector<HostId> targets);

  /// Sends the request to `host`, or with none to the agent, and returns the stream for its
  /// replies.
  Task<transport::Stream> open(const directory::Host* host, wire::Request request);
  /// Blocks, and passes each reply to `on_reply` until that returns false.
  void converse(const directory::Host* host, const wire::Request& request, Instant deadline,
                const std::function<bool(wire::Reply&)>& on_reply);
  wire::Reply ask(const directory::Host* host, const wire::Request& request);

  struct Answer {
    const directory::Host* host = nullptr;
    wire::Reply reply;
    std::optional<Error> failure;
  };
  /// Asks them side by side.
  std::vector<Answer> ask_each(const std::vector<const directory::Host*>& hosts,
                               const wire::Request& request,
                               Seconds patience = wire::reply_patience);

 private:
  Task<> connect_remotely(const transport::TlsContext& tls, wire::Contacts contacts);

  Home home_;
  transport::Loop loop_;
  std::shared_ptr<transport::Connection> connection_;
  std::optional<transport::Credentials> credentials_;
  std::optional<access::Identity> user_;
  std::optional<transport::TlsContext> tls_;  // Only when no agent runs here.
  std::optional<directory::Directory> directory_;
  bool has_home_ = true;
  HostId agent_;
  KeyId authority_;
};

/// The same fault, told of that host unless it is already, or there is none.
Error at_host(const directory::Host* host, const Error& error);

}  // namespace isobar::client
