#pragma once

#include "client/client.h"

// What admins do. Each call throws Error, and changes nothing, on a name or value that is wrong.
namespace isobar::client {

/// Hosts that could not be told at once. Gossip tells them when they are back.
using Unreached = std::vector<std::string>;

/// Signs the decrees and hands them to the grid.
Unreached enact(Client& client, const std::vector<access::Decree>& decrees);

void check_user_name(const std::string& name);

/// `domains` may be a list of hosts. Each of `settings` is `KEY=VALUE`.
Unreached set_properties(Client& client, const std::string& domains,
                         const std::vector<std::string>& settings);
Unreached unset_properties(Client& client, const std::string& domains,
                           const std::vector<std::string>& keys);

/// `who` is a user, a `@group` or `everyone`. With no rights, the line is taken off the list.
Unreached grant(Client& client, const std::string& who, std::optional<access::Rights> rights,
                const std::string& domains);
Unreached change_group(Client& client, const std::string& group,
                       const std::vector<std::string>& users, bool joins);

Unreached add_alias(Client& client, const std::string& name,
                    const std::vector<std::string>& originals);
/// Removes a virtual cluster just as well.
Unreached remove_alias(Client& client, const std::string& name);

struct Reservation {
  std::string name;
  directory::Selection hosts;
  std::uint32_t count = 0;  ///< Zero for all that are selected.
  std::vector<std::string> users;
  Seconds delay{};
  Seconds length{};
};
Unreached reserve(Client& client, const Reservation& reservation);

/// Each name is that of a user or a host, or a key. `user:NAME` and `host:NAME` tell which.
Unreached revoke(Client& client, const std::vector<std::string>& names);

Unreached appoint_issuer(Client& client, const std::string& host);
Unreached dismiss_issuer(Client& client, const std::string& host);

}  // namespace isobar::client
