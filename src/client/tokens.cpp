// Making tokens and using them.
#include <fmt/format.h>

#include "access/people.h"
#include "base/host_list.h"
#include "base/text.h"
#include "client/governing.h"
#include "client/keyring.h"
#include "client/link.h"
#include "client/redeem.h"
#include "client/signing.h"
#include "wire/bridge.h"
#include "wire/credentials.h"
#include "wire/directory.h"

namespace isobar::client {
namespace {

using access::Role;
using transport::Credentials;
using transport::Key;

constexpr std::size_t longest_host_list = 4096;

/// The agent's own host if it is one, and else one that anyone can dial.
const directory::Host* live_issuer(Link& link) {
  std::vector<const directory::Host*> issuers;
  for (const directory::Host& host : link.hosts()) {
    if (link.directory().is_issuer(host) && host.state == directory::State::alive)
      issuers.push_back(&host);
  }
  if (issuers.empty()) return nullptr;
  return std::ranges::min(issuers, {}, [&](const directory::Host* host) {
    return std::pair{host->record->id != link.agent(), !host->record->gateways.empty()};
  });
}

Task<> present(transport::Loop& loop, wire::Token token, wire::Request request,
               wire::Reply& reply) try {
  const transport::TlsContext tls{KeyId::from_bytes(token.authority()), nullptr};
  reply = co_await wire::ask_as_stranger(loop, tls, token.issuer(), request);
} catch (const Error& error) {
  throw error.code() == ErrorCode::unreachable
      ? error.within("cannot reach the agent that issued the token")
      : error;
}

wire::Welcome redeem(const wire::Token& token, wire::Redeem request) {
  request.set_proof(wire::proof_of(token));
  wire::Request message;
  *message.mutable_redeem() = std::move(request);
  wire::Reply reply;
  transport::Loop loop;
  loop.run_until_done(present(loop, token, message, reply));
  return reply.welcome();
}

void check_replaceable(const Home& home, const wire::Token& token) {
  const auto refuse = [&](const char* what) {
    return Error{ErrorCode::refused, fmt::format("{} holds {}", quoted(home.root().native()), what),
                 "set ISOBAR_HOME to another folder"};
  };
  if (std::filesystem::exists(home.authority_file()))
    throw refuse("an admin's credentials, which logging in would replace");
  const auto old = load_credentials(home.credentials_file());
  if (old && old->authority() != KeyId::from_bytes(token.authority()))
    throw refuse("credentials for another grid");
  if (old && !token.credentials().empty() && !old->identity().delegation)
    throw refuse("a user's own credentials, which a delegation would replace");
}

}  // namespace

std::string Client::invite(const Invitation& invitation) {
  link_->user(access::Right::admin);
  wire::Token token;
  token.set_authority(link_->authority().bytes());
  token.set_secret(os::random_bytes(16));
  token.set_is_for_user(!invitation.user.empty());
  wire::Claim claim;
  wire::Invite& invite = *claim.mutable_invite();
  invite.set_proof_digest(transport::sha256(wire::proof_of(token)));
  invite.set_uses(invitation.uses);
  invite.set_lifetime_s(invitation.lifetime.count());
  if (token.is_for_user()) {
    // The user's key is made here, where the signer's is, and waits at the issuer under seal.
    check_user_name(invitation.user);
    const Credentials user = transport::certify(
        certifier_of(*link_),
        {.role = Role::user, .name = invitation.user, .rights = invitation.rights},
        Key::generate());
    transport::parse_chain(user.chain);
    invite.mutable_grant()->set_sealed_key(user.key.sealed(wire::passphrase_of(token)));
    wire::fill(invite.mutable_grant()->mutable_user_chain(), user.chain);
    enact(*this, {access::decree_for(
                     {invitation.user, user.key.id().hex(), invitation.rights.to_string()})});
  }

  if (live_issuer(*link_) == nullptr)
    appoint_issuer(*this, std::string{link_->own_host().record->name});
  const directory::Host* issuer = live_issuer(*link_);
  wire::expect(issuer != nullptr);
  *token.mutable_issuer() = wire::contact_for(*issuer->record, hosts());
  wire::Request request;
  *request.mutable_invite() = link_->sign(claim, access::Right::admin, {&issuer->record->id, 1});
  link_->ask(issuer, request);
  return wire::to_text(token);
}

std::string Client::delegate(const Loan& loan) {
  const access::Identity& lender = link_->user(access::Right::read);
  const access::Identity subject{
      .role = Role::delegate,
      .name = lender.name,
      .rights = loan.rights,
      .hosts = loan.hosts.is_empty() ? std::vector<std::string>{} : names_of(loan.hosts),
      .expires = os::wall_now() + loan.lifetime};
  if (fold_host_list(subject.hosts).size() > longest_host_list) {
    throw Error{ErrorCode::bad_input, "the list of hosts is longer than 4 KiB, even with ranges",
                "name fewer"};
  }
  access::vouch(lender, subject);
  for (const access::Right right :
       {access::Right::measure, access::Right::files, access::Right::run}) {
    if (loan.rights.holds(right)) require(right);
  }
  const Credentials lent =
      transport::certify(link_->credentials(access::Right::read), subject, Key::generate());
  transport::parse_chain(lent.chain);
  wire::Token token;
  token.set_authority(link_->authority().bytes());
  token.set_is_for_user(true);
  token.set_credentials(wire::encode(lent));
  *token.mutable_contacts() = contacts_among(hosts());
  return wire::to_text(token);
}

wire::Welcome redeem_for_host(const wire::Token& token, const std::string& name,
                              const std::string& public_key) {
  if (token.is_for_user()) {
    throw Error{ErrorCode::bad_input, "that token is for a user, not a host",
                "use it with `isobar login`, or get a host's from `isobar invite`"};
  }
  wire::Redeem request;
  request.set_host_name(name);
  request.set_public_key(public_key);
  return redeem(token, request);
}

std::string login(const Home& home, std::string_view text) {
  const wire::Token token = wire::parse_token(text);
  if (!token.is_for_user()) {
    throw Error{
        ErrorCode::bad_input, "that token is for a host, not a user",
        "use it with `isobar agent --join`, or get a user's from `isobar invite --user NAME`"};
  }
  check_replaceable(home, token);
  os::make_private_folder(home.user_folder());  // Before the token is spent.
  wire::Contacts contacts = token.contacts();
  const Credentials user = [&]() -> Credentials {
    if (!token.credentials().empty()) return wire::decode_credentials(token.credentials());
    const wire::Welcome welcome = redeem(token, {});
    wire::expect(!welcome.grant().user_chain().empty());
    contacts = contacts_among(wire::decode(welcome.hosts(), os::wall_now()).hosts());
    return {Key::unseal(welcome.grant().sealed_key(), wire::passphrase_of(token)),
            wire::texts_of(welcome.grant().user_chain())};
  }();
  access::check_standing({}, user.identity(), os::wall_now());
  save_contacts(home, contacts);
  save_credentials(home.credentials_file(), user);
  return user.identity().name;
}

}  // namespace isobar::client
