#include "agent/issuer.h"

#include <algorithm>

#include <fmt/format.h>

#include "base/host_list.h"

namespace isobar::agent {
namespace {
constexpr Seconds time_to_appear = 3s;
}

const transport::Credentials& Issuer::credentials() const {
  if (credentials_) return *credentials_;
  throw Error{ErrorCode::refused, core_.self().name + " does not take tokens",
              "get a new one with `isobar invite`"};
}

Task<> Issuer::serve_invite(Stream& stream, const wire::Warrant& warrant) {
  credentials();
  const wire::Verified verified =
      co_await core_.authorise(warrant, wire::Claim::kInvite, stream.peer().key);
  const wire::Invite& invite = verified.claim.invite();
  wire::Grant grant = invite.grant();
  grant.set_owner(verified.user.name);
  const store::Store::Work add = [&](store::Tables& tables) {
    tables.add_token(invite.proof_digest(), invite.uses(),
                     os::wall_now() + Seconds{invite.lifetime_s()}, grant.SerializeAsString());
  };
  co_await core_.in_store(add, store::Durability::power);
  wire::post(stream, wire::done());
}

Task<> Issuer::serve_redeem(Stream& stream, const wire::Redeem& request) {
  const transport::Credentials& signer = credentials();
  const std::string& name = request.host_name();
  if (!name.empty()) check_name(name, "host");
  const bool is_taken = std::ranges::any_of(core_.hosts(), [&](const directory::Host& host) {
    return host.record->name == name && host.may_answer();
  });

  wire::Reply welcome = core_.describe();
  wire::Reply granted;
  // A refusal rolls the use back, and only the holder of a good token learns which names are taken.
  const store::Store::Work spend = [&](store::Tables& tables) {
    wire::Grant& grant = *granted.mutable_grant();
    grant = wire::parse<wire::Grant>(
        tables.spend_token(transport::sha256(request.proof()), os::wall_now()));
    if (grant.sealed_key().empty() == name.empty()) throw wire::unreadable_message();
    if (name.empty()) return;
    std::erase_if(joining_, [](const auto& entry) { return entry.second < os::now(); });
    if (is_taken || !joining_.emplace(name, os::now() + time_to_appear).second) {
      throw Error{ErrorCode::busy, fmt::format("the grid already has a live host named {}", name),
                  "choose another name with --name"};
    }
    const transport::Chain chain =
        certify(signer, {.role = access::Role::host, .name = name, .owner = grant.owner()},
                transport::Key::from_public(request.public_key()))
            .chain;
    welcome.mutable_hosts()->mutable_chain()->Add(chain.begin(), chain.end());
  };
  co_await core_.in_store(spend, store::Durability::power);
  wire::post(stream, welcome);
  if (name.empty()) wire::post(stream, granted);
}

}  // namespace isobar::agent
