#include "placement/best_host.h"

#include "placement/estimate.h"

namespace isobar::placement {

const directory::Host& best_host(const directory::Directory& grid,
                                 const directory::Selection& among, const access::Identity& user,
                                 Random& random) {
  const std::vector<Estimate> ranking = rank(grid, among, user, {}, random);
  check_any_takes(ranking, user);
  return *ranking.front().host;
}

}  // namespace isobar::placement
