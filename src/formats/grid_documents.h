#pragma once

#include <span>
#include <string>

#include "access/audit.h"
#include "access/people.h"
#include "directory/directory.h"
#include "directory/resource.h"
#include "gossip/policy.h"
#include "gossip/vitals.h"

// What `--json` prints of the directory and of access.
namespace isobar::formats {

std::string hosts_to_json(const directory::Directory& grid,
                          const std::vector<const directory::Host*>& hosts);
std::string domains_to_json(std::span<const directory::Domain> domains);
std::string resources_to_json(std::span<const directory::Found> found);
std::string people_to_json(const access::Charter& charter);
std::string clusters_to_json(const std::vector<const access::Decree*>& clusters);
std::string audit_to_json(std::span<const access::AuditEntry> entries);
std::string gossip_to_json(const gossip::Settings& settings, std::span<const gossip::Vitals> hosts);
std::string issuers_to_json(const std::vector<std::string>& issuers, Seconds lifetime);
/// The hosts that have not yet heard of a decree.
std::string unreached_to_json(const std::vector<std::string>& hosts);

}  // namespace isobar::formats
