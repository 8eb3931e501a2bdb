#pragma once

#include <cstdint>
#include <string>
#include <vector>

#include "directory/host.h"

namespace isobar::store {
class Tables;
}

namespace isobar::agent {

inline constexpr std::uint16_t default_port = 7447;

/// An agent's options as they were written. All below `token` are kept for the next start.
struct Settings {
  std::string name;
  bool resets = false;  ///< Forgets those of earlier starts.
  std::string token;

  std::string site;
  std::string cluster;
  std::vector<std::string> properties;
  std::uint32_t slots = 0;

  std::string listen;
  bool takes_any_port = false;
  std::vector<std::string> advertised;
  std::string tunnel;  ///< `ID@ADDRESS`: a host that this one, and no other, reaches there.
  bool refuses_to_relay = false;

  std::string owner;
  bool measure_only = false;
  std::vector<std::string> guests;
  std::vector<std::string> denied;
  std::string accounts;
  std::uint32_t most_commands = 0;
  std::string most_time;
  std::string most_memory;
  std::uint32_t niceness = 0;

  std::string cache;
  std::string cache_size;
  std::string yield_when;
  std::string yield_patience;
};

/// Where `tunnel` leads to that host, if it does.
std::optional<std::string> tunnel_address(const std::string& tunnel, const HostId& host);

/// Fills in those that were left out from the last start.
void recall_settings(store::Tables& tables, Settings& settings);
void keep_settings(store::Tables& tables, Settings settings);

/// These two throw Error on a setting that makes no sense.
access::HostPolicy policy_of(const Settings& settings);
directory::HostRecord record_of(const Settings& settings);

}  // namespace isobar::agent
