#pragma once

#include <cstdint>
#include <memory>
#include <span>
#include <string>
#include <string_view>
#include <vector>

#include "base/key_id.h"
#include "directory/status.h"

namespace isobar::directory {

/// What a host says of itself. Only that host writes it; copies are shared and never changed.
struct HostRecord {
  HostId id;
  std::uint64_t incarnation = 0;  ///< Rises at each start and each time the host denies its death.
  std::uint64_t sequence = 0;     ///< Rises with each new record.
  std::string name;
  std::string site;
  std::string owner;
  std::vector<std::string> guests;
  std::vector<std::string> addresses;
  std::string interface;
  Bandwidth interface_speed;  ///< Zero if unknown.
  std::uint32_t slots = 0;
  bool is_issuer = false;
  bool measure_only = false;
  Status status;
};

/// At one incarnation, a later state overrides an earlier one.
enum class State : std::uint8_t { alive, suspect, dead, left };

std::string_view to_string(State state);

/// A host as one agent sees it.
struct Host {
  std::shared_ptr<const HostRecord> record;
  State state = State::alive;
  Seconds age{};  ///< Since the host wrote the record.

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
