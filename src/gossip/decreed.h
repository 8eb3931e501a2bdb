#pragma once

#include "access/charter.h"
#include "gossip/policy.h"

// How a grid's admins choose its gossip.
namespace isobar::gossip {

/// Throws Error if the settings make no sense.
access::Decree decree_for(const Settings& settings);
Settings settings_in(const access::Charter& charter);

}  // namespace isobar::gossip
