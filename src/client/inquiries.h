#pragma once

#include "access/audit.h"
#include "client/client.h"
#include "directory/resource.h"
#include "gossip/vitals.h"

// What only each host knows for itself.
namespace isobar::client {

template <class Item>
struct Gathered {
  std::vector<Item> items;
  std::vector<Error> failures;  ///< One for each host that did not answer.
};

Gathered<gossip::Vitals> vitals(Client& client);

struct AuditQuery {
  directory::Selection hosts;
  std::string user;
  Seconds span{};  ///< How far back. Zero for all.
  std::uint32_t most = 100;
};
/// The newest entries, oldest first.
Gathered<access::AuditEntry> audit(Client& client, const AuditQuery& query);

struct Lookup {
  std::string pattern = "*";
  std::string where;
  std::string from;  ///< Empty for the agent's host.
  directory::Scope bound = directory::Scope::grid;
  bool wants_all = false;  ///< If not, it stops at the narrowest scope that has a match.
  Seconds patience = 20s;
};
/// The nearest first. A resource has its host's properties too.
Gathered<directory::Found> find_resources(Client& client, const Lookup& lookup);

/// An empty `host` is the agent's. With `while_held`, the resource lasts only until that returns.
void register_resource(Client& client, const std::string& host, const directory::Resource& resource,
                       const std::function<void()>& while_held = {});
/// On the agent's host, for at most as long as both the result and the client last.
std::shared_ptr<void> hold_resource(Client& client, const directory::Resource& resource);
void unregister_resource(Client& client, const std::string& host, const std::string& name);

}  // namespace isobar::client
