#include "placement/best_host.h"

#include <algorithm>
#include <cmath>
#include <tuple>
#include <vector>

#include <fmt/format.h>

#include "base/error.h"

namespace isobar::placement {
namespace {

bool takes_work_of(const directory::HostRecord& host, std::string_view user) {
  return !host.measure_only &&
         (host.owner == user || std::ranges::find(host.guests, user) != host.guests.end());
}

auto merit(const directory::HostRecord& host) {
  const directory::Status& status = host.status;
  // A command that has just started does not show in the sensors yet.
  const double spare_cpus = std::min<double>(status.idle_cpus, 1.0 * status.cpus - status.running);
  return std::tuple{status.running < host.slots, std::lround(10 * status.cpu_available),
                    std::lround(spare_cpus)};
}

}  // namespace

const directory::Host& best_host(std::span<const directory::Host> hosts, std::string_view user,
                                 Random& random) {
  std::vector<const directory::Host*> willing;
  for (const directory::Host& host : hosts) {
    if (host.state == directory::State::alive && takes_work_of(*host.record, user)) {
      willing.push_back(&host);
    }
  }
  if (willing.empty()) {
    throw Error{ErrorCode::refused, fmt::format("no live host takes work from {}", user),
                fmt::format("ask a host's owner to start its agent with --allow-user {}", user)};
  }
  return *std::ranges::max(random.shuffled(willing), {},
                           [](const directory::Host* host) { return merit(*host->record); });
}

}  // namespace isobar::placement
