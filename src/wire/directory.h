#pragma once

#include <span>

#include "access/audit.h"
#include "directory/directory.h"
#include "directory/resource.h"
#include "gossip/view.h"
#include "wire/control.pb.h"
#include "wire/fields.h"

// Between the directory's values and their messages. Decoding throws Error on what makes no sense.
namespace isobar::wire {

inline constexpr std::size_t largest_host = 16 << 10;

Host encode(const directory::Host& host, gossip::Detail detail = gossip::Detail::whole);
directory::Host decode(const Host& host);

Decree encode(const access::Decree& decree);
access::Decree decode(const Decree& message);

Notice encode(const gossip::Notice& notice);
gossip::SharedNotice decode(const Notice& message);

Resource encode(const directory::Resource& resource);
directory::Resource decode(const Resource& message);

access::AuditEntry decode(const AuditEntry& message);

directory::Directory decode(const Hosts& hosts, WallTime now);

Gossip encode(const gossip::Message& message);
/// Completes partial records from `view`. The notices are not yet checked.
gossip::Message decode(const Gossip& message, const gossip::View& view);

/// How to reach a host without the directory: at its addresses, or through its gateways.
Contact contact_for(const directory::HostRecord& host, std::span<const directory::Host> hosts);

}  // namespace isobar::wire
