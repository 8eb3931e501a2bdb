#include "agent/core.h"

#include "wire/model.h"

namespace isobar::agent {
namespace {

access::Right right_for(wire::Claim::ActionCase action) {
  switch (action) {
    case wire::Claim::kRun: return access::Right::run;
    case wire::Claim::kMeasure: return access::Right::measure;
    default: return access::Right::admin;
  }
}

}  // namespace

directory::Host Core::host(const HostId& id) const {
  if (auto found = membership.find(id, os::now())) return std::move(*found);
  throw Error{ErrorCode::not_found, self().name + " has not yet heard of that host",
              "try again in a moment"};
}

Task<Stream> Core::open(directory::Host host) {
  directory::check_may_answer(host);
  if (host.record->id == self().id) co_return to_self->open();
  co_return co_await peers.open(host.record);
}

wire::Reply Core::describe() const {
  wire::Reply reply;
  *reply.mutable_hosts() = wire::encode(hosts());
  reply.mutable_hosts()->set_self(self().id.bytes());
  reply.mutable_hosts()->set_authority(peers.tls().authority().bytes());
  return reply;
}

Task<> Core::in_store(store::Store::Work work, store::Durability durability) {
  return loop.await_callback([this, work = std::move(work), durability](store::Store::Done done) {
    store.submit(work, durability, std::move(done));
  });
}

wire::Verified Core::verify(const wire::Warrant& warrant, wire::Claim::ActionCase action) {
  wire::Verified verified = warrants.read(warrant, os::wall_now());
  if (verified.claim.action_case() != action) {
    throw Error{ErrorCode::refused, "the request was signed for another purpose",
                "run the command again"};
  }
  access::check_right(verified.user, right_for(action));
  return verified;
}

Task<wire::Verified> Core::authorise(const wire::Warrant& warrant, wire::Claim::ActionCase action,
                                     const KeyId& presenter) {
  wire::Verified verified = verify(warrant, action);
  access::check_terms(verified.terms, presenter, self().id, os::wall_now());
  const store::Store::Work spend = [&](store::Tables& tables) {
    tables.spend_nonce(verified.claim.nonce(), verified.terms.expires);
  };
  co_await in_store(spend);
  co_return verified;
}

}  // namespace isobar::agent
