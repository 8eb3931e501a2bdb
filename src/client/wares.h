#pragma once

#include "client/client.h"
#include "wire/wares.pb.h"

// Readies files for hosts to fetch by their content. Calls block, and throw Error.
namespace isobar::client {

/// Lets these hosts, and no others, fetch the user's wares. Holders need not be among them.
wire::Warrant permit_wares(Client& client, std::span<const HostId> hosts,
                           Seconds lifetime = 30 * 24h);

struct Stocking {
  std::vector<std::string> sources;  ///< Each is `PATH`, `HOST:PATH` or `grid:/PATH`.
  std::vector<std::string> excludes;
  wire::Warrant permit;
  /// One of the permit's hosts, which takes the local files if no agent here can offer them.
  std::string keeper;
  bool moves_all = false;  ///< To the keeper, where they outlast a restart.
};

/// One ware for each source, in order. That of a source that cannot be read has only a fault.
/// Unless they are moved, files stay where they are, and must not change while they are needed.
std::vector<wire::Ware> stock_wares(Client& client, const Stocking& request);

/// Tells the holders that they need not keep what they have under this permit. It never throws.
void release_wares(Client& client, const wire::Warrant& permit, std::span<const wire::Ware> wares);

}  // namespace isobar::client
