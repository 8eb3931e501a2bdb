#pragma once

#include "agent/core.h"

// Every request that a user signs passes here, and leaves an entry in the audit log.
namespace isobar::agent {

struct Authorised : wire::Verified {
  wire::AuditEntry entry;
  store::AuditLog::Place place;
};

/// Checks a signed request for `action` against the charter and the owner's policy, and uses it up
/// on this host.
Task<Authorised> authorise(Core& core, const wire::Warrant& warrant, wire::Claim::ActionCase action,
                           KeyId presenter);
/// Checks only who signed it and what for, on a host that passes it on.
wire::Verified verify(Core& core, const wire::Warrant& warrant, wire::Claim::ActionCase action);

void record_outcome(Core& core, const Authorised& request, const std::string& outcome);
/// For a request that no host uses up.
void record_decree(Core& core, const access::Identity& user, const access::Decree& decree);
void record_action(Core& core, const access::Identity& user, const char* action,
                   const std::vector<std::string>& words);

/// Admins and the host's owner see every entry, and others their own.
Task<> serve_audit(Core& core, Stream& stream, const wire::Warrant& warrant);

}  // namespace isobar::agent
