#include "agent/party.h"

#include <algorithm>

#include "agent/participant.h"
#include "leases/claims.h"

namespace isobar::agent {
namespace {

constexpr Seconds longest_wait = 30min;
constexpr Seconds answer_patience = 5s;

}  // namespace

Party::Party(Core& core, const Stream& caller, const std::vector<std::string>& names,
             const network::Map* map)
    : core_{core}, caller_{caller} {
  const std::vector<directory::Host> hosts = core.hosts();
  std::set<std::string> live;
  for (const directory::Host& host : hosts) {
    if (host.may_answer()) live.insert(host.record->name);
  }
  auto claims = leases::claims_for(names, map, live);
  for (const std::string& name : names) {
    auto claim = claims.extract(name);
    if (!claim) throw Error{ErrorCode::bad_input, name + " is named twice", "name different hosts"};
    members_->push_back({directory::find_host(hosts, name), std::move(claim.mapped())});
  }
  for (auto& [arbiter, leases] : claims)
    members_->push_back({directory::find_host(hosts, arbiter), std::move(leases)});
}

Task<> Party::enlist(Member& member, const wire::Request& request) try {
  member.stream = std::make_unique<Stream>(co_await core_.open(member.host));
  try {
    co_await wire::ask(*member.stream, request, answer_patience);
  } catch (const Error& error) {
    throw error.within(member.host.record->name);
  }
} catch (const Error& error) {
  member.loss = error;
  member.stream.reset();
}

Task<> Party::assemble(const wire::Warrant& warrant, std::function<void()> on_waiting) {
  wire::Request request;
  *request.mutable_session()->mutable_warrant() = warrant;
  request.mutable_session()->set_secret(os::random_bytes(32));
  core_.loop.spawn(renew_forever(members_));
  std::vector<Task<>> enlistments;
  Orders take;
  Orders give_back;
  for (HostIndex index = 0; index < members_->size(); ++index) {
    Member& member = (*members_)[index];
    enlistments.push_back(enlist(member, request));
    take[index].mutable_hold()->mutable_leases()->Add(member.leases.begin(), member.leases.end());
    give_back[index].mutable_hold();
  }
  co_await core_.loop.all(std::move(enlistments));

  // All or nothing, so that two sessions never wait for each other.
  Random random{os::random_seed()};
  for (const Instant deadline = os::now() + longest_wait; os::now() < deadline;) {
    Reports reports;
    co_await exchange(take, answer_patience, reports);
    if (std::ranges::none_of(reports, [](const auto& entry) { return entry.second.is_busy(); }))
      co_return;
    co_await exchange(give_back, answer_patience, reports);
    if (on_waiting) on_waiting();
    co_await transport::sleep_until(os::now() + Seconds{random.between(0.05, 0.3)});
  }
  throw Error{ErrorCode::busy,
              "other probes have held these hosts or links for " + to_string(longest_wait),
              "try again when they have ended"};
}

Task<> Party::order(HostIndex index, const wire::Order& order, Seconds patience, Reports& reports) {
  Member& member = (*members_)[index];
  try {
    member.asked_at = os::now();
    wire::Reply reply = co_await wire::ask(*member.stream, order, patience);
    member.answered_at = os::now();
    reports[index] = std::move(*reply.mutable_report());
  } catch (const Error& error) {
    member.loss = error.within(member.host.record->name);
    member.stream.reset();
  }
}

Task<> Party::exchange(const Orders& orders, Seconds patience, Reports& reports) {
  if (!caller_.is_open())
    throw Error{ErrorCode::incomplete, "the caller has gone", "run the command again"};
  std::vector<Task<>> tasks;
  for (const auto& [index, each] : orders) {
    if ((*members_)[index].stream) tasks.push_back(order(index, each, patience, reports));
  }
  co_await core_.loop.all(std::move(tasks));
}

Task<> Party::renew_forever(std::weak_ptr<std::vector<Member>> members) {
  wire::Order renewal;
  renewal.set_only_renews(true);
  while (true) {
    co_await transport::sleep_until(os::now() + lease_term / 4);
    const auto still = members.lock();
    if (!still) co_return;
    for (const Member& member : *still) {
      if (member.stream) wire::post(*member.stream, renewal);
    }
  }
}

}  // namespace isobar::agent
