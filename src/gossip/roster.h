#pragma once

#include <map>
#include <memory>
#include <optional>
#include <span>
#include <string>
#include <vector>

#include "gossip/policy.h"

namespace isobar::gossip {

/// Where the map puts each host, by name: the way down its tree of sites, in octal digits.
using Places = std::map<std::string, std::string>;

/// Numbers hosts densely, and keeps them in order of place. The hosts of a simulation share one.
class Roster {
 public:
  static constexpr std::size_t most_hosts = 65535;

  std::optional<HostIndex> find(const HostId& id) const;
  /// None if the roster is full.
  std::optional<HostIndex> add(const HostId& id);

  /// A host that is not on the map is placed by the site that it declares.
  void set_places(std::shared_ptr<const Places> places);
  void describe(HostIndex host, const directory::HostRecord& record);
  /// The hosts that have been described, with no record or state. Valid until the next change.
  std::span<const Member> by_place();

 private:
  struct Seat {
    HostId id;
    std::string name;
    std::string site;
    std::string place;
    bool is_described = false;
  };

  std::map<HostId, HostIndex> indexes_;
  std::vector<Seat> seats_;
  std::shared_ptr<const Places> places_ = std::make_shared<Places>();
  std::vector<Member> order_;  // Empty after a change.
};

}  // namespace isobar::gossip
