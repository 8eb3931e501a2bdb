#pragma once

#include <optional>
#include <string>
#include <vector>

#include "os/files.h"

namespace isobar::lab {

struct HostSpec {
  std::string name;
  Bandwidth send_rate = Bandwidth::unlimited();
  Bandwidth receive_rate = Bandwidth::unlimited();
  bool runs_agent = true;
};

/// A switch and a router. With no hosts it is only a router.
struct SiteSpec {
  std::string name;
  std::vector<HostSpec> hosts;
  bool is_behind_nat = false;
};

struct LinkSpec {
  std::size_t from = 0;  ///< Places in Description::sites.
  std::size_t to = 0;
  Bandwidth rate = Bandwidth::unlimited();
  Bandwidth reverse_rate = Bandwidth::unlimited();
  Seconds delay{};  ///< Each way.
  double loss = 0;  ///< Each way.
  bool is_half_duplex = false;
};

struct Description {
  std::string name = "lab";
  Seconds queue = 20ms;
  std::string congestion;
  bool blocks_udp = false;
  std::vector<SiteSpec> sites;
  std::vector<LinkSpec> links;

  /// Those behind NAT come last, since all have to reach the first.
  std::vector<std::string> agent_hosts() const;
  /// For each site, the link on which traffic for `destination` leaves it by the fewest hops.
  std::vector<std::optional<std::size_t>> routes_to(std::size_t destination) const;
};

/// Reads the TOML of docs/lab.md. Throws Error, with the line, on anything that it does not know.
Description parse_description(std::string_view toml);
Description load_description(const os::path& file);

}  // namespace isobar::lab
