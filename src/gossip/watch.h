#pragma once

#include <map>
#include <optional>
#include <span>
#include <vector>

#include "gossip/policy.h"

namespace isobar::gossip {

/// Notices hosts that fall silent.
///
/// The live hosts stand on a ring in order of place. Each sends a heartbeat to the next, so the
/// cost is the same for all, whatever the size of the grid. A late host is first doubted: it is
/// pinged, and others are asked to try. If nobody hears from it, it is suspected. Every wait grows
/// with the round trip and the stalls that the host has published.
class Watch {
 public:
  static constexpr Seconds beat = 1s;

  struct Verdicts {
    std::vector<HostIndex> doubted;
    std::vector<HostIndex> suspected;
  };

  void on_members(std::span<const Member> members, std::size_t self, Instant now);
  void on_heard(HostIndex host, Instant now);
  /// Doubts a host that is not being watched, as when the connection to it breaks.
  void inquire(HostIndex host, const directory::HostRecord& record, Instant now);
  /// Silence while this host itself was stalled is not the others' fault.
  void postpone(Seconds stall);
  [[nodiscard]] Verdicts on_timeout(Instant now);
  Instant deadline() const;

  /// To whom this host's heartbeats go.
  std::optional<HostIndex> watcher() const { return watcher_; }
  /// How long a suspect has to deny it.
  Seconds time_to_deny(const directory::HostRecord& record) const;

 private:
  struct Case {
    Instant deadline;
    Seconds delay{};
    bool is_doubted = false;
    bool is_acquainted = false;  // If not, a connection may have to be made first.
  };
  struct Ward {
    HostIndex index;
    Seconds delay;
  };
  void open(Ward ward, Instant now);

  std::optional<HostIndex> watcher_;
  std::vector<Ward> behind_;  // Nearest first. Only that one is watched all the time.
  std::map<HostIndex, Case> cases_;
  std::size_t reach_ = 1;
  Seconds widest_round_trip_{};
};

}  // namespace isobar::gossip
