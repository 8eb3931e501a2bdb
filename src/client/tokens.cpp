// Making tokens and using them.
#include <fmt/format.h>

#include "base/host_list.h"
#include "base/text.h"
#include "client/client.h"
#include "client/keyring.h"
#include "client/link.h"
#include "client/redeem.h"
#include "wire/credentials.h"
#include "wire/model.h"

namespace isobar::client {
namespace {

const directory::Host& find_issuer(Link& link) {
  for (const directory::Host& host : link.hosts()) {
    if (host.record->is_issuer && host.may_answer()) return host;
  }
  throw Error{ErrorCode::unreachable,
              "the agent that founded the grid is down, and only it takes tokens",
              "start it again"};
}

/// The user's key is made here, where the root key is, and waits at the issuer under seal.
wire::Grant grant_for_user(const Home& home, const Invitation& invitation,
                           const wire::Token& token) {
  check_name(invitation.user, "user");
  const auto authority = load_credentials(home.authority_file());
  if (!authority) {
    throw Error{ErrorCode::refused,
                "inviting a user takes the grid's root key, which this home lacks",
                "run this in the home that founded the grid"};
  }
  const transport::Credentials user = transport::certify(
      *authority,
      {.role = access::Role::user, .name = invitation.user, .rights = invitation.rights},
      transport::Key::generate());
  wire::Grant grant;
  grant.set_sealed_key(user.key.sealed(wire::passphrase_of(token)));
  grant.mutable_user_chain()->Add(user.chain.begin(), user.chain.end());
  return grant;
}

Task<> present(transport::Loop& loop, wire::Token token, wire::Request request,
               std::vector<wire::Reply>& replies) {
  const transport::TlsContext tls{KeyId::from_bytes(token.authority()), nullptr};
  const std::vector<transport::Destination> issuer{wire::decode(token.issuer())};
  std::shared_ptr<transport::Connection> connection;
  try {
    connection = co_await transport::dial(loop, tls, issuer, nullptr);
  } catch (const Error& error) {
    throw error.within("cannot reach the agent that issued the token");
  }
  transport::Stream stream = connection->open();
  replies.push_back(co_await wire::ask(stream, request));
  if (token.is_for_user())
    replies.push_back(co_await wire::next_reply(stream, os::now() + wire::reply_patience));
}

}  // namespace

std::string Client::invite(const Invitation& invitation) {
  link_->user(access::Right::admin);
  const directory::Host& issuer = find_issuer(*link_);
  wire::Token token;
  token.set_authority(link_->authority().bytes());
  *token.mutable_issuer() =
      wire::encode(transport::Destination{issuer.record->id, issuer.record->addresses});
  token.set_secret(os::random_bytes(16));
  token.set_is_for_user(!invitation.user.empty());

  wire::Claim claim;
  wire::Invite& invite = *claim.mutable_invite();
  invite.set_proof_digest(transport::sha256(wire::proof_of(token)));
  invite.set_uses(invitation.uses);
  invite.set_lifetime_s(invitation.lifetime.count());
  if (token.is_for_user())
    *invite.mutable_grant() = grant_for_user(link_->home(), invitation, token);
  wire::Request request;
  *request.mutable_invite() = link_->sign(claim, access::Right::admin, {&issuer.record->id, 1});
  link_->ask(&issuer, request);
  return wire::to_text(token);
}

std::vector<wire::Reply> redeem(const wire::Token& token, wire::Redeem request) {
  if (token.is_for_user() != request.host_name().empty()) {
    throw token.is_for_user()
        ? Error{ErrorCode::bad_input, "that token is for a user, not a host",
                "use it with `isobar login`, or get a host's from `isobar invite`"}
        : Error{ErrorCode::bad_input, "that token is for a host, not a user",
                "use it with `isobar agent --join`, or get a user's from `isobar invite --user "
                "NAME`"};
  }
  request.set_proof(wire::proof_of(token));
  wire::Request message;
  *message.mutable_redeem() = std::move(request);
  std::vector<wire::Reply> replies;
  transport::Loop loop;
  loop.run_until_done(present(loop, token, message, replies));
  return replies;
}

std::string login(const Home& home, std::string_view text) {
  const wire::Token token = wire::parse_token(text);
  if (std::filesystem::exists(home.authority_file())) {
    throw Error{ErrorCode::refused,
                fmt::format("{} holds an admin's credentials, which logging in would replace",
                            quoted(home.root().native())),
                "set ISOBAR_HOME to another folder"};
  }
  const auto old = load_credentials(home.credentials_file());
  if (old && old->authority() != KeyId::from_bytes(token.authority())) {
    throw Error{ErrorCode::refused,
                fmt::format("{} holds credentials for another grid", quoted(home.root().native())),
                "set ISOBAR_HOME to another folder"};
  }
  os::make_private_folder(home.user_folder());  // Before the token is spent.
  const std::vector<wire::Reply> replies = redeem(token, {});
  const wire::Grant& grant = replies.back().grant();
  const transport::Credentials user{
      transport::Key::unseal(grant.sealed_key(), wire::passphrase_of(token)),
      {grant.user_chain().begin(), grant.user_chain().end()}};
  if (user.chain.empty()) throw wire::unreadable_message();
  save_contacts(home, wire::decode(replies.front().hosts()));
  save_credentials(home.credentials_file(), user);
  return user.identity().name;
}

}  // namespace isobar::client
