#include "placement/best_host.h"

#include <algorithm>
#include <cmath>
#include <tuple>
#include <vector>

#include <fmt/format.h>

#include "base/error.h"

namespace isobar::placement {
namespace {

auto merit(const directory::HostRecord& host) {
  const directory::Status& status = host.status;
  // A command that has just started does not show in the sensors yet.
  const double spare_cpus = std::min<double>(status.idle_cpus, 1.0 * status.cpus - status.running);
  return std::tuple{status.running < host.slots, std::lround(10 * status.cpu_available),
                    std::lround(spare_cpus)};
}

}  // namespace

const directory::Host& best_host(const directory::Directory& grid,
                                 const directory::Selection& among, const access::Identity& user,
                                 Random& random) {
  std::vector<const directory::Host*> willing;
  Error reason{ErrorCode::not_found, "none is alive and matches", "see `isobar hosts`"};
  for (const directory::Host* host : grid.select(among)) {
    if (host->state != directory::State::alive) continue;
    const directory::HostRecord& record = *host->record;
    try {
      access::check_right(grid.charter(), user, access::Right::run, record.lineage(), grid.now());
      if (const auto refusal = refusal_of(record.admission, grid.charter(), user.name))
        throw refusal->within(record.name);
      willing.push_back(host);
    } catch (const Error& error) {
      reason = error;
    }
  }
  if (willing.empty()) throw reason.within(fmt::format("no host takes work from {}", user.name));
  return *std::ranges::max(random.shuffled(willing), {},
                           [](const directory::Host* host) { return merit(*host->record); });
}

}  // namespace isobar::placement
