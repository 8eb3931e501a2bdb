#pragma once

#include <cstdint>
#include <map>
#include <memory>
#include <span>
#include <string>
#include <string_view>
#include <tuple>
#include <vector>

#include "access/entitlement.h"
#include "access/policy.h"
#include "directory/status.h"

namespace isobar::directory {

/// A copy that is under way, as it stood at `time`.
struct Booking {
  std::string from;
  std::string to;
  Bytes left;
  Bandwidth rate;
  Bandwidth limit = Bandwidth::unlimited();
  WallTime time;
  std::string reservation;  ///< The id of the one that it runs under, if any.
  Bytes total;
  WallTime started;
};
inline constexpr std::size_t most_bookings = 16;

/// A rate that is set aside on a path. Where the rate varies, several pieces have one id.
struct Reservation {
  std::string id;
  std::string user;
  std::string from;
  std::string to;
  WallTime start;
  WallTime end;
  Bandwidth rate;

  bool operator==(const Reservation&) const = default;
};
inline constexpr std::size_t most_reservations = 64;

/// What a host says of itself. Only that host writes it; copies are shared and never changed.
struct HostRecord {
  HostId id;
  std::uint64_t incarnation = 0;  ///< Rises at each start and each time the host denies its death.
  std::uint64_t revision = 0;     ///< Rises when anything changes but the status.
  std::uint64_t sequence = 0;     ///< Rises when the status does.
  std::string name;
  std::string site;
  std::string cluster;
  std::map<std::string, std::string> properties;
  access::Admission admission;
  std::vector<std::string> addresses;
  std::vector<HostId> gateways;  ///< Hosts that cannot dial it, to which it keeps a connection.
  std::string processor;         ///< Its model.
  std::string interface;
  Bandwidth interface_speed;  ///< Zero if unknown.
  std::uint32_t slots = 0;
  bool is_advertised = false;  ///< One of its addresses is said to be public.
  bool relays = true;
  bool has_resources = false;
  Seconds round_trip{};  ///< To the host that watches it. Zero until measured.
  Seconds stall{};       ///< The longest that its agent has lately had to wait for a processor.
  Status status;
  std::vector<Booking> bookings;
  std::vector<Reservation> reservations;  ///< On the links that it is the arbiter of.

  auto version() const { return std::tuple{incarnation, revision, sequence}; }
  /// By the site that it declares, since any member can publish a map.
  access::Lineage lineage() const { return access::lineage_of(site, cluster, name); }
};

/// At one incarnation, a later state overrides an earlier one.
enum class State : std::uint8_t { alive, suspect, dead, left };

std::string_view to_string(State state);

/// A host as one agent sees it.
struct Host {
  std::shared_ptr<const HostRecord> record;
  State state = State::alive;
  Seconds age{};  ///< Since the host last confirmed the record.

  bool may_answer() const { return state <= State::suspect; }
};

/// Sorts by name and, where a name was taken over after a reinstall, keeps its liveliest holder.
std::vector<Host> one_per_name(std::vector<Host> hosts);

/// Throws Error if no host has that name.
const Host& find_host(std::span<const Host> hosts, std::string_view name);

/// Throws Error if the host is dead or has left.
void check_may_answer(const Host& host);

/// A record is hearsay, so the name in it has to match that in the host's certificate.
void check_certified_name(const HostRecord& host, std::string_view certified);

}  // namespace isobar::directory
