#pragma once

#include "client/link.h"
#include "transfer/end.h"

namespace isobar::client {

/// Starts an end of a copy in this process. `arrivals` is for one whose other end is here too.
std::shared_ptr<transfer::End> start_here(Link& link, std::shared_ptr<transfer::Arrivals> arrivals,
                                          const wire::Copy& order, transfer::End::Work work = {});

}  // namespace isobar::client
