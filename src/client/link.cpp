#include "client/link.h"

#include <fmt/format.h>

#include "base/text.h"
#include "client/keyring.h"
#include "os/local_socket.h"
#include "wire/model.h"
#include "wire/warrant.h"

namespace isobar::client {
namespace {

using transport::Connection;

Task<> read_replies(Task<transport::Stream> opening, Instant deadline,
                    std::function<bool(wire::Reply&)> on_reply) {
  transport::Stream stream = co_await std::move(opening);
  while (true) {
    wire::Reply reply = co_await wire::next_reply(stream, deadline);
    if (!on_reply(reply)) co_return;
  }
}

}  // namespace

Link::Link(Home home) : home_{std::move(home)} {
  const std::vector<std::string> names = home_.host_names();
  for (const std::string& name : names) {
    if (auto socket = os::connect_locally(home_.socket_file(name))) {
      connection_ = Connection::start(loop_, transport::Channel{{loop_, std::move(*socket)}},
                                      {.role = access::Role::host, .name = name},
                                      transport::Side::dialer, {});
      return;
    }
  }
  credentials_ = load_credentials(home_.credentials_file());
  if (!credentials_) {
    const std::string where = quoted(home_.root().native());
    throw Error{
        ErrorCode::no_agent,
        names.empty()
            ? fmt::format("{} has neither an agent nor credentials", where)
            : fmt::format("the agent of {} is not running, and it has no credentials", where),
        "start one with `isobar agent`, or run `isobar login TOKEN`"};
  }
  loop_.run_until_done(connect_remotely(tls_.emplace(credentials_->authority(), &*credentials_)));
}

Task<> Link::connect_remotely(const transport::TlsContext& tls) try {
  connection_ = co_await transport::dial(loop_, tls, load_contacts(home_), nullptr);
} catch (const Error& error) {
  throw Error{ErrorCode::no_agent,
              fmt::format("no agent runs in {}, and no other answers ({})",
                          quoted(home_.root().native()), error.cause()),
              "start one with `isobar agent`, or check the network"};
}

const std::vector<directory::Host>& Link::hosts() {
  if (!hosts_.empty()) return hosts_;
  wire::Request request;
  request.mutable_hosts();
  const wire::Reply reply = ask(nullptr, request);
  hosts_ = wire::decode(reply.hosts());
  agent_ = HostId::from_bytes(reply.hosts().self());
  authority_ = KeyId::from_bytes(reply.hosts().authority());
  if (tls_) save_contacts(home_, hosts_);
  return hosts_;
}

const HostId& Link::agent() {
  hosts();
  return agent_;
}

const KeyId& Link::authority() {
  hosts();
  return authority_;
}

const transport::Credentials& Link::credentials(access::Right needed) {
  if (!credentials_) credentials_ = load_credentials(home_.credentials_file());
  if (!credentials_) {
    throw Error{
        ErrorCode::refused,
        fmt::format("{} has no user's credentials, so it can only read",
                    quoted(home_.root().native())),
        fmt::format(
            "run `isobar login TOKEN` with a token from `isobar invite --user NAME --rights {}`",
            to_string(needed))};
  }
  return *credentials_;
}

const access::Identity& Link::user(access::Right needed) {
  if (!user_) user_ = credentials(needed).identity();
  access::check_right(*user_, needed);
  return *user_;
}

wire::Warrant Link::sign(const wire::Claim& claim, access::Right needed,
                         std::span<const HostId> targets) {
  const KeyId own = user(needed).key;
  // The home's own agent runs as this user and could read the key anyway. No other may relay.
  const bool agent_carries = !tls_ || claim.has_measure();
  return wire::sign(claim, credentials(needed), agent_carries ? agent() : own, targets,
                    os::wall_now());
}

Task<transport::Stream> Link::open(const directory::Host* host, wire::Request request) {
  std::shared_ptr<Connection> connection = connection_;
  if (host != nullptr && host->record->id != agent_) {
    directory::check_may_answer(*host);
    if (tls_) {
      const std::vector<transport::Destination> candidates{
          {host->record->id, host->record->addresses}};
      connection = co_await transport::dial(loop_, *tls_, candidates, nullptr);
    } else {
      request.set_relay_to(host->record->id.bytes());
    }
  }
  if (host != nullptr && request.relay_to().empty()) {
    directory::check_certified_name(*host->record, connection->peer().name);
  }
  transport::Stream stream = connection->open();
  wire::post(stream, request);
  co_return stream;
}

void Link::converse(const directory::Host* host, const wire::Request& request, Instant deadline,
                    const std::function<bool(wire::Reply&)>& on_reply) {
  loop_.run_until_done(read_replies(open(host, request), deadline, on_reply));
}

wire::Reply Link::ask(const directory::Host* host, const wire::Request& request) {
  wire::Reply answer;
  converse(host, request, os::now() + wire::reply_patience, [&](wire::Reply& reply) {
    answer = std::move(reply);
    return false;
  });
  return answer;
}

}  // namespace isobar::client
