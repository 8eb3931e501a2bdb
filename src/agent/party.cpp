#include "agent/party.h"

#include <algorithm>

#include "leases/claims.h"
#include "leases/schedule.h"

namespace isobar::agent {
namespace {

constexpr Seconds longest_wait = 30min;
constexpr Seconds enlisting_patience = 5s;

std::vector<Party::Member> members_for(const Core& core, const Party::Terms& terms,
                                       const std::vector<std::string>& names,
                                       const network::Map* map) {
  const std::vector<directory::Host> hosts = core.hosts();
  std::set<std::string> live;
  for (const directory::Host& host : hosts) {
    if (host.may_answer() && !terms.is_light) live.insert(host.record->name);
  }
  auto claims = leases::claims_for(names, map, live, terms.leaves_grid);
  std::vector<Party::Member> members;
  for (const std::string& name : names) {
    auto claim = claims.extract(name);
    if (!claim) throw Error{ErrorCode::bad_input, name + " is named twice", "name different hosts"};
    if (terms.is_light) claim.mapped().clear();
    members.push_back({directory::find_host(hosts, name), std::move(claim.mapped())});
  }
  for (auto& [arbiter, leases] : claims)
    members.push_back({directory::find_host(hosts, arbiter), std::move(leases)});
  return members;
}

}  // namespace

bool was_stopped_since(const Core& core, std::uint64_t version) {
  return leases::stop_version(core.charter) > version;
}

Error probes_stopped() {
  return {ErrorCode::incomplete, "an admin has stopped all probes", "see `isobar watch`"};
}

Party::Terms Party::on_behalf_of(const Stream& caller, std::string purpose,
                                 const wire::Warrant& warrant) {
  return {std::move(purpose), [&caller] { return caller.is_open(); }, warrant};
}

Party::Party(Core& core, Terms terms, const std::vector<std::string>& names,
             const network::Map* map)
    : core_{core},
      terms_{std::move(terms)},
      stop_version_{leases::stop_version(core.charter)},
      members_{std::make_shared<std::vector<Member>>(members_for(core, terms_, names, map))},
      turn_{members_->size(), os::wall_now(), os::random_seed()} {}

Task<> Party::enlist(Member& member, const wire::Request& request) try {
  member.stream = std::make_unique<Stream>(co_await core_.open(member.host));
  try {
    co_await wire::ask(*member.stream, request, enlisting_patience);
  } catch (const Error& error) {
    throw error.within(member.host.record->name);
  }
} catch (const Error& error) {
  member.loss = error;
  member.stream.reset();
}

Task<> Party::assemble() {
  wire::Request request;
  wire::Session& session = *request.mutable_session();
  *session.mutable_warrant() = terms_.warrant;
  session.set_schedule(terms_.schedule);
  session.set_purpose(terms_.purpose);
  session.set_secret(os::random_bytes(32));
  core_.loop.spawn(renew_forever(members_, terms_.is_wanted));
  std::vector<Task<>> enlistments;
  for (Member& member : *members_) enlistments.push_back(enlist(member, request));
  co_await core_.loop.all(std::move(enlistments));
  co_await take_leases({});
}

Task<> Party::cover(Seconds length) {
  if (!turn_.covers(os::now() + length)) co_await take_leases(length);
}

Task<> Party::take_leases(Seconds length) {
  for (const Instant deadline = os::now() + longest_wait; os::now() < deadline;) {
    const Seconds term = turn_.ask(length, os::now());
    Orders take;
    for (HostIndex index = 0; index < members_->size(); ++index) {
      const std::vector<std::string>& wanted = members()[index].leases;
      wire::Order::Hold& hold = *take[index].mutable_hold();
      hold.mutable_leases()->Add(wanted.begin(), wanted.end());
      hold.set_rank(turn_.rank());
      hold.set_length_s(term.count());
      hold.set_is_light(terms_.is_light);
    }
    Reports reports;
    co_await exchange(take, enlisting_patience, reports);
    Orders give_back;
    for (HostIndex index = 0; index < members_->size(); ++index) {
      if (!members()[index].stream) {
        turn_.on_gone(index);
      } else if (!reports[index].is_busy()) {
        turn_.on_granted(index);
        give_back[index].mutable_hold();
      }
    }
    if (turn_.end_round()) co_return;
    co_await exchange(give_back, enlisting_patience, reports);
    if (terms_.on_waiting) terms_.on_waiting();
    co_await transport::sleep_until(os::now() + turn_.pause());
  }
  throw Error{ErrorCode::busy,
              "other probes have held these hosts or links for " + to_string(longest_wait),
              "see them with `isobar watch`"};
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
    if (error.code() == probes_stopped().code()) throw;
  }
}

Task<> Party::exchange(const Orders& orders, Seconds patience, Reports& reports) {
  std::vector<Task<>> tasks;
  for (const auto& [index, each] : orders) {
    if ((*members_)[index].stream) tasks.push_back(order(index, each, patience, reports));
  }
  co_await core_.loop.all(std::move(tasks));
  if (was_stopped_since(core_, stop_version_)) throw probes_stopped();
  if (!terms_.is_wanted())
    throw Error{ErrorCode::incomplete, "the probe was called off", "run the command again"};
}

Task<> Party::renew_forever(std::weak_ptr<std::vector<Member>> members,
                            std::function<bool()> is_wanted) {
  constexpr int looks_per_renewal = 10;
  wire::Order renewal;
  renewal.set_only_renews(true);
  for (int look = 1;; ++look) {
    co_await transport::sleep_until(os::now() + leases::lease_term / 4 / looks_per_renewal);
    const auto still = members.lock();
    if (!still) co_return;
    const bool is_over = !is_wanted();
    for (const Member& member : *still) {
      if (member.stream && is_over) member.stream->close();
      if (member.stream && look % looks_per_renewal == 0) wire::post(*member.stream, renewal);
    }
  }
}

}  // namespace isobar::agent
