#pragma once

#include "mapper/oracle.h"

namespace isobar::mapper {

/// Finds every path that crosses the oracle's link, without asking about most of them.
///
/// Hosts are split into classes by whether their paths to and from the ends of a pivot path cross.
/// A few paths between each two classes are then checked; where they disagree, they become pivots.
/// A link of a tree needs one pivot. The result is empty if the answers make no sense.
network::PathSet trace(Oracle& oracle, const Chart& chart, Random& random);

/// The paths from and to both ends of `pivot`, among `hosts`.
std::vector<Path> paths_around(Path pivot, const std::vector<HostIndex>& hosts);

}  // namespace isobar::mapper
