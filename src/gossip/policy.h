#pragma once

#include <memory>
#include <span>
#include <string>
#include <vector>

#include "base/host_set.h"
#include "base/random.h"
#include "gossip/message.h"

namespace isobar::gossip {

struct Settings {
  std::string policy = "adaptive";
  Seconds refresh = 10s;          ///< Shorter: fresher records, more idle traffic.
  Seconds expiry = 150s;          ///< Shorter: less stale news, more hosts missed.
  std::string root;               ///< Of `hierarchical`. Empty for the first host.
  std::uint32_t super_peers = 0;  ///< Zero for the square root of the number of hosts.

  bool operator==(const Settings&) const = default;
};

/// A host that has not left, as a policy sees it.
struct Member {
  HostIndex index = 0;
  bool is_alive = true;
  const directory::HostRecord* record = nullptr;
  /// Its site, and then its id, in octal digits. The more of it two hosts share, the nearer they
  /// are.
  std::string_view place;
  std::size_t site_digits = 0;

  std::string_view site() const { return place.substr(0, site_digits); }
};

/// An order to send a host what this one knows.
struct Send {
  HostIndex to = 0;
  Cue cue = Cue::none;
};

/// Decides who tells whom, and when. What is told, and how it is merged, is the same for all.
class Policy {
 public:
  virtual ~Policy() = default;

  /// Called first, and after each change. Members are sorted by place, and valid only during the
  /// call. `self` is a position among them.
  virtual void on_members(std::span<const Member> members, std::size_t self, Instant now) = 0;
  virtual Instant deadline() const = 0;
  virtual std::vector<Send> on_timeout(Instant now) = 0;
  /// A message with that cue has come, and has been merged.
  virtual std::vector<Send> on_cue(HostIndex from, Cue cue, Instant now) = 0;

  /// Whether it keeps neighbours, who are sent only changes, and urgent ones at once. Only then are
  /// hosts watched; otherwise a host counts as dead once its record expires.
  virtual bool keeps_neighbours() const { return false; }
  virtual std::vector<HostIndex> neighbours() const { return {}; }
};

std::unique_ptr<Policy> make_adaptive(const Settings& settings, Seed seed);
std::unique_ptr<Policy> make_hierarchical(const Settings& settings, Seed seed);
std::unique_ptr<Policy> make_super_peer(const Settings& settings, Seed seed);
std::unique_ptr<Policy> make_random(const Settings& settings, Seed seed);

using PolicyMaker = std::unique_ptr<Policy> (*)(const Settings&, Seed);

/// A user's file defines one of these, to add its policy to the programs that it is linked into.
struct PolicyRegistration {
  PolicyRegistration(const char* name, PolicyMaker maker) noexcept;
};

std::vector<std::string> policy_names();
/// Throws Error if there is no such policy, or the times make no sense.
std::unique_ptr<Policy> make_policy(const Settings& settings, Seed seed);

}  // namespace isobar::gossip
