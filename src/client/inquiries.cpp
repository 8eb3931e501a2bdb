#include "client/inquiries.h"

#include <algorithm>

#include "base/host_list.h"
#include "base/text.h"
#include "client/link.h"
#include "wire/directory.h"

namespace isobar::client {
namespace {

using directory::Host;
using directory::Scope;

template <class Item, class Reader>
void gather(Link& link, const std::vector<const Host*>& hosts, const wire::Request& request,
            Gathered<Item>& gathered, Reader read, Seconds patience = wire::reply_patience) {
  for (const Link::Answer& answer : link.ask_each(hosts, request, patience)) {
    if (answer.failure) {
      gathered.failures.push_back(answer.failure->within(answer.host->record->name));
    } else {
      read(*answer.host, answer.reply);
    }
  }
}

std::vector<const Host*> live_hosts(Link& link) {
  std::vector<const Host*> hosts = link.directory().select({});
  std::erase_if(hosts, [](const Host* host) { return !host->may_answer(); });
  return hosts;
}

Task<> hold(Task<transport::Stream> opening, std::unique_ptr<transport::Stream>& held) {
  held = std::make_unique<transport::Stream>(co_await std::move(opening));
  co_await wire::next_reply(*held, os::now() + wire::reply_patience);
}

/// A program of this very host needs no credentials.
std::unique_ptr<transport::Stream> send_registration(Link& link, const std::string& name,
                                                     const wire::Registration& registration) {
  check_name(registration.resource().name(), "resource");
  const Host& host = name.empty() ? link.own_host() : directory::find_host(link.hosts(), name);
  wire::Request request;
  if (link.is_local() && host.record->id == link.agent() &&
      !std::filesystem::exists(link.home().credentials_file())) {
    *request.mutable_own_registration() = registration;
  } else {
    wire::Claim claim;
    *claim.mutable_registration() = registration;
    *request.mutable_registration() = link.sign(claim, access::Right::run, {&host.record->id, 1});
  }
  std::unique_ptr<transport::Stream> stream;
  link.loop().run_until_done(hold(link.open(&host, request), stream));
  return stream;
}

}  // namespace

Gathered<gossip::Vitals> vitals(Client& client) {
  wire::Request request;
  request.mutable_vitals();
  Gathered<gossip::Vitals> gathered;
  gather(client.link(), live_hosts(client.link()), request, gathered,
         [&](const Host& host, const wire::Reply& reply) {
           const wire::Vitals& said = reply.vitals();
           gathered.items.push_back({host.record->name,
                                     said.information_rate(),
                                     wire::texts_of(said.neighbours()),
                                     said.connections(),
                                     {said.sent_bytes()},
                                     Seconds{said.uptime_s()},
                                     wire::decode_time(said.certificate_expires_at_s())});
           std::erase_if(gathered.items.back().neighbours, std::not_fn(is_valid_name));
         });
  return gathered;
}

Gathered<access::AuditEntry> audit(Client& client, const AuditQuery& query) {
  std::vector<const Host*> hosts;
  std::vector<HostId> targets;
  for (const std::string& name : client.names_of(query.hosts)) {
    hosts.push_back(&directory::find_host(client.hosts(), name));
    targets.push_back(hosts.back()->record->id);
  }
  wire::Claim claim;
  if (!query.user.empty()) check_name(query.user, "user");
  claim.mutable_audit()->set_user(query.user);
  claim.mutable_audit()->set_most(query.most);
  if (query.span > 0s)
    claim.mutable_audit()->set_since_s(wire::encode(os::wall_now() - query.span));
  wire::Request request;
  *request.mutable_audit() = client.link().sign(claim, access::Right::read, targets);
  Gathered<access::AuditEntry> gathered;
  std::vector<access::AuditEntry>& entries = gathered.items;
  gather(client.link(), hosts, request, gathered, [&](const Host& host, const wire::Reply& reply) {
    for (const wire::AuditEntry& entry : reply.audit().entries())
      entries.emplace_back(wire::decode(entry)).host = host.record->name;
  });
  std::ranges::stable_sort(entries, {}, &access::AuditEntry::time);
  if (entries.size() > query.most) entries.erase(entries.begin(), entries.end() - query.most);
  return gathered;
}

Gathered<directory::Found> find_resources(Client& client, const Lookup& lookup) {
  Link& link = client.link();
  const directory::Directory& grid = link.directory();
  const directory::Selector selector{lookup.where};
  const Host& origin =
      lookup.from.empty() ? link.own_host() : directory::find_host(grid.hosts(), lookup.from);
  wire::Request request;
  request.set_resources(lookup.pattern);
  Gathered<directory::Found> gathered;
  const auto read = [&](const Host& host, const wire::Reply& reply) {
    for (const wire::Resource& message : reply.resources().resources()) {
      const directory::Resource resource = wire::decode(message);
      directory::Properties properties = grid.properties(host);
      for (const auto& [key, value] : resource.properties) properties[key] = {value};
      properties["host"] = {host.record->name};
      properties["name"] = {resource.name};
      properties["user"] = {resource.user};
      if (selector.matches(properties)) gathered.items.push_back({host.record->name, resource});
    }
  };
  for (const Scope scope : {Scope::host, Scope::cluster, Scope::site, Scope::grid}) {
    if (scope > lookup.bound || (!lookup.wants_all && !gathered.items.empty())) break;
    std::vector<const Host*> ring = live_hosts(link);
    std::erase_if(ring, [&](const Host* host) {
      return !host->record->has_resources || grid.distance(origin, *host) != scope;
    });
    gather(link, ring, request, gathered, read, lookup.patience);
  }
  return gathered;
}

void register_resource(Client& client, const std::string& host, const directory::Resource& resource,
                       const std::function<void()>& while_held) {
  wire::Registration registration;
  *registration.mutable_resource() = wire::encode(resource);
  registration.set_is_held(static_cast<bool>(while_held));
  const auto stream = send_registration(client.link(), host, registration);
  if (while_held) while_held();
}

std::shared_ptr<void> hold_resource(Client& client, const directory::Resource& resource) {
  wire::Registration registration;
  *registration.mutable_resource() = wire::encode(resource);
  registration.set_is_held(true);
  return send_registration(client.link(), "", registration);
}

void unregister_resource(Client& client, const std::string& host, const std::string& name) {
  wire::Registration registration;
  registration.mutable_resource()->set_name(name);
  registration.set_is_withdrawn(true);
  send_registration(client.link(), host, registration);
}

}  // namespace isobar::client
