#pragma once

#include "mapper/workbench.h"

// Bringing an existing map up to date for less than a survey.
namespace isobar::mapper {

/// Puts `newcomer` on the shared links that it sits behind. `placed` are the hosts already on them.
void place_host(Workbench bench, HostIndex newcomer, const HostSet& placed);

/// Fills the link with this id again and takes the result as its capacity. A link that has
/// grown too wide to fill is removed.
void remeasure(Workbench bench, std::uint32_t link_id);

/// Sends on the paths together and measures again each link that then behaves unlike the chart.
/// `overloaded` has the ids of the links that they should more than fill.
void check_paths(Workbench bench, const std::vector<Path>& paths,
                 const std::vector<std::uint32_t>& overloaded = {});

/// Checks every link, many at a time, that these hosts can fill without the others.
void check_links(Workbench bench, const HostSet& hosts);

}  // namespace isobar::mapper
