#pragma once

#include "mapper/workbench.h"

namespace isobar::mapper {

/// Tries to fill the way out of and into each of `hosts` that has no link there yet. Hosts of
/// different sites are tried at the same time. Shared links met on the way are traced.
void find_host_links(Workbench bench, const HostSet& hosts);

}  // namespace isobar::mapper
